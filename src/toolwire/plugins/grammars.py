"""The structural tags that the plugins give to a server's xgrammar."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from toolwire.errors import InputError
from toolwire.format.spec import Format
from toolwire.format.syntax import TaggedBody
from toolwire.grammar import build_grammar
from toolwire.messages.choice import Mode, ToolChoice, read_tool_choice
from toolwire.messages.tools import Tool
from toolwire.plugins.detection import PluginModel

_ANY_ARGUMENTS = {"type": "object", "additionalProperties": True}


def choice_of(tool_choice: Any, parallel_tool_calls: bool | None) -> ToolChoice:
    """From the fields of an engine's request."""
    given = tool_choice if isinstance(tool_choice, str | dict | None) else tool_choice.model_dump()
    if isinstance(given, dict) and given.get("type") not in (None, "function", "allowed_tools") and "name" not in given:
        given = "required"  # It picks one of the engine's own tools.
    return read_tool_choice(given or "auto", parallel=parallel_tool_calls is not False)


def call_grammar(
    model: PluginModel,
    tools: Mapping[str, Tool],
    choice: ToolChoice,
    *,
    prompt: str,
    answer_schema: Mapping[str, Any] | None = None,
) -> str:
    if choice.mode is Mode.AUTO:
        tools = with_only_strict_schemas(tools, model.format)
    grammar = build_grammar(
        model.format,
        tools,
        syntax="xgrammar",
        tool_choice=choice,
        parallel_calls=choice.parallel,
        prompt=prompt,
        response_schema=answer_schema,
        tokens=model.tokens,
    )
    return grammar.text


def with_only_strict_schemas(tools: Mapping[str, Tool], format: Format) -> Mapping[str, Tool]:
    """A grammar wants keys in their order. A tool that did not ask for one must not lose an argument to it."""
    bodies = (syntax.body for syntax in format.calls)
    if any(isinstance(body, TaggedBody) and body.closer_repeats_key for body in bodies):
        return tools  # No grammar can match the two for a key that it does not know.
    return {name: tool if tool.strict else replace(tool, parameters=_ANY_ARGUMENTS) for name, tool in tools.items()}


def answer_grammar(model: PluginModel, schema: Mapping[str, Any], prompt: str) -> str | None:
    """Reasoning, where the prompt allows it, and then JSON that fits the schema.

    None if that would not enforce the whole schema. The engine's own grammar may, or the engine will refuse it.
    """
    try:
        grammar = build_grammar(
            model.format,
            None,
            syntax="xgrammar",
            tool_choice="none",
            prompt=prompt,
            response_schema=schema,
            tokens=model.tokens,
        )
    except InputError:
        return None
    return None if grammar.unenforced else grammar.text


def can_reason(model: PluginModel) -> bool:
    """A format may have markers for reasoning that this model has never met."""
    opener = model.reasoning_markers[0]
    return bool(opener) and (opener in model.tokens or opener in str(getattr(model.tokenizer, "chat_template", "")))
