"""Reasoning that a template asks for or cuts out, but never prints, so that no round trip shows its markers."""

import re
from dataclasses import replace

from toolwire.format.catalog.reasoning import REASONING_STYLES, ReasoningStyle
from toolwire.format.headers import reasons_in_messages
from toolwire.format.markers import is_phrase, is_present, stripped
from toolwire.format.spec import Format
from toolwire.format.syntax import Pair
from toolwire.format.tokens import marker_text
from toolwire.model.detect.derivation.turns import stripped_reasoning
from toolwire.model.detect.probes import Prober

_COMMENT = re.compile(r"\{#.*?(?:#\}|\Z)", re.DOTALL)


def with_named_reasoning(format: Format, prober: Prober) -> Format:
    """The format with the reasoning that the template shows, where that is not the format's own."""
    if reasons_in_messages(format) and is_present(format.reasoning.open):
        return format
    source = _COMMENT.sub("", prober.source)
    format = _with_known_style(_without_unnamed_phrases(format, source), source)
    return _with_stripped(format, stripped_reasoning(prober))


def _without_unnamed_phrases(format: Format, source: str) -> Format:
    """A model writes a phrase because its prompt asks for it. To wait for one that never comes swallows the answer."""
    if not any(map(is_phrase, format.reasoning.close)) or _is_named(format.reasoning, source):
        return format
    content = Pair() if any(map(is_phrase, format.content.close)) else format.content
    return replace(format, reasoning=Pair(), content=content)


def _with_known_style(format: Format, source: str) -> Format:
    if _is_named(format.reasoning, source):
        return format
    taken = marker_text(format)
    for style in REASONING_STYLES:
        if _is_named(style.reasoning, source) and not _is_named(style.reasoning, taken):
            return _with_style(format, style)
    return format


def _with_stripped(format: Format, shown: Pair) -> Format:
    """What the template cuts out of past turns is reasoning, whatever its markers are."""
    if not (shown.open and shown.close):
        return format
    opener, closer = shown.open[0].strip(), shown.close[0].strip()
    known = format.reasoning
    if opener in stripped(known.open) and closer in stripped(known.close):
        return format
    return _with_style(format, ReasoningStyle(shown))


def _with_style(format: Format, style: ReasoningStyle) -> Format:
    """The style is written, and the format's own is still accepted."""
    reasoning = Pair(style.reasoning.open + format.reasoning.open, style.reasoning.close + format.reasoning.close)
    has_own_content = format.routed or is_present(format.content.open + format.content.close)
    return replace(format, reasoning=reasoning, content=format.content if has_own_content else style.content)


def _is_named(pair: Pair, text: str) -> bool:
    """A tag implies its twin, but no opener implies a phrase. That may stand in the template without its colon."""
    phrases = tuple(filter(is_phrase, pair.close))
    return any(spelling.removesuffix(":") in text for spelling in stripped(phrases or pair.open + pair.close))
