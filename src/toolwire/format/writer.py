"""A turn as the text that a model of some format would have written, up to its end-of-turn marker.

The text is made in pieces, and the format's own are `Markup`. A prompt needs that difference: markup may stand for
control tokens, and a value that spells the same characters may not.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

from toolwire import json_text
from toolwire.errors import InputError
from toolwire.format.headers import reasons_in_messages
from toolwire.format.ids import id_pattern, native_id
from toolwire.format.markers import Marker, fill, split_holes
from toolwire.format.registry import FormatLike, get_format
from toolwire.format.spec import Format
from toolwire.format.spelling import can_be_bare, double_quoted, single_quoted, write_attribute
from toolwire.format.syntax import BodyKind, EnvelopeBody, LiteralBody, Syntax, TaggedBody
from toolwire.json_schema import type_of
from toolwire.messages.parts import ToolCall

_NEEDS_VERBATIM = re.compile("[<&\n]")


class Markup(str):
    """A piece of text that is the format's own."""

    __slots__ = ()


@runtime_checkable
class Writable(Protocol):
    """What `write` reads of a `Turn`."""

    @property
    def content(self) -> str: ...
    @property
    def reasoning(self) -> str: ...
    @property
    def tool_calls(self) -> Sequence[ToolCall]: ...


def write(turn: Writable, format: FormatLike) -> str:
    """The text that a model of this format would have written, without its end-of-turn marker."""
    if not isinstance(turn, Writable):
        raise InputError(f"write takes a Turn, not a {type(turn).__name__}.")
    return write_turn(get_format(format), turn.content, turn.reasoning, turn.tool_calls)


def write_turn(format: Format, content: str, reasoning: str, calls: Sequence[ToolCall]) -> str:
    return "".join(turn_pieces(format, content, reasoning, calls))


def turn_pieces(format: Format, content: str, reasoning: str, calls: Sequence[ToolCall]) -> list[str]:
    if reasoning and not format.reasoning.open:
        raise InputError(f"The format {format.name} has no reasoning markers. Write the turn without its reasoning.")
    syntax = format.calls[0]
    regions = []
    if reasoning:
        regions.append([*_marker(format.reasoning.open), reasoning, *_marker(format.reasoning.close)])
    if content or format.empty_content:
        opener = format.preamble if calls and format.preamble else format.content.open
        regions.append([*_marker(opener), content, *_marker(format.content.close)])
    sections = _sections(format, syntax, calls)
    if format.routed:
        if not reasons_in_messages(format) and regions:
            regions = [_joined(regions)]
        return _as_messages(format, regions + sections)
    lead = syntax.lead if content and calls else ""
    return [*_joined(regions), Markup(lead), *_joined(sections, fill(syntax.separator))]


def _marker(marker: Marker, **values: object) -> Iterator[str]:
    """Like `fill`, with the holes' values apart from the markup."""
    for position, part in enumerate(split_holes(marker[0]) if marker else ()):
        yield str(values.get(part, "")) if position % 2 else Markup(part)


def _joined(groups: Iterable[Iterable[str]], separator: str = "") -> list[str]:
    pieces = [piece for group in groups for piece in (Markup(separator), *group)]
    return pieces[1:]


def _as_messages(format: Format, messages: list[list[str]]) -> list[str]:
    """The prompt opened the first message, and the end-of-turn marker closes the last."""
    closer = fill(format.message.close)
    for message in messages[:-1]:
        if not "".join(message).endswith(closer):
            message.append(Markup(closer))
    return _joined(messages, fill(format.message.open))


def _sections(format: Format, syntax: Syntax, calls: Sequence[ToolCall]) -> list[list[str]]:
    written = [_call(format, syntax, call, index) for index, call in enumerate(calls)]
    if calls and syntax.shared and (syntax.array or syntax.section.open):
        return [_section(syntax, calls[0].name, _joined(written, fill(syntax.separator)))]
    return [_section(syntax, call.name, pieces) for call, pieces in zip(calls, written, strict=True)]


def _section(syntax: Syntax, name: str, inside: list[str]) -> list[str]:
    if syntax.array:
        inside = [Markup("["), *inside, Markup("]")]
    return [*_marker(syntax.section.open, name=name), *inside, *_marker(syntax.section.close)]


class _Fields(NamedTuple):
    """What a body is written from."""

    id: str
    name: str
    text: str  # The arguments as they were given, which JSON bodies keep.
    arguments: dict[str, Any]


def _call(format: Format, syntax: Syntax, call: ToolCall, index: int) -> list[str]:
    id = _written_id(format, call, index)
    try:
        arguments = json_text.load_object(call.arguments)
        fields = _Fields(id, call.name, call.arguments.strip(), arguments)
        body = list(_BODY_WRITERS[syntax.body.kind](syntax.body, fields))
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(f"The arguments of {call.name!r} must be a JSON object, as text: {error}.") from None
    name = write_attribute(syntax.body, call.name)
    opener = _marker(syntax.call.open, name=name, recipient=name, id=id, index=index, number=index + 1)
    return [*opener, *body, *_marker(syntax.call.close)]


def _written_id(format: Format, call: ToolCall, index: int) -> str:
    """The call's own id if it has the model's shape, else the one that the model would have given it."""
    if not format.call_id:
        return call.id or f"call_{index}"
    if format.name_in_id and id_pattern(format, re.escape(call.name)).fullmatch(call.id):
        return call.id
    return native_id(format, call.name, index)


def _json(body: LiteralBody, call: _Fields) -> Iterator[str]:
    yield call.text


def _envelope(body: EnvelopeBody, call: _Fields) -> Iterator[str]:
    members = [(body.id[0], double_quoted(call.id))] if body.id else []
    members += [(body.name[0], double_quoted(call.name)), (body.arguments[0], call.text)]
    yield "{" + ", ".join(f"{double_quoted(key)}: {value}" for key, value in members) + "}"


def _keyed_envelope(body: EnvelopeBody, call: _Fields) -> Iterator[str]:
    yield f"{{{double_quoted(call.name)}: {call.text}}}"


def _python(body: LiteralBody, call: _Fields) -> Iterator[str]:
    def spelled(value: Any) -> str:
        if body.python_constants and (value is None or isinstance(value, bool)):
            return str(value)
        if body.quote == "'" and isinstance(value, str):
            return single_quoted(value)
        return json_text.dumps(value)

    keywords = {key if can_be_bare(key) else double_quoted(key): value for key, value in call.arguments.items()}
    yield "(" + ", ".join(f"{key}={spelled(value)}" for key, value in keywords.items()) + ")"


def _braces(body: LiteralBody, call: _Fields) -> list[str]:
    quote = Markup(body.quote)

    def spelled_key(key: str) -> list[str]:
        if can_be_bare(key):
            return [key]
        return [double_quoted(key)] if quote == '"' else [quote, key, quote]

    def spelled(value: Any) -> list[str]:
        if isinstance(value, dict):
            members = [[*spelled_key(key), ":", *spelled(item)] for key, item in value.items()]
            return ["{", *_joined(members, ","), "}"]
        if isinstance(value, list):
            return ["[", *_joined(map(spelled, value), ","), "]"]
        if isinstance(value, str) and quote not in value:
            return [quote, value, quote]
        return [json_text.dumps(value)]

    return spelled(call.arguments)


def _tags(body: TaggedBody, call: _Fields) -> Iterator[str]:
    for key, value in call.arguments.items():
        yield from _tag(body, key, value, _raw_value(body, value))


def _nested_tags(body: TaggedBody, call: _Fields) -> Iterator[str]:
    def inside(value: Any) -> Iterator[str]:
        if isinstance(value, dict):
            for key, item in value.items():
                yield from _tag(body, key, item, inside(item))
        elif isinstance(value, list):
            for item in value:
                yield from _tag(body, body.item, item, inside(item))
        else:
            yield from _raw_value(body, value)

    return inside(call.arguments)


def _tag(body: TaggedBody, key: str, value: Any, inside: Iterable[str]) -> Iterator[str]:
    key = write_attribute(body, key)
    yield from _marker(body.argument.open, key=key, type=_stated_type(body, value))
    yield from inside
    yield from _marker(body.argument.close, key=key)


def _stated_type(body: TaggedBody, value: Any) -> str:
    kind = type_of(value)
    if kind == "string":
        return body.string_type
    return body.other_type or ("number" if kind == "integer" else kind)


def _raw_value(body: TaggedBody, value: Any) -> list[str]:
    if body.python_constants and (value is None or isinstance(value, bool)):
        return [str(value)]
    if not isinstance(value, str):
        return [json_text.dumps(value)]
    if _NEEDS_VERBATIM.search(value):
        return [*_marker(body.verbatim.open), value, *_marker(body.verbatim.close)]
    return [value]


_BODY_WRITERS: dict[BodyKind, Callable[[Any, _Fields], Iterable[str]]] = {
    BodyKind.JSON: _json,
    BodyKind.PYTHON: _python,
    BodyKind.BRACES: _braces,
    BodyKind.ENVELOPE: _envelope,
    BodyKind.KEYED_ENVELOPE: _keyed_envelope,
    BodyKind.TAGS: _tags,
    BodyKind.NESTED_TAGS: _nested_tags,
}
