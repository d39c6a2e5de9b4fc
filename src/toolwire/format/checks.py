"""What the parts of a format must satisfy before the parser can read them. A fault is named by its field's path."""

import re

from toolwire.errors import FormatError
from toolwire.format.markers import Marker, holes, is_present, split_holes
from toolwire.format.syntax import EnvelopeBody, LiteralBody, Pair, Syntax, TaggedBody

MAX_SPELLING = 200
MAX_SPELLINGS = 32
_MAX_HOLES = 6
_MAX_WILDCARDS = 2

_CALL_HOLES = ("name", "recipient", "id", "index", "number", "any")
_LIKE_A_HOLE = re.compile(r"\{[a-z_]+\}")


def require(condition: object, path: str, complaint: str) -> None:
    if not condition:
        raise FormatError(f"{path}: {complaint}.")


def check_marker(marker: Marker, path: str, allowed: tuple[str, ...] = (), *, hole_may_lead: bool = False) -> None:
    """Prose is searched for a marker's first characters. So only one that follows another may start with a hole."""
    require(len(marker) <= MAX_SPELLINGS, path, f"may have {MAX_SPELLINGS} spellings at most")
    for spelling in marker:
        require(len(spelling) <= MAX_SPELLING, path, f"may be {MAX_SPELLING} characters long at most")
        require(not re.search("[\ud800-\udfff]", spelling), path, "holds half of a surrogate pair")
        for hole in _LIKE_A_HOLE.findall(spelling):
            choice = ", ".join(f"{{{name}}}" for name in allowed) or "none"
            require(hole[1:-1] in allowed, path, f"cannot hold {hole}. Its holes are: {choice}")
        names = holes(spelling)
        require(len(names) <= _MAX_HOLES and names.count("any") <= _MAX_WILDCARDS, path, "has too many holes")
        if names and not split_holes(spelling.strip())[0]:
            require(hole_may_lead and names[0] != "any", path, "must start with text, not with a hole")


def check_pair(
    pair: Pair,
    path: str,
    *,
    in_open: tuple[str, ...] = (),
    in_close: tuple[str, ...] = (),
    hole_may_lead: bool = False,
) -> None:
    check_marker(pair.open, f"{path}.open", in_open, hole_may_lead=hole_may_lead)
    check_marker(pair.close, f"{path}.close", in_close)


def check_syntax(syntax: Syntax, path: str, *, routed: bool, name_in_id: bool) -> None:
    check_pair(syntax.section, f"{path}.section", in_open=_CALL_HOLES, hole_may_lead=routed)
    enclosed = routed or syntax.array or is_present(syntax.section.open)
    check_pair(syntax.call, f"{path}.call", in_open=_CALL_HOLES, hole_may_lead=enclosed)
    check_marker(syntax.separator, f"{path}.separator")
    require(not syntax.lead.strip(), f"{path}.lead", "must be whitespace")
    require(not syntax.whole_answer or is_present(syntax.section.open), f"{path}.whole_answer", "needs section.open")
    match syntax.body:
        case EnvelopeBody() as envelope:
            _check_envelope(envelope, f"{path}.body")
        case LiteralBody() as literal:
            _check_named(syntax.call.open, f"{path}.call.open", name_in_id=name_in_id)
            _check_literal(literal, f"{path}.body")
        case TaggedBody() as tagged:
            _check_named(syntax.call.open, f"{path}.call.open", name_in_id=name_in_id)
            _check_tagged(tagged, f"{path}.body")
            require(is_present(syntax.call.close[:1]), f"{path}.call.close", "is needed to end the tags")


def _check_named(opener: Marker, path: str, *, name_in_id: bool) -> None:
    naming = {"name", "recipient", "id"} if name_in_id else {"name", "recipient"}
    named = opener and all(naming.intersection(holes(spelling)) for spelling in opener)
    require(named, path, "needs {name} in each spelling, or {id} if call_id holds the name")


def _check_envelope(body: EnvelopeBody, path: str) -> None:
    require(bool(body.name) == bool(body.arguments), path, "needs both name and arguments, or neither")
    for field in ("name", "arguments", "id"):
        check_marker(getattr(body, field), f"{path}.{field}")


def _check_literal(body: LiteralBody, path: str) -> None:
    check_marker((body.quote,), f"{path}.quote")
    if body.dialect == "braces":
        bare = body.quote and body.quote == body.quote.strip()
        require(bare, f"{path}.quote", "is needed, without whitespace round it")


def _check_tagged(body: TaggedBody, path: str) -> None:
    check_pair(body.argument, f"{path}.argument", in_open=("key", "type", "any"), in_close=("key",))
    keyed = body.argument.open and all("key" in holes(spelling) for spelling in body.argument.open)
    require(keyed, f"{path}.argument.open", "needs {key} in each spelling")
    ends_in_text = all(split_holes(spelling)[-1] for spelling in body.argument.open)
    require(ends_in_text, f"{path}.argument.open", "must end in text, to show where the value starts")
    require(is_present(body.argument.close[:1]), f"{path}.argument.close", "is needed to end a value")
    check_pair(body.verbatim, f"{path}.verbatim")
    paired = all(body.verbatim.open + body.verbatim.close) and bool(body.verbatim.open) == bool(body.verbatim.close)
    require(paired, f"{path}.verbatim", "needs both open and close, or neither")
