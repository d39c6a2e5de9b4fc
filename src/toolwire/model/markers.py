"""The literal text of a format's markers, and the tokens that it is made of."""

import re
from collections.abc import Iterable

from toolwire.format.spec import Format, LiteralBody, Marker, Syntax, TaggedBody, split_holes

# Shaped like a token, though a tag such as <tool_call> may be ordinary text to the tokenizer.
TAG = re.compile(r"<[^<>\s]{1,60}>|\[/?[A-Z][A-Z_]+\]")
# Nobody spells a marker like this unless it is a token.
SURE_TOKEN = re.compile(r"<[|｜][^<>\s]{0,60}[|｜]>|<\|\w{1,60}>|<\w{1,60}\|>|｜\w+｜|\[/?[A-Z][A-Z_]{3,}\]")


def literals(markers: Iterable[Marker], *, written_only: bool = False) -> list[str]:
    """The text between the holes, without layout."""
    spellings = (spelling for marker in markers for spelling in (marker[:1] if written_only else marker))
    return [text for spelling in spellings for piece in split_holes(spelling)[::2] if (text := piece.strip())]


def call_markers(*syntaxes: Syntax) -> list[Marker]:
    markers = []
    for syntax in syntaxes:
        markers += [syntax.section.open, syntax.call.open]
        if isinstance(syntax.body, TaggedBody):
            markers += [syntax.body.argument.open, syntax.body.argument.close]
        elif isinstance(syntax.body, LiteralBody):
            markers.append((syntax.body.quote,))
        markers += [syntax.call.close, syntax.section.close]
    return markers


def inner_text(format: Format) -> str:
    """Every marker that can stand inside a turn, one a line."""
    pairs = format.reasoning, format.content, format.message
    regions = [marker for pair in pairs for marker in (pair.open, pair.close)]
    separators = [syntax.separator for syntax in format.calls]
    return "\n".join(literals([*call_markers(*format.calls), *separators, *regions, format.preamble]))


def sure_tokens(syntax: Syntax) -> list[str]:
    """The tokens that a tokenizer must have for its model to write this syntax."""
    return list(dict.fromkeys(SURE_TOKEN.findall("\n".join(literals(call_markers(syntax), written_only=True)))))


def is_markup(token: str) -> bool:
    """Added tokens include plain words and runs of whitespace, which mark nothing."""
    return len(token.strip()) > 2 and not re.fullmatch(r"[\w\s▁]+", token)
