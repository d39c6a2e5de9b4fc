"""Of the spellings that a format reads alike, the one that a template writes."""

from collections.abc import Iterator
from dataclasses import replace

from toolwire.format.markers import holes
from toolwire.format.spec import Format
from toolwire.format.syntax import Syntax, TaggedBody
from toolwire.format.writer import write_turn
from toolwire.json_text import dumps
from toolwire.messages.parts import ToolCall
from toolwire.model.detect.probes import Prober
from toolwire.model.detect.roundtrip import VALUES

_PROBE = VALUES["booleans and null"]


def with_own_spelling(format: Format, prober: Prober) -> Format:
    """As it is, unless another spelling of its first syntax gives the template's very text."""
    sample = prober.sample(_PROBE) if prober.renders_calls else None
    if not sample:
        return format
    calls = [ToolCall(call.id, call.name, dumps(call.arguments)) for call in _PROBE.calls]
    for syntax in _spellings(format.calls[0]):
        respelled = replace(format, calls=(syntax, *format.calls[1:]))
        if write_turn(respelled, "", "", calls) in sample.text:
            return respelled
    return format


def _spellings(syntax: Syntax) -> Iterator[Syntax]:
    yield syntax
    if isinstance(syntax.body, TaggedBody):
        yield replace(syntax, body=replace(syntax.body, python_constants=True))
    for opener in syntax.call.open[1:]:
        if "any" not in holes(opener):
            others = (each for each in syntax.call.open if each != opener)
            yield replace(syntax, call=replace(syntax.call, open=(opener, *others)))
