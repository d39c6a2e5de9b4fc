"""The words that tell a model about tools, where its own template does not."""

import json
from collections.abc import Sequence

from toolwire.format.ids import native_id
from toolwire.format.markers import literals
from toolwire.format.spec import Format
from toolwire.format.writer import write_turn
from toolwire.json_text import Json
from toolwire.messages.parts import ToolCall
from toolwire.model.template import traced

# Without this, small models repeat their call when they see its result.
AFTER_RESULTS = "If that is enough, answer my question in plain words, with no further call."


def describe_tools(tools: Sequence[Json], format: Format) -> str:
    definitions = [traced.derive(_definition, tool) for tool in tools]
    id = native_id(format, "tool_name", 0) if format.call_id else "0"
    example = write_turn(format, "", "", [ToolCall(id, "tool_name", '{"parameter_name": "value"}')])
    # Small models take tags in an example for decoration, and leave them out unless they are named.
    wrapper = format.calls[0].wrapper
    tags = literals(wrapper.open[:1], wrapper.close[:1])
    rule = f"A call MUST start with {tags[0]} and end with {tags[1]}, or it is not run. " if len(tags) == 2 else ""
    return (
        "You are an assistant that can call these functions:\n<tools>\n"
        + traced.join("\n", definitions)
        + "\n</tools>\n\n"
        "If no function is needed, answer in plain words. If one can do what the user asks, call it, and wait for "
        f"its result. {rule}Follow this format strictly, with no other text:\n{example.strip()}"
    )


def _definition(tool: Json) -> str:
    return json.dumps(tool["function"], ensure_ascii=False)


def describe_result(text: str) -> str:
    return "<tool_response>\n" + text + "\n</tool_response>"  # An f-string would lose the trace.
