"""Markers as regular expressions, and back. A checkpoint's pattern is only read, never compiled or run."""

import re
from collections.abc import Iterable, Mapping

from toolwire.errors import FormatError
from toolwire.format.checks import MAX_SPELLINGS
from toolwire.format.markers import Marker, split_holes, split_layout

MAX_LENGTH = 1000
MAX_DEPTH = 8

_TOKEN = re.compile(r"\\s[*+]\??|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?P?<\w+>|\(\?(?:<?[=!]|.)|\{\d*,?\d*\}|.", re.DOTALL)
_NAMED_GROUP = re.compile(r"\(\?P?<(\w+)>")
_CONTROLS = {r"\n": "\n", r"\r": "\r", r"\t": "\t"}
_BEYOND_MARKERS = {
    r"\(\?<?[=!]": "a lookaround",
    r"\(\?.": "a flag or a special group",
    r"\[.+|\.|\\[sSdDwW]": "a character class outside a named group",
    r"[*+?]|\{\d*,?\d*\}": "a repetition",
    r"\^|\\\w": "an anchor, a reference or a coded character",
}
_HOLE_PATTERNS = {"index": r"\d+", "number": r"\d+", "key": r"[^\n]+?", "type": r"\w*"}
_NAME_PATTERN = r"[\w.:/-]+"


def read_pattern(pattern: str, holes: Mapping[str, str], field: str) -> Marker:
    r"""Every spelling that a pattern of literals, `\s*`, choices and named groups takes, the fullest first.

    `holes` gives the text that stands for each named group. `\s*` becomes a newline, which is layout.
    """
    if len(pattern) > MAX_LENGTH:
        raise refusal(field, f"is longer than {MAX_LENGTH} characters")
    tokens = _TOKEN.findall(pattern)[::-1]

    def choices(depth: int) -> list[str]:
        done: list[str] = []
        current = [""]
        while tokens:
            token = tokens.pop()
            if token == ")" and depth:
                return done + current
            if token == "|":
                done, current = done + current, [""]
                continue
            options = piece(token, depth)
            if tokens[-1:] == ["?"]:
                tokens.pop()
                options = options if "".join(options).isspace() else [*options, ""]
            current = [start + option for start in current for option in options]
            if len(done) + len(current) > MAX_SPELLINGS:
                raise refusal(field, f"has more than {MAX_SPELLINGS} spellings")
        if depth:
            raise refusal(field, "has a group that is never closed")
        return done + current

    def piece(token: str, depth: int) -> list[str]:
        if token in ("(", "(?:"):
            if depth == MAX_DEPTH:
                raise refusal(field, f"nests more than {MAX_DEPTH} groups")
            return choices(depth + 1)
        if group := _NAMED_GROUP.fullmatch(token):
            _skip_group(tokens, field)
            return [holes.get(group[1], "{any}")]
        return [_literal(token, field)]

    return tuple(dict.fromkeys(choices(0)))


def _skip_group(tokens: list[str], field: str) -> None:
    depth = 1
    while depth:
        if not tokens:
            raise refusal(field, "has a group that is never closed")
        token = tokens.pop()
        depth += token.startswith("(") - (token == ")")


def _literal(token: str, field: str) -> str:
    if token.startswith((r"\s*", r"\s+")):
        return "\n" if "*" in token else " "
    if token in ("$", r"\Z"):
        return ""
    if token in _CONTROLS:
        return _CONTROLS[token]
    if token in (")", "[", "\\"):
        raise refusal(field, f"has a stray {token!r}")
    for shape, description in _BEYOND_MARKERS.items():
        if re.fullmatch(shape, token, re.DOTALL):
            raise refusal(field, f"uses {description} ({token!r})")
    return token[-1]


def refusal(field: str, reason: str) -> FormatError:
    return FormatError(f"The response_template cannot be imported: {field} {reason}.")


def write_pattern(spelling: str, *, capture: Iterable[str] = ()) -> str:
    """A pattern for one spelling, without the layout at its ends. The holes in `capture` become named groups."""
    wanted = set(capture)
    parts = split_holes(spelling.strip())
    filler = f"(?:(?!{re.escape(parts[-1]) or '$'}).){{0,64}}?"
    for position, part in enumerate(parts):
        if position % 2 == 0:
            parts[position] = r"\s*".join(re.escape(line) for line in split_layout(part))
            continue
        pattern = filler if part == "any" else _HOLE_PATTERNS.get(part, _NAME_PATTERN)
        parts[position] = f"(?P<{part}>{pattern})" if part in wanted else pattern
        wanted.discard(part)
    return "".join(parts)


def any_of(patterns: Iterable[str]) -> str:
    """The longest is tried first, since one marker may begin with another."""
    ordered = sorted(dict.fromkeys(filter(None, patterns)), key=len, reverse=True)
    return f"(?:{'|'.join(ordered)})" if ordered else ""
