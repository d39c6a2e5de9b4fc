"""What a format must satisfy before the machine can read it."""

import re

from toolwire.errors import FormatError
from toolwire.format.spec import EnvelopeBody, Format, LiteralBody, Marker, Pair, Syntax, TaggedBody, holes, split_holes

MAX_SPELLING = 200
MAX_SPELLINGS = 32

_CALL_HOLES = ("name", "recipient", "id", "index", "number", "any")
_LIKE_A_HOLE = re.compile(r"\{[a-z_]+\}")


def check_format(format: Format) -> None:
    """Raises a FormatError that names the first field at fault."""
    _require(bool(format.name.strip()) and format.name.isprintable(), "name", "must be printable text")
    _require(0 < len(format.calls) <= MAX_SPELLINGS, "calls", f"must hold from 1 to {MAX_SPELLINGS} syntaxes")
    for field in ("reasoning", "content", "message"):
        _check_pair(getattr(format, field), field, ("any",), ())
    for field in ("preamble", "end", "run_on"):
        _check_marker(getattr(format, field), field, ())
    _check_marker((format.call_id,), "call_id", ("name", "index", "number"), may_lead=True)
    closed = _given(format.reasoning.close + format.message.close)
    _require(closed or not _given(format.reasoning.open), "reasoning.close", "is needed beside reasoning.open")
    for index, syntax in enumerate(format.calls):
        _check_syntax(format, syntax, f"calls[{index}]")


def _check_syntax(format: Format, syntax: Syntax, path: str) -> None:
    routed, body = _given(format.message.open), syntax.body
    _check_pair(syntax.section, f"{path}.section", _CALL_HOLES, (), may_lead=routed)
    inside = routed or syntax.array or _given(syntax.section.open)
    _check_pair(syntax.call, f"{path}.call", _CALL_HOLES, (), may_lead=inside)
    _check_marker(syntax.separator, f"{path}.separator", ())
    _require(not syntax.lead.strip(), f"{path}.lead", "must be whitespace")
    if isinstance(body, EnvelopeBody):
        _require(bool(body.name) == bool(body.arguments), f"{path}.body", "needs both name and arguments, or neither")
        for field in ("name", "arguments", "id"):
            _check_marker(getattr(body, field), f"{path}.body.{field}", ())
        return
    naming = {"name", "recipient"} | ({"id"} if "name" in holes(format.call_id) else set())
    named = syntax.call.open and all(naming.intersection(holes(spelling)) for spelling in syntax.call.open)
    _require(bool(named), f"{path}.call.open", "needs {name} in each spelling, or {id} if call_id holds the name")
    if isinstance(body, LiteralBody):
        _check_marker((body.quote,), f"{path}.body.quote", ())
        quoted = bool(body.quote) and body.quote == body.quote.strip()
        _require(quoted or body.dialect != "braces", f"{path}.body.quote", "is needed, without whitespace round it")
    else:
        _check_tagged(body, f"{path}.body")
        _require(_given(syntax.call.close[:1]), f"{path}.call.close", "is needed to end the tags")


def _check_tagged(body: TaggedBody, path: str) -> None:
    _check_pair(body.argument, f"{path}.argument", ("key", "type", "any"), ("key",))
    keyed = body.argument.open and all("key" in holes(spelling) for spelling in body.argument.open)
    _require(bool(keyed), f"{path}.argument.open", "needs {key} in each spelling")
    ends_in_text = all(split_holes(spelling)[-1] for spelling in body.argument.open)
    _require(ends_in_text, f"{path}.argument.open", "must end in text, to show where the value starts")
    _require(_given(body.argument.close[:1]), f"{path}.argument.close", "is needed to end a value")
    _check_pair(body.verbatim, f"{path}.verbatim", (), ())
    paired = all(body.verbatim.open + body.verbatim.close) and bool(body.verbatim.open) == bool(body.verbatim.close)
    _require(paired, f"{path}.verbatim", "needs both open and close, or neither")


def _check_pair(
    pair: Pair, path: str, in_open: tuple[str, ...], in_close: tuple[str, ...], may_lead: bool = False
) -> None:
    _check_marker(pair.open, f"{path}.open", in_open, may_lead)
    _check_marker(pair.close, f"{path}.close", in_close)


def _check_marker(marker: Marker, path: str, allowed: tuple[str, ...], may_lead: bool = False) -> None:
    _require(len(marker) <= MAX_SPELLINGS, path, f"may have {MAX_SPELLINGS} spellings at most")
    for spelling in marker:
        _require(len(spelling) <= MAX_SPELLING, path, f"may be {MAX_SPELLING} characters long at most")
        _require(not re.search("[\ud800-\udfff]", spelling), path, "holds half of a surrogate pair")
        for hole in _LIKE_A_HOLE.findall(spelling):
            choice = ", ".join(f"{{{name}}}" for name in allowed) or "none"
            _require(hole[1:-1] in allowed, path, f"cannot hold {hole}. Its holes are: {choice}")
        parts = split_holes(spelling.strip())
        _require(parts[1::2].count("any") <= 2 and len(parts) <= 13, path, "has too many holes")
        leads = len(parts) > 1 and not parts[0]
        _require(not leads or (may_lead and parts[1] != "any"), path, "must start with text, not with a hole")


def _given(marker: Marker) -> bool:
    return any(spelling.strip() for spelling in marker)


def _require(condition: bool, path: str, complaint: str) -> None:
    if not condition:
        raise FormatError(f"{path}: {complaint}.")
