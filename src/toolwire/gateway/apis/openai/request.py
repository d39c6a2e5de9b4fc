"""The fields that Chat Completions and Responses read alike."""

from typing import Any, Literal

from msgspec import Struct

from toolwire.errors import InputError
from toolwire.json_text import Json

# Fields that label a request, or tune a vendor's billing and caches.
LABELS = frozenset(
    {
        "user",
        "metadata",
        "safety_identifier",
        "service_tier",
        "prompt_cache_key",
        "prompt_cache_options",
        "prompt_cache_retention",
    }
)


class _SchemaFields(Struct, kw_only=True):
    schema: Any = None
    description: str | None = None
    strict: bool | None = None


class ResponseFormat(_SchemaFields, kw_only=True):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: _SchemaFields | None = None  # Chat Completions puts these fields one level down.

    @property
    def is_lenient(self) -> bool:
        return (self.json_schema or self).strict is False

    def response_schema(self) -> Json | None:
        """It has the format's description too, so that the model is shown both."""
        if self.type == "text":
            return None
        fields = self.json_schema or self
        schema = self.schema if fields.schema is None else fields.schema
        if schema is None and self.type == "json_object":
            return {"type": "object"}
        if not isinstance(schema, dict):
            raise InputError("A response format of type `json_schema` needs a `schema`, as an object.")
        own = schema.get("description")
        if not fields.description or fields.description == own:
            return schema
        return schema | {"description": f"{fields.description}\n\n{own}" if own else fields.description}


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
