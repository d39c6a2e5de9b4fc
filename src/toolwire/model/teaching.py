"""The words that tell a model about tools, where its own template does not."""

import json
from collections.abc import Sequence
from typing import Any

from toolwire.format.spec import Format
from toolwire.format.writer import native_id, write_turn
from toolwire.parsing.events import ToolCall

# Without this, small models repeat their call when they see its result.
AFTER_RESULTS = "If that is enough, answer my question in plain words, with no further call."


def describe_tools(tools: Sequence[dict[str, Any]], format: Format) -> str:
    listed = "\n".join(json.dumps(tool["function"], ensure_ascii=False) for tool in tools)
    id = native_id(format, "tool_name", 0) if format.call_id else "0"
    example = write_turn(format, "", "", [ToolCall(id, "tool_name", '{"parameter_name": "value"}')])
    return (
        f"You can use tools. Each line below describes one, with a JSON Schema for its arguments.\n\n{listed}\n\n"
        f"When a tool can do what the user asks, reply with only the call, written exactly like this:\n\n"
        f"{example.strip()}\n\n"
        "Write one call for each thing that you need, then stop. The results come in the next message. "
        "When no tool is needed, answer in plain words."
    )


def describe_result(text: str) -> str:
    return f"<tool_response>\n{text}\n</tool_response>"
