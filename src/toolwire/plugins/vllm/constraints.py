"""What a request insists on, as a grammar in the model's own format: a call, strict arguments or an answer in JSON."""

import json
from collections.abc import Mapping
from typing import Any

from vllm.sampling_params import StructuredOutputsParams

from toolwire.format.state import PromptState, state_after
from toolwire.messages.tools import Tool
from toolwire.plugins.detection import PluginModel
from toolwire.plugins.grammars import answer_grammar, call_grammar, can_reason
from toolwire.plugins.vllm.backend import takes_structural_tags
from toolwire.plugins.vllm.request import forces_call, has_strict_tool, note_answer_format, tool_choice


def constrain(model: PluginModel, request: Any, tools: Mapping[str, Tool], prompt: str | None) -> None:
    """`prompt` is None unless our reasoning parser runs, which alone sees it and can take reasoning off an answer."""
    grammar = _grammar(model, request, tools, prompt)
    if grammar is None:
        return
    params = StructuredOutputsParams(structural_tag=grammar)
    note_answer_format(request)
    if hasattr(request, "messages"):  # Chat Completions.
        request.structured_outputs = params
        request.response_format = None
    else:
        request._parser_structured_outputs = params
    # Made for this prompt, the grammar has the reasoning in it. So vLLM must not hold it back until that ends.
    request._grammar_from_parser = prompt is not None


def _grammar(model: PluginModel, request: Any, tools: Mapping[str, Tool], prompt: str | None) -> str | None:
    choice = tool_choice(request)
    if tools and forces_call(request):  # As with vLLM's own parsers, that replaces the answer's format.
        return call_grammar(model, tools, choice, prompt=prompt or "")
    if not takes_structural_tags():
        return None

    own = request.extract_structured_outputs()
    if own is None:
        if not tools or not (has_strict_tool(tools) or choice.names):
            return None
        return call_grammar(model, tools, choice, prompt=prompt or "")

    schema = _schema(own)
    if schema is None:  # A regex or a grammar describes the whole output.
        return None
    start = model.reasoning_markers[1] if prompt is None else prompt
    may_reason = can_reason(model) and state_after(model.format, start) in (PromptState.TURN, PromptState.REASONING)
    if has_strict_tool(tools) and answer_grammar(model, schema, start):
        return call_grammar(model, tools, choice, prompt=start, answer_schema=schema)
    return answer_grammar(model, schema, start) if may_reason and prompt is not None else None


def _schema(params: Any) -> dict[str, Any] | None:
    if params.json_object:
        return {"type": "object"}
    schema = params.json
    if isinstance(schema, str):
        try:
            schema = json.loads(schema)
        except (ValueError, RecursionError):  # vLLM will refuse it.
            return None
    return schema if isinstance(schema, dict) else None
