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


def _plain(chars: Chars, quote: str) -> Chars:
    return chars - CONTROL - one_of(quote + "\\")


def _escape(chars: Chars, quote: str) -> Node:
    letters = {quote: quote, "\\": "\\", "\n": "n", "\r": "r", "\t": "t", "\b": "b", "\f": "f"}
    escapes: list[Node] = [one_of(held)] if (held := "".join(v for k, v in letters.items() if k in chars)) else []
    if chars == ANY:
        escapes += [sequence("u", _UNICODE_ESCAPE), "/" if quote == '"' else sequence("x", _HEX, _HEX)]
    elif not escapes and not _plain(chars, quote).ranges:
        escapes = [f"u{chars.ranges[0][0]:04x}"]
    return sequence("\\", choice(escapes)) if escapes else ""


@lru_cache(1024)
def _character(chars: Chars, quote: str) -> Node:
    plain = _plain(chars, quote)
    return choice(filter(None, [plain if plain.ranges else "", _escape(chars, quote)]))


def starts(closers: tuple[str, ...]) -> Chars:
    return one_of("".join(closer[0] for closer in closers))


def _pattern(shape: Shape, closers: tuple[str, ...]) -> Node:
    """A class loses the characters that start a closer, unless it has no others."""
    banned = starts(closers)
    return respell(read_pattern(shape["pattern"]) or "", lambda c: c - banned if (c - banned).ranges else c)


def quoted(shape: Shape, quote: str, closers: tuple[str, ...] = ()) -> Node:
    """`closers` are those of a raw value in which the string stands. They end that value even from inside quotes."""
    least, most = shape.get("minLength", 0), shape.get("maxLength")
    if "pattern" in shape:
        inside = respell(_pattern(shape, closers), lambda chars: _character(chars, quote))
    elif not closers:
        inside = repeat(_character(ANY, quote), least, most)
    else:
        # The string's own closing quote could finish a closer that holds one.
        closers = tuple(dict.fromkeys(closer.partition(quote)[0] or closer for closer in closers))
        plain, safe = _plain(ANY, quote), _character(~starts(closers), quote)
        text = Text(closers, None, plain)
        escapes = repeat(sequence(_escape(ANY, quote), text)) if most is None else ""
        options = [sequence(raw(shape, closers, plain), escapes)]
        if most is not None:
            options.append(repeat(safe, least, most))
        elif least:
            options.append(sequence(repeat(safe, least, least), text, escapes))
        inside = choice(options)
    return sequence(quote, inside, quote)


def raw(shape: Shape, closers: tuple[str, ...], chars: Chars | None = None) -> Node:
    """A string with no escapes, which therefore cannot hold any of its `closers`."""
    if "pattern" in shape:
        return _pattern(shape, closers)
    least, most = shape.get("minLength", 0), shape.get("maxLength")
    if not least:
        return Text(closers, most, chars)
    # No backend counts a least length in free text. So that many characters come first, with no closer among them.
    safe = (chars or ANY) - starts(closers)
    options = [sequence(repeat(safe, least, least), Text(closers, most and most - least, chars))]
    if (most is None or most >= 2 * least) and all(closer[1:] for closer in closers):
        false_start = sequence(starts(closers), safe - one_of("".join(closer[1] for closer in closers)))
        start = repeat(choice([safe, false_start]), least, least)
        options[bool(most) :] = [sequence(start, Text(closers, most and most - 2 * least, chars))]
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
