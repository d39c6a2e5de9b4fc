"""What SGLang's detectors cannot reach: the request, the prompt and the ids of calls.

Each hook leaves a server that runs another parser as it was.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from sglang.srt.plugins.hook_registry import HookRegistry, HookType

from toolwire.errors import ToolwireError
from toolwire.format.state import PromptState, state_after
from toolwire.messages.tools import Tool
from toolwire.plugins.detection import PluginModel, detect_model
from toolwire.plugins.grammars import answer_grammar, can_reason, choice_of
from toolwire.plugins.relay import history_id
from toolwire.plugins.sglang.calls import ToolwireDetector, offered_tools, structural_tag
from toolwire.plugins.sglang.reasoning import ToolwireReasoningDetector
from toolwire.plugins.sglang.stopping import check_end_of_turn
from toolwire.plugins.stopping import STOP_RULE, describe_stop_rule

_CHAT = "sglang.srt.entrypoints.openai.serving_chat.OpenAIServingChat"
_REASONING = "sglang.srt.parser.reasoning_parser.ReasoningParser"
_CALLS = "sglang.srt.function_call.function_call_parser.FunctionCallParser"
_SCHEDULED = "sglang.srt.managers.req.Req"


class _SingleCallPrompt(str):
    """The prompt of a request that allows one call. It is all of a request that reaches a tool parser in each API."""


def add_hooks() -> None:
    HookRegistry.register(f"{_CHAT}.__init__", _detect_at_start, HookType.AFTER)
    HookRegistry.register(f"{_CHAT}._process_messages", _read_prompt, HookType.AFTER)
    HookRegistry.register(f"{_CHAT}._set_response_parser_context", _adjust_sampling, HookType.AFTER)
    HookRegistry.register(f"{_CHAT}._process_tool_call_id", _choose_id, HookType.AFTER)
    HookRegistry.register(f"{_REASONING}.__init__", _brief_reasoning_detector, HookType.AFTER)
    HookRegistry.register(f"{_CALLS}.__init__", _brief_call_detector, HookType.AFTER)
    HookRegistry.register(f"{_SCHEDULED}._check_token_based_finish", check_end_of_turn, HookType.AROUND)


def _runs_toolwire(server: Any) -> bool:
    return "toolwire" in (server.tool_call_parser, server.reasoning_parser)


@contextmanager
def _as_bad_request() -> Iterator[None]:
    try:
        yield
    except ToolwireError as error:
        raise ValueError(str(error)) from None  # SGLang answers this with status 400.


def _detect_at_start(result: None, server: Any, *_: Any, **__: Any) -> None:
    """SGLang builds no tool parser until a request has tools. The operator should hear of the format before that."""
    if _runs_toolwire(server) and server.tokenizer_manager.tokenizer is not None:
        detect_model(server.tokenizer_manager.tokenizer)


def _read_prompt(result: Any, server: Any, request: Any, *_: Any, **__: Any) -> None:
    if not _runs_toolwire(server):
        return
    # With this, each of SGLang's APIs keeps the rendered prompt on the request and reaches `_adjust_sampling`.
    result.uses_response_template = True
    model = detect_model(server.tokenizer_manager.tokenizer)
    ids = result.prompt_ids
    prompt = model.prompt_tail(ids) if ids and not isinstance(ids, str) else ids or result.prompt
    if server.reasoning_parser == "toolwire":
        # A grammar waits for the end of reasoning, which comes for certain only if the prompt opened it.
        result.require_reasoning = model.opens_reasoning(prompt)
    if server.tool_call_parser == "toolwire":
        is_held_back = server.reasoning_parser and result.require_reasoning
        _constrain_calls(model, server, request, result, model.reasoning_markers[1] if is_held_back else prompt)


def _constrain_calls(model: PluginModel, server: Any, request: Any, result: Any, prompt: str) -> None:
    """SGLang asked the detector for this grammar without the prompt, and went on in silence if there could be none."""
    tools = server._effective_tools(request)
    if not tools or request.tool_choice == "none":
        return
    is_unconstrained = request.tool_choice == "auto" and result.tool_call_constraint is None
    if is_unconstrained and not any(tool.function.strict for tool in tools):
        return
    with _as_bad_request():
        tag = structural_tag(model, tools, request.tool_choice, request.parallel_tool_calls, prompt)
    result.tool_call_constraint = ("structural_tag", tag)


def _adjust_sampling(result: None, server: Any, request: Any, generation: Any, *, tools: Any, **_: Any) -> None:
    if not _runs_toolwire(server):
        return
    model = detect_model(server.tokenizer_manager.tokenizer)
    params = generation.sampling_params
    params["skip_special_tokens"] = False
    params["spaces_between_special_tokens"] = False

    has_tools = bool(tools) and not request._response_parser_json_response_format
    reads_calls = has_tools and server.tool_call_parser == "toolwire"
    reads_answer = (
        not has_tools and server.reasoning_parser == "toolwire" and getattr(request, "separate_reasoning", True)
    )
    with _as_bad_request():
        declared = (offered_tools(tools) or {}) if reads_calls else {}
        parallel_calls = choice_of(request.tool_choice, request.parallel_tool_calls).parallel
    if reads_calls and not parallel_calls:
        request._response_parser_prefix = _SingleCallPrompt(request._response_parser_prefix)
    if reads_answer and server.tokenizer_manager.config_value("grammar_backend") == "xgrammar":
        _allow_reasoning(model, params, request._response_parser_prefix)
    if (reads_calls or reads_answer) and not any(map(params.get, ("stop", "stop_token_ids", "stop_regex"))):
        # Detectors see only text, so only the last token's text can show that the model stopped itself.
        params["no_stop_trim"] = True
    if not params.get("ignore_eos"):
        _add_stops(model, params, declared, parallel_calls=parallel_calls)


def _add_stops(model: PluginModel, params: dict[str, Any], tools: Mapping[str, Tool], *, parallel_calls: bool) -> None:
    stops = {*(params.get("stop_token_ids") or ()), *model.stop_ids}
    if tools:
        rule = describe_stop_rule(
            model.format, tools, parallel_calls=parallel_calls, closer_ids=model.closer_ids - stops
        )
        params["custom_params"] = (params.get("custom_params") or {}) | {STOP_RULE: rule}
        stops |= model.closer_ids
    params["stop_token_ids"] = list(stops)


def _allow_reasoning(model: PluginModel, params: dict[str, Any], prompt: str) -> None:
    """SGLang holds a schema back for reasoning that the prompt opened, but not for a model that opens its own."""
    schema = params.get("json_schema")
    if not schema or not can_reason(model) or state_after(model.format, prompt) is not PromptState.TURN:
        return
    if grammar := answer_grammar(model, json.loads(schema), prompt):
        params["structural_tag"] = grammar
        del params["json_schema"]


def _choose_id(result: str, server: Any, call_item: Any, history_tool_calls_cnt: int) -> str:
    if server.tool_call_parser != "toolwire":
        return result
    format = detect_model(server.tokenizer_manager.tokenizer).format
    return history_id(format, call_item.name, history_tool_calls_cnt + call_item.tool_index)


def _brief_call_detector(result: None, parser: Any, *_: Any, prefix: str = "", **__: Any) -> None:
    if isinstance(parser.detector, ToolwireDetector):
        parser.detector.parallel_calls = not isinstance(prefix, _SingleCallPrompt)


def _brief_reasoning_detector(
    result: None,
    parser: Any,
    model_type: Any = None,
    stream_reasoning: Any = None,
    force_reasoning: Any = None,
    request: Any = None,
    tokenizer: Any = None,
    tool_call_parser_active: bool = False,
    prefix: str | None = None,
    **_: Any,
) -> None:
    detector = parser.detector
    if not isinstance(detector, ToolwireReasoningDetector):
        return
    # Only the chat APIs' requests have this. `/separate_reasoning` cannot say what its caller does next.
    rendered = getattr(request, "_response_parser_prefix", None)
    detector.prompt = prefix or rendered or detector.prompt
    detector.passes_on = tool_call_parser_active or rendered is None
