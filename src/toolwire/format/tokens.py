"""A format's markers as a tokenizer sees them: which look like tokens, and which stand inside a turn."""

import re

from toolwire.format.markers import Marker, literals
from toolwire.format.spec import Format
from toolwire.format.syntax import LiteralBody, Syntax, TaggedBody

# Shaped like a token, though a tag such as <tool_call> may be ordinary text to the tokenizer.
TAG = re.compile(r"<[^<>\s]{1,60}>|\[/?[A-Z][A-Z_]+\]")
# Nobody spells a marker like this unless it is a token.
SURE_TOKEN = re.compile(r"<[|｜][^<>\s]{0,60}[|｜]>|<\|\w{1,60}>|<\w{1,60}\|>|｜\w+｜|\[/?[A-Z][A-Z_]{3,}\]")
# Put inside a token that a message quotes, so that the tokenizer takes it for text.
ZERO_WIDTH_SPACE = "\u200b"


def token_like(text: str) -> set[str]:
    return {*TAG.findall(text), *SURE_TOKEN.findall(text)}


def is_markup(token: str) -> bool:
    """Added tokens include plain words and runs of whitespace, which mark nothing."""
    return len(token.strip()) > 2 and not re.fullmatch(r"[\w\s▁]+", token)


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
    return "\n".join(literals(*call_markers(*format.calls), *separators, *regions, format.preamble))


def marker_text(format: Format) -> str:
    """Every marker of the format, those that end a turn too, one a line."""
    return "\n".join([inner_text(format), *format.end, *format.run_on])


def sure_tokens(syntax: Syntax) -> list[str]:
    """The tokens that a tokenizer must have for its model to write this syntax."""
    written = literals(*(marker[:1] for marker in call_markers(syntax)))
    return list(dict.fromkeys(SURE_TOKEN.findall("\n".join(written))))
