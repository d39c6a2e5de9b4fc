"""The strings that fit a shape, between quotes or raw.

`ends` are the texts at which the parser ends a raw value. They do so even from inside quotes, so no string in such a
value may hold one.
"""

from collections.abc import Iterable
from functools import lru_cache

from toolwire.format.markers import Marker
from toolwire.grammar.schema.regex import parse_regex, replace_classes
from toolwire.grammar.schema.shapes import Shape
from toolwire.grammar.tree import (
    ANY_CHAR,
    DIGIT,
    EMPTY,
    LETTER,
    WORD_CHAR,
    CharClass,
    FreeText,
    Node,
    Repeat,
    char_range,
    concat,
    either,
    exactly,
    one_of,
    optional,
    repeat,
)

_CONTROL = char_range("\x00", "\x1f")
_BARE_KEY_CHAR = WORD_CHAR | one_of("-.")
_LONGEST_KEY_TAIL = 64
_LONGEST_SHARED_PREFIX = 32

_HEX = DIGIT | char_range("a", "f") | char_range("A", "F")
_D = one_of("dD")
# Surrogates come only in pairs, since a lone one is not text.
_UNICODE_ESCAPE = either(
    [
        concat(_HEX - _D, exactly(3, _HEX)),
        concat(_D, char_range("0", "7"), _HEX, _HEX),
        concat(_D, one_of("89abAB"), _HEX, _HEX, "\\u", _D, one_of("cdefCDEF"), _HEX, _HEX),
    ]
)


def quoted_string(shape: Shape, quote: str, ends: Marker) -> Node:
    if "pattern" in shape:
        inside = replace_classes(_matching(shape["pattern"], ends), lambda chars: _in_quotes(chars, quote))
    elif ends:
        inside = _quoted_text_without(ends, shape, quote)
    else:
        inside = repeat(_in_quotes(ANY_CHAR, quote), shape.get("minLength", 0), shape.get("maxLength"))
    return concat(quote, inside, quote)


def _quoted_text_without(ends: Marker, shape: Shape, quote: str) -> Node:
    # The string's own closing quote could finish an end that holds one.
    ends = tuple(dict.fromkeys(end.partition(quote)[0] or end for end in ends))
    least = shape.get("minLength", 0)
    most = shape.get("maxLength")
    unescaped = _unescaped(ANY_CHAR, quote)
    harmless = _in_quotes(~_first_characters(ends), quote)
    without_escapes = raw_string(shape, ends, unescaped)
    if most is not None:
        # Escapes can be counted only character by character, and then none of those may begin an end.
        return either([without_escapes, repeat(harmless, least, most)])
    run = FreeText(ends, None, unescaped)
    escapes_and_runs = repeat(concat(_escaped(ANY_CHAR, quote), run))
    options = [concat(without_escapes, escapes_and_runs)]
    if least:  # An escape may be among the characters that make up the least length.
        options.append(concat(exactly(least, harmless), run, escapes_and_runs))
    return either(options)


def raw_string(shape: Shape, ends: Marker, chars: CharClass | None = None) -> Node:
    """A string with no escapes."""
    if "pattern" in shape:
        return _matching(shape["pattern"], ends)
    least = shape.get("minLength", 0)
    most = shape.get("maxLength")
    if not least:
        return FreeText(ends, most, chars)

    def text_after(length: int) -> FreeText:
        return FreeText(ends, None if most is None else most - length, chars)

    # No backend counts a least length in free text. So that many characters come first, with no end among them.
    harmless = (chars or ANY_CHAR) - _first_characters(ends)
    harmless_start = concat(exactly(least, harmless), text_after(least))
    if (most is not None and most < 2 * least) or any(len(end) < 2 for end in ends):
        return harmless_start
    # With room to spare, one of them may be a pair that only starts like an end, as "<b" starts like "</value>".
    false_start = concat(_first_characters(ends), harmless - one_of("".join(end[1] for end in ends)))
    any_start = concat(exactly(least, either([harmless, false_start])), text_after(2 * least))
    # That counts each as two, so only the harmless start reaches the greatest length.
    return any_start if most is None else either([harmless_start, any_start])


def _matching(pattern: str, ends: Marker) -> Node:
    """Each class loses the characters that begin an end, unless it has no others."""
    risky = _first_characters(ends)

    def narrowed(chars: CharClass) -> CharClass:
        rest = chars - risky
        return rest if rest.ranges else chars

    return replace_classes(parse_regex(pattern) or EMPTY, narrowed)


def _first_characters(ends: Marker) -> CharClass:
    return one_of("".join(end[0] for end in ends))


@lru_cache(1024)
def _in_quotes(chars: CharClass, quote: str) -> Node:
    """One of the characters, as it may be written between quotes."""
    unescaped = _unescaped(chars, quote)
    return either(filter(None, [unescaped if unescaped.ranges else EMPTY, _escaped(chars, quote)]))


def _unescaped(chars: CharClass, quotes: str) -> CharClass:
    return chars - _CONTROL - one_of(quotes + "\\")


def _escaped(chars: CharClass, quote: str) -> Node:
    short_forms = {quote: quote, "\\": "\\", "\n": "n", "\r": "r", "\t": "t", "\b": "b", "\f": "f"}
    escapes: list[Node] = []
    if letters := "".join(letter for character, letter in short_forms.items() if character in chars):
        escapes.append(one_of(letters))
    if chars == ANY_CHAR:
        escapes.append(concat("u", _UNICODE_ESCAPE))
        escapes.append("/" if quote == '"' else concat("x", _HEX, _HEX))
    elif not escapes and not _unescaped(chars, quote).ranges:  # A class of control characters needs some spelling.
        escapes.append(f"u{chars.ranges[0][0]:04x}")
    return concat("\\", either(escapes)) if escapes else EMPTY


def undeclared_bare_key(declared: Iterable[str]) -> Node:
    """A key that is none of `declared`, and so cannot slip a value past their schemas."""
    return _word_other_than(declared, LETTER, _BARE_KEY_CHAR)


def undeclared_quoted_key(declared: Iterable[str], quotes: str, ends: Marker) -> Node:
    """The same for a key that stands between any of these quotes."""
    chars = _unescaped(ANY_CHAR, quotes) - _first_characters(ends)
    return _word_other_than(declared, chars, chars)


def _word_other_than(words: Iterable[str], first: CharClass, later: CharClass, shared: int = 0) -> Node:
    """Walks the trie of `words`, and may leave it at any character. `shared` characters have been walked."""
    rests: dict[str, list[str]] = {}
    for word in words:
        rests.setdefault(word[:1], []).append(word[1:])
    options = []
    if (unused := first - one_of("".join(rests))).ranges:
        options.append(concat(unused, Repeat(later, 0, _LONGEST_KEY_TAIL, is_soft=later != _BARE_KEY_CHAR)))
    if shared < _LONGEST_SHARED_PREFIX:
        for head, tails in rests.items():
            if head and head in first:
                options.append(concat(head, _word_other_than(tails, later, later, shared + 1)))
    may_stop_here = shared and "" not in rests
    return optional(either(options)) if may_stop_here else either(options)
