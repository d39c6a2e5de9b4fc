"""The fields that Chat Completions and Responses read alike."""

from typing import Literal

from msgspec import Struct

from toolwire.errors import InputError
from toolwire.json_text import Json

# Fields that label a request, or tune a vendor's billing and caches.
LABELS = frozenset(
    {"user", "metadata", "safety_identifier", "service_tier", "prompt_cache_key", "prompt_cache_retention"}
)


class ResponseFormat(Struct):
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


def thinking_for(effort: str | None) -> bool | None:
    """These APIs have no switch for thinking but the effort."""
    return None if effort is None else effort != "none"


def checked_choice(choice: str | Json | None) -> str | Json:
    """The library takes more shapes of `tool_choice` than these APIs have."""
    match choice:
        case None:
            return "auto"
        case "auto" | "required" | "none" | {"type": "function" | "custom" | "allowed_tools"}:
            return choice
    raise InputError('tool_choice must be "auto", "required", "none", one of your own tools, or `allowed_tools`.')
