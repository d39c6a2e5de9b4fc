"""What the three APIs have in common when they read a request."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from toolwire.errors import InputError
from toolwire.generation.request import GenerationRequest
from toolwire.json_text import Json
from toolwire.messages.message import Note, Role
from toolwire.messages.parts import Content, Media, Part, PastCall
from toolwire.messages.reading import read_content

T = TypeVar("T")

Count = Annotated[int, Meta(ge=1, le=2**31 - 1)]
Stop = Annotated[str, Meta(max_length=1024)]
Stops = Annotated[list[Stop], Meta(max_length=64)]
_Penalty = Annotated[float, Meta(ge=-2, le=2)]
_Fraction = Annotated[float, Meta(ge=0, le=1)]


@dataclass(frozen=True, slots=True, kw_only=True)
class ApiRequest:
    """What is to be generated, and how the reply is to be sent. An API adds what only its own reply needs."""

    generation: GenerationRequest
    model: str | None  # Only echoed.
    stream: bool
    choices: int = 1


class _SamplingFields(Struct, kw_only=True):
    temperature: Annotated[float, Meta(ge=0, le=100)] | None = None
    top_p: _Fraction | None = None
    top_k: Annotated[int, Meta(ge=-1, le=2**31 - 1)] | None = None
    min_p: _Fraction | None = None
    seed: Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | None = None
    frequency_penalty: _Penalty | None = None
    presence_penalty: _Penalty | None = None
    repetition_penalty: Annotated[float, Meta(gt=0, le=100)] | None = None
    logit_bias: dict[str, float] | None = None


class _Extension(Struct, forbid_unknown_fields=True):
    raw: bool = False
    repair: bool = True
    resample: bool = True


class CommonFields(_SamplingFields, kw_only=True):
    """The fields that every API's body may have."""

    model: Annotated[str, Meta(max_length=1024)] | None = None
    stream: bool | None = None
    chat_template_kwargs: Json | None = None
    toolwire: _Extension | None = None

    @property
    def sampling(self) -> Json:
        values = {name: getattr(self, name) for name in _SamplingFields.__struct_fields__}
        return {name: value for name, value in values.items() if value is not None}

    @property
    def extension(self) -> _Extension:
        return self.toolwire or _Extension()


class ContentPart(Struct):
    """A piece of content in any of the APIs."""

    type: str
    text: str | None = None
    refusal: str | None = None

    @property
    def own_text(self) -> str | None:
        """A part that has text is text, whatever its type."""
        return self.refusal if self.text is None else self.text


SentContent = str | Sequence[ContentPart] | None


def convert(value: object, shape: type[T], where: str = "$") -> T:
    """Raises an `InputError` that starts with the place of the field at fault."""
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as cause:
        reason, _, path = str(cause).partition(" - at `$")
        place = (where + path.removesuffix("`")).removeprefix("$").removeprefix(".")
        raise InputError(f"{place or 'The request'}: {reason}.") from None


def other_fields(body: Json, known: CommonFields, labels: Collection[str]) -> Json:
    """The fields that are set but not read. `labels` are those that have no bearing on the answer."""
    read = {*known.__struct_fields__, *labels}
    return {name: value for name, value in body.items() if value is not None and name not in read}


def ignored_notes(names: Iterable[str]) -> list[Note]:
    return [f"`{name}` is not supported and was ignored." for name in names]


def vendor_tool_note(kind: str) -> Note:
    return f"The tool of type {kind!r} is defined by a vendor's own service, so the model was not offered it."


def read_parts(content: SentContent, role: Role, where: str) -> tuple[Part, ...]:
    if content is None or isinstance(content, str):
        return tuple(read_content(content, role, where))
    if role is Role.TOOL:
        return tuple(map(_result_part, content))
    bare = [{"type": part.type} if part.own_text is None else part.own_text for part in content]
    return tuple(read_content(bare, role, where))


def _result_part(part: ContentPart) -> Part:
    """The library would show a part of an unknown type as JSON. In these APIs it is a vendor's opaque data."""
    if part.own_text is not None:
        return Content(part.own_text)
    return Media(part.type.removeprefix("input_").removesuffix("_url"))


def past_call(id: str, name: str, arguments: str | Json, where: str) -> PastCall:
    if not name:
        raise InputError(f"{where} has a call without a `name`.")
    return PastCall(id, name, arguments)


def function_tool(name: str, description: str | None, parameters: Json | None, strict: bool | None) -> Json:
    """A definition in Chat Completions' shape, which is what templates print. It has only the keys that were given."""
    function = {"name": name, "description": description, "parameters": parameters, "strict": strict or None}
    return {"type": "function", "function": {key: value for key, value in function.items() if value is not None}}
