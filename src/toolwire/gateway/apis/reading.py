"""What the three APIs have in common when they read a request."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from toolwire.engines.base import TokenWishes
from toolwire.errors import InputError
from toolwire.generation.request import GenerationRequest
from toolwire.json_text import Json
from toolwire.messages.message import Note
from toolwire.messages.parts import PastCall

T = TypeVar("T")

Count = Annotated[int, Meta(ge=1, le=2**31 - 1)]
CountOrZero = Annotated[int, Meta(ge=0, le=2**31 - 1)]
Stop = Annotated[str, Meta(max_length=1024)]
Stops = Annotated[list[Stop], Meta(max_length=64)]
THINKING_TYPES = {"enabled": True, "disabled": False}  # Any other type leaves the template's default.
_NO_LIMIT = 2**31 - 1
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
    hand_back_cut: bool | None = None
    token_ids: bool = False
    logprobs: bool = False

    @property
    def token_wishes(self) -> TokenWishes:
        return TokenWishes(self.token_ids, self.logprobs)


class CommonFields(_SamplingFields, kw_only=True):
    """The fields that every API's body may have."""

    model: Annotated[str, Meta(max_length=1024)] | None = None
    stream: bool | None = None
    chat_template_kwargs: Json | None = None
    thinking_budget: int | None = None
    toolwire: _Extension | None = None

    @property
    def sampling(self) -> Json:
        values = {name: getattr(self, name) for name in _SamplingFields.__struct_fields__}
        return {name: value for name, value in values.items() if value is not None}

    @property
    def extension(self) -> _Extension:
        return self.toolwire or _Extension()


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


def read_budget(*given: int | None) -> int | None:
    """The first thinking budget among the fields that may hold one. Several servers spell "no limit" as -1."""
    budget = next((tokens for tokens in given if tokens is not None), None)
    return _NO_LIMIT if budget is not None and budget < 0 else budget


def past_call(id: str, name: str, arguments: str | Json, where: str) -> PastCall:
    if not name:
        raise InputError(f"{where} has a call without a `name`.")
    return PastCall(id, name, arguments)
