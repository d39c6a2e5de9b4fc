"""What Chat Completions and Responses share."""

import re
from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from toolwire.errors import InputError
from toolwire.gateway.apis.base import extension
from toolwire.gateway.apis.reading import convert
from toolwire.gateway.failures import OVERFLOW, Failure
from toolwire.gateway.request import Json, ToolChoice

# Fields that label a request, or tune a vendor's billing and caches.
LABELS = frozenset(
    {"user", "metadata", "safety_identifier", "service_tier", "prompt_cache_key", "prompt_cache_retention"}
)

_ESCAPE = re.compile(r"\\.", re.DOTALL)


class AnswerFormat(Struct):
    type: Literal["text", "json_object", "json_schema"]
    schema: Json | None = None
    json_schema: Json | None = None  # Chat Completions puts the schema one level down.

    def response_schema(self) -> Json | None:
        if self.type == "text":
            return None
        schema = (self.json_schema or {}).get("schema", self.schema)
        if schema is None and self.type == "json_object":
            return {"type": "object"}
        if not isinstance(schema, dict):
            raise InputError("A response format of type `json_schema` needs a `schema`, as an object.")
        return schema


class _Allowed(Struct):
    mode: Literal["auto", "required"]
    tools: list[Json]


def read_tool_choice(choice: str | Json | None, parallel: bool | None, name_of: Callable[[Json], str]) -> ToolChoice:
    parallel = parallel is not False
    if choice is None or choice == "auto":
        return ToolChoice("auto", None, parallel)
    if choice == "required":
        return ToolChoice("required", None, parallel)
    if choice == "none":
        return ToolChoice("none")
    if isinstance(choice, dict) and choice.get("type") == "allowed_tools":
        allowed = convert(choice.get("allowed_tools", choice), _Allowed, "tool_choice")
        return ToolChoice(allowed.mode, tuple(map(name_of, allowed.tools)), parallel)
    if isinstance(choice, dict) and choice.get("type") in ("function", "custom"):
        return ToolChoice.named(name_of(choice))
    raise InputError('tool_choice must be "auto", "required", "none", one of your own tools, or `allowed_tools`.')


def thinking_for(effort: str | None) -> bool | None:
    return None if effort is None else effort != "none"


def error_fields(failure: Failure) -> Json:
    # Clients know an overflow by the code, by "prompt is too long", or in a stream by "exceeds the context window".
    hint = ". The input exceeds the context window of this model." if failure.code == OVERFLOW else ""
    kind = "server_error" if failure.status >= 500 else "invalid_request_error"
    return {"message": failure.message + hint, "type": kind, "param": None, "code": failure.code}


def error_body(failure: Failure) -> Json:
    return {"error": error_fields(failure), **extension(failure.problems, failure.raw)}


def cut_mark(arguments: str) -> str:
    """What to add to a cut call's arguments so that a client cannot complete them.

    LangChain closes open strings and brackets by itself, and would run `rm -rf build/cache` as `rm -rf build`. It gives
    up only at brackets that do not match, outside a string.
    """
    plain = _ESCAPE.sub("", arguments)
    close_string = ("\\" if plain.endswith("\\") else "") + '"' if plain.count('"') % 2 else ""
    return close_string + " [cut short}"
