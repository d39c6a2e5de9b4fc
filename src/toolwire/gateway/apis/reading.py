"""What the three APIs have in common when they read a request."""

from collections.abc import Collection, Iterable
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from toolwire.errors import InputError
from toolwire.gateway.request import Json

T = TypeVar("T")

Count = Annotated[int, Meta(ge=1, le=2**31 - 1)]
Penalty = Annotated[float, Meta(ge=-2, le=2)]
Fraction = Annotated[float, Meta(ge=0, le=1)]
Stop = Annotated[str, Meta(max_length=1024)]
Stops = Annotated[list[Stop], Meta(max_length=64)]


class Sampling(Struct, kw_only=True):
    temperature: Annotated[float, Meta(ge=0, le=100)] | None = None
    top_p: Fraction | None = None
    top_k: Annotated[int, Meta(ge=-1, le=2**31 - 1)] | None = None
    min_p: Fraction | None = None
    seed: Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)] | None = None
    frequency_penalty: Penalty | None = None
    presence_penalty: Penalty | None = None
    repetition_penalty: Annotated[float, Meta(gt=0, le=100)] | None = None
    logit_bias: dict[str, float] | None = None


class Extension(Struct, forbid_unknown_fields=True):
    raw: bool = False


class Common(Sampling, kw_only=True):
    model: Annotated[str, Meta(max_length=1024)] | None = None
    stream: bool | None = None
    chat_template_kwargs: Json | None = None
    toolwire: Extension | None = None

    def shared_fields(self, default_model: str) -> Json:
        """The arguments of a `Request` that every API reads alike."""
        sampling = {name: getattr(self, name) for name in Sampling.__struct_fields__}
        return {
            "model": self.model or default_model,
            "stream": bool(self.stream),
            "sampling": {name: value for name, value in sampling.items() if value is not None},
            "template_options": self.chat_template_kwargs or {},
            "wants_raw": self.toolwire is not None and self.toolwire.raw,
        }


class Part(Struct):
    """A piece of content in any of the APIs."""

    type: str
    text: str | None = None
    refusal: str | None = None


def convert(value: object, shape: type[T], where: str = "$") -> T:
    try:
        return msgspec.convert(value, shape)
    except msgspec.ValidationError as cause:
        reason, _, path = str(cause).partition(" - at `$")
        place = (where + path.removesuffix("`")).removeprefix("$").removeprefix(".")
        raise InputError(f"{place or 'The request'}: {reason}.") from None


def other_fields(body: Json, known: Common, labels: Collection[str]) -> Json:
    """The fields that are set but not read. `labels` are those that have no bearing on the answer."""
    read = {*known.__struct_fields__, *labels}
    return {name: value for name, value in body.items() if value is not None and name not in read}


def ignored(names: Iterable[str]) -> list[str]:
    return [f"`{name}` is not supported and was ignored." for name in names]


def text_of(content: str | Iterable[Part] | None, where: str, *, tool_result: bool = False) -> str:
    """A tool's image is not the client's choice, and refusing it would end the conversation for good."""
    if content is None or isinstance(content, str):
        return content or ""
    texts = []
    for part in content:
        text = part.text if part.text is not None else part.refusal
        if text is None:
            kind = part.type.removeprefix("input_").removesuffix("_url")
            if kind.endswith("text"):
                raise InputError(f"{where} has a text part without `text`.")
            if not tool_result:
                raise InputError(f"{where} holds content of type {kind!r}, but this server takes only text. Remove it.")
            text = f"[{kind} omitted: this model reads only text]"
        texts.append(text)
    return "\n".join(texts)


def function_tool(name: str, description: str | None, parameters: Json | None, strict: bool | None = None) -> Json:
    function = {"name": name, "description": description, "parameters": parameters, "strict": strict or None}
    return {"type": "function", "function": {key: value for key, value in function.items() if value is not None}}


def function_call(id: str, name: str, arguments: Any) -> Json:
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def hosted_tool_note(kind: str) -> str:
    return f"The tool of type {kind!r} is defined by a vendor's own service, so the model was not offered it."
