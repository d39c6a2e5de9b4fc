"""What the three APIs have in common when they read tools. A model knows only functions, so each becomes one."""

import json
from collections.abc import Collection, Iterable

from toolwire.errors import InputError
from toolwire.json_text import Json
from toolwire.messages.message import Note


def function_tool(name: str, description: str | None, parameters: Json | None, strict: bool | None) -> Json:
    """A definition in Chat Completions' shape, which is what templates print. It has only the keys that were given."""
    function = {"name": name, "description": description, "parameters": parameters, "strict": strict or None}
    return {"type": "function", "function": {key: value for key, value in function.items() if value is not None}}


def hosted_tool_notes(kinds: Collection[str], *, is_alone: bool) -> list[Note]:
    """For the tools that only a vendor's own service can run. `is_alone` says that the request has no other tool.

    Such a request exists to run that tool, and its client would take the model's own words for the tool's results.
    """
    if kinds and is_alone:
        raise InputError(
            f"The request has no tool but {', '.join(map(repr, kinds))}, which only its vendor's own service can run. "
            "Use a tool that the client runs, such as one from an MCP server."
        )
    return [
        f"The tool of type {kind!r} is run by a vendor's own service, so the model was not offered it."
        for kind in kinds
    ]


def loaded_tools_text(definitions: Iterable[Json]) -> str:
    """Shows tools where the history found them. In the list of tools, they would move all that follows it."""
    lines = [json.dumps(definition["function"], ensure_ascii=False) for definition in definitions]
    if not lines:
        return "No tool was found."
    return "\n".join(["You can now call these tools, in the same way as the others:", *lines])
