"""What one of vLLM's requests asks for, in either of its shapes: Chat Completions' or Responses'.

vLLM builds its parsers anew for each part of the work, so what one must tell another is noted on the request.
"""

from collections.abc import Mapping
from typing import Any, cast

from vllm.tool_parsers.utils import get_function_tools

from toolwire.messages.choice import Mode, ToolChoice
from toolwire.messages.tools import Tool, read_tools
from toolwire.plugins.grammars import choice_of


def offered_tools(request: Any) -> dict[str, Tool]:
    """Empty where vLLM would throw a call away."""
    if request is None or not request.tools or request.tool_choice == "none":
        return {}
    return read_tools(tool.model_dump() for tool in get_function_tools(request.tools)) or {}


def callable_tools(request: Any) -> dict[str, Tool]:
    """Empty too where the grammar admits only an answer in JSON, whose strings may quote a call."""
    tools = offered_tools(request)
    return {} if answers_in_json(request) and not has_strict_tool(tools) else tools


def has_strict_tool(tools: Mapping[str, Tool]) -> bool:
    return any(tool.strict for tool in tools.values())


def tool_choice(request: Any) -> ToolChoice:
    if noted := getattr(request, "_toolwire_tool_choice", None):
        return cast(ToolChoice, noted)
    return choice_of(request.tool_choice, request.parallel_tool_calls)


def simplify_tool_choice(request: Any) -> None:
    """For `allowed_tools`, vLLM would not run a tool parser on a whole reply. Our grammar keeps to the list."""
    if getattr(request.tool_choice, "type", None) == "allowed_tools":
        request._toolwire_tool_choice = tool_choice(request)
        request.tool_choice = request.tool_choice.mode


def forces_call(request: Any) -> bool:
    return tool_choice(request).mode is Mode.REQUIRED


def allows_parallel_calls(request: Any) -> bool:
    return tool_choice(request).parallel


def answers_in_json(request: Any) -> bool:
    if request is None or forces_call(request):
        return False
    if getattr(request, "_toolwire_answers_in_json", False):
        return True
    constraint = request.extract_structured_outputs()
    return constraint is not None and bool(constraint.json_object or constraint.json is not None)


def note_answer_format(request: Any) -> None:
    """Call this before our grammar takes the place of the request's own."""
    request._toolwire_answers_in_json = answers_in_json(request)


def note_prompt(request: Any, prompt: str) -> None:
    request._toolwire_prompt = prompt


def noted_prompt(request: Any) -> str | None:
    """None unless our reasoning parser runs. A tool parser is told neither the prompt nor who its partner is."""
    return getattr(request, "_toolwire_prompt", None)


def keep_markers(request: Any) -> None:
    request.skip_special_tokens = False
    request.spaces_between_special_tokens = False
