"""A turn as the text that a model of some format would have written, up to its end-of-turn marker."""

import json
import re
from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from toolwire.errors import InputError
from toolwire.format.registry import FormatLike, get_format
from toolwire.format.spec import EnvelopeBody, Format, LiteralBody, Syntax, TaggedBody, fill, holes, split_holes


class Call(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def arguments(self) -> str: ...


@runtime_checkable
class Turn(Protocol):
    @property
    def content(self) -> str: ...
    @property
    def reasoning(self) -> str: ...
    @property
    def tool_calls(self) -> Sequence[Call]: ...


class Number:
    """A number as it was written, so that it keeps its digits."""

    def __init__(self, digits: str) -> None:
        self.digits = digits


def native_id(format: Format, name: str, index: int) -> str:
    return fill((format.call_id,), name=name, index=index, number=index + 1)


def id_pattern(format: Format, name: str = "(.+)") -> re.Pattern[str]:
    """A pattern for the ids that `native_id` gives, with the pattern `name` in the place of the tool's name."""
    pieces = (
        re.escape(part) if position % 2 == 0 else name if part == "name" else "[0-9]+"
        for position, part in enumerate(split_holes(format.call_id))
    )
    return re.compile("".join(pieces))


def write(turn: Turn, format: FormatLike) -> str:
    """The text that a model of this format would have written, without its end-of-turn marker."""
    if not isinstance(turn, Turn):
        raise InputError(f"write takes a Turn, not a {type(turn).__name__}.")
    return write_turn(get_format(format), turn.content, turn.reasoning, turn.tool_calls)


def write_turn(format: Format, content: str, reasoning: str, calls: Sequence[Call]) -> str:
    if reasoning and not format.reasoning.open:
        raise InputError(f"The format {format.name} has no reasoning markers. Write the turn without its reasoning.")
    syntax, routed = format.calls[0], bool(format.message.open)
    parts = []
    if reasoning:
        parts.append(fill(format.reasoning.open) + reasoning + fill(format.reasoning.close))
    if content or format.empty_content:
        opener = format.preamble if calls and format.preamble else format.content.open
        parts.append(fill(opener) + content + fill(format.content.close))
    sections = _sections(format, syntax, calls)
    if not routed:
        return "".join(parts) + (syntax.lead if content and calls else "") + fill(syntax.separator).join(sections)
    messages, closer = parts + sections, fill(format.message.close)
    closed = [message if message.endswith(closer) else message + closer for message in messages[:-1]]
    return fill(format.message.open).join(closed + messages[-1:])


def _sections(format: Format, syntax: Syntax, calls: Sequence[Call]) -> list[str]:
    written = [_call(format, syntax, call, index) for index, call in enumerate(calls)]
    shared = syntax.shared and (syntax.array or bool(syntax.section.open))
    sections = []
    for call, inside in zip(calls, [fill(syntax.separator).join(written)] if shared else written, strict=False):
        inside = f"[{inside}]" if syntax.array else inside
        sections.append(fill(syntax.section.open, name=call.name) + inside + fill(syntax.section.close))
    return sections


def _call(format: Format, syntax: Syntax, call: Call, index: int) -> str:
    id, name = _wire_id(format, call, index), call.name
    try:
        arguments = json.loads(call.arguments, parse_int=Number, parse_float=Number, parse_constant=_refuse)
        if not isinstance(arguments, dict):
            raise ValueError("they are another kind of value")
        match syntax.body:
            case LiteralBody() as body:
                text = call.arguments.strip() if body.dialect == "json" else _literal(body, arguments)
            case EnvelopeBody() as body:
                text = _envelope(body, id, name, call.arguments.strip())
            case TaggedBody() as body:
                name, text = _attribute(body, name), _tags(body, list(arguments.items()))
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"The arguments of {call.name!r} must be a JSON object, as text: {error}.") from None
    opener = fill(syntax.call.open, name=name, recipient=name, id=id, index=index, number=index + 1)
    return opener + text + fill(syntax.call.close)


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def _wire_id(format: Format, call: Call, index: int) -> str:
    """The call's own id if it has the model's shape, else the one that the model would have given it."""
    if not format.call_id:
        return call.id or f"call_{index}"
    fits = "name" in holes(format.call_id) and id_pattern(format, re.escape(call.name)).fullmatch(call.id)
    return call.id if fits else native_id(format, call.name, index)


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _json(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_string(key)}: {_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_json, value)) + "]"
    return value.digits if isinstance(value, Number) else json.dumps(value, ensure_ascii=False)


def _envelope(body: EnvelopeBody, id: str, name: str, arguments: str) -> str:
    if not body.name:
        return f"{{{_string(name)}: {arguments}}}"
    first = f"{_string(body.id[0])}: {_string(id)}, " if body.id else ""
    return f"{{{first}{_string(body.name[0])}: {_string(name)}, {_string(body.arguments[0])}: {arguments}}}"


def _key(key: str, quote: str = '"') -> str:
    """Bare where that can be read back."""
    if re.fullmatch(r"""(?!\s)[^\n:=,<"'(){}\[\]]{1,256}(?<!\s)""", key):
        return key
    return _string(key) if quote == '"' else quote + key + quote


def _literal(body: LiteralBody, arguments: dict[str, Any]) -> str:
    if body.dialect == "braces":
        return _braces(body.quote, arguments)
    return "(" + ", ".join(f"{_key(key)}={_python(body, value)}" for key, value in arguments.items()) + ")"


def _python(body: LiteralBody, value: Any) -> str:
    if body.python_constants and (value is None or isinstance(value, bool)):
        return str(value)
    if body.quote == "'" and isinstance(value, str):
        return "'" + _string(value)[1:-1].replace('\\"', '"').replace("'", "\\'") + "'"
    return _json(value)


def _braces(quote: str, value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_key(key, quote)}:{_braces(quote, item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(_braces(quote, item) for item in value) + "]"
    return quote + value + quote if isinstance(value, str) and quote not in value else _json(value)


def _attribute(body: TaggedBody, text: str) -> str:
    return text.replace("&", "&amp;").replace('"', "&quot;") if body.entities else text


_TYPE_NAMES = {Number: "number", bool: "boolean", list: "array", dict: "object"}


def _tags(body: TaggedBody, members: list[tuple[str, Any]]) -> str:
    tags = []
    for key, value in members:
        kind = body.string_type if isinstance(value, str) else body.other_type or _TYPE_NAMES.get(type(value), "null")
        key = _attribute(body, key)
        tags.append(
            fill(body.argument.open, key=key, type=kind) + _raw(body, value) + fill(body.argument.close, key=key)
        )
    return "".join(tags)


def _raw(body: TaggedBody, value: Any) -> str:
    if isinstance(value, str):
        awkward = body.verbatim.open and re.search("[<&\n]", value)
        return fill(body.verbatim.open) + value + fill(body.verbatim.close) if awkward else value
    if body.item and isinstance(value, dict):
        return _tags(body, list(value.items()))
    if body.item and isinstance(value, list):
        return _tags(body, [(body.item, item) for item in value])
    return _json(value)
