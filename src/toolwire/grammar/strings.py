"""The strings that fit a shape, between quotes or raw."""

from collections.abc import Iterable
from functools import lru_cache

from toolwire.grammar.patterns import read_pattern, respell
from toolwire.grammar.shapes import Shape
from toolwire.grammar.tree import ANY, DIGIT, Chars, Node, Text, choice, one_of, optional, repeat, sequence, span

CONTROL = span("\x00", "\x1f")
_LONGEST_SHARED_PREFIX = 32

_HEX = DIGIT | span("a", "f") | span("A", "F")
_D = one_of("dD")
# Surrogates come only in pairs, since a lone one is not text.
_UNICODE_ESCAPE = choice(
    [
        sequence(_HEX - _D, repeat(_HEX, 3, 3)),
        sequence(_D, span("0", "7"), _HEX, _HEX),
        sequence(_D, one_of("89abAB"), _HEX, _HEX, "\\u", _D, one_of("cdefCDEF"), _HEX, _HEX),
    ]
)


@lru_cache(1024)
def _escaped(chars: Chars, quote: str) -> Node:
    letters = {quote: quote, "\\": "\\", "\n": "n", "\r": "r", "\t": "t", "\b": "b", "\f": "f"}
    plain = chars - CONTROL - one_of(quote + "\\")
    escapes: list[Node] = [one_of(held)] if (held := "".join(v for k, v in letters.items() if k in chars)) else []
    if chars == ANY:
        escapes += [sequence("u", _UNICODE_ESCAPE), "/" if quote == '"' else sequence("x", _HEX, _HEX)]
    elif not plain.ranges and not escapes:
        escapes = [f"u{chars.ranges[0][0]:04x}"]
    return choice([plain] * bool(plain.ranges) + [sequence("\\", choice(escapes))] * bool(escapes))


def quoted(shape: Shape, quote: str) -> Node:
    if "pattern" in shape:
        inside = respell(read_pattern(shape["pattern"]) or "", lambda chars: _escaped(chars, quote))
    else:
        inside = repeat(_escaped(ANY, quote), shape.get("minLength", 0), shape.get("maxLength"))
    return sequence(quote, inside, quote)


def raw(shape: Shape, closers: tuple[str, ...]) -> Node:
    """A string with no escapes, which therefore cannot hold any of its `closers`."""
    firsts = one_of("".join(closer[0] for closer in closers))
    if "pattern" in shape:
        return respell(read_pattern(shape["pattern"]) or "", lambda c: c - firsts if (c - firsts).ranges else c)
    least, most = shape.get("minLength", 0), shape.get("maxLength")
    if not least:
        return Text(closers, most)
    # No backend counts a least length in free text. So that many characters come first, with no closer among them.
    options = [sequence(repeat(~firsts, least, least), Text(closers, most and most - least))]
    if (most is None or most >= 2 * least) and all(closer[1:] for closer in closers):
        harmless = sequence(firsts, ~(firsts | one_of("".join(closer[1] for closer in closers))))
        start = repeat(choice([~firsts, harmless]), least, least)
        options[bool(most) :] = [sequence(start, Text(closers, most and most - 2 * least))]
    return choice(options)


def other_key(declared: Iterable[str], first: Chars, later: Chars, depth: int = 0) -> Node:
    """A key that is none of `declared`, and so cannot slip a value past their schemas."""
    rests: dict[str, list[str]] = {}
    for key in declared:
        rests.setdefault(key[:1], []).append(key[1:])
    unused = first - one_of("".join(rests))
    options = [sequence(unused, repeat(later, 0, 64))] if unused.ranges else []
    if depth < _LONGEST_SHARED_PREFIX:
        for head, keys in rests.items():
            if head and head in first:
                options.append(sequence(head, other_key(keys, later, later, depth + 1)))
    return optional(choice(options)) if depth and "" not in rests else choice(options)
