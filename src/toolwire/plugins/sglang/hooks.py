"""What SGLang's detectors cannot reach: the request, the prompt and the ids of calls.

Each hook leaves a server that runs another parser as it was.
"""

from typing import Any

from sglang.srt.plugins.hook_registry import HookRegistry, HookType

from toolwire.errors import ToolwireError
from toolwire.plugins.detection import detect_model
from toolwire.plugins.relay import history_id
from toolwire.plugins.sglang.calls import offered_tools
from toolwire.plugins.sglang.reasoning import ToolwireReasoningDetector

_CHAT = "sglang.srt.entrypoints.openai.serving_chat.OpenAIServingChat"
_REASONING = "sglang.srt.parser.reasoning_parser.ReasoningParser"


def add_hooks() -> None:
    HookRegistry.register(f"{_CHAT}._process_messages", _read_prompt, HookType.AFTER)
    HookRegistry.register(f"{_CHAT}._set_response_parser_context", _adjust_sampling, HookType.AFTER)
    HookRegistry.register(f"{_CHAT}._process_tool_call_id", _choose_id, HookType.AFTER)
    HookRegistry.register(f"{_REASONING}.__init__", _brief_detector, HookType.AFTER)


def _read_prompt(result: Any, server: Any, *_: Any, **__: Any) -> None:
    if "toolwire" not in (server.tool_call_parser, server.reasoning_parser):
        return
    # With this, each of SGLang's APIs keeps the rendered prompt on the request and reaches `_adjust_sampling`.
    result.uses_response_template = True
    if server.reasoning_parser == "toolwire":
        # A grammar waits for the end of reasoning, which comes for certain only if the prompt opened it.
        model = detect_model(server.tokenizer_manager.tokenizer)
        ids = result.prompt_ids
        prompt = model.prompt_tail(ids) if ids and not isinstance(ids, str) else ids or result.prompt
        result.require_reasoning = model.opens_reasoning(prompt)


def _adjust_sampling(result: None, server: Any, request: Any, generation: Any, *, tools: Any, **_: Any) -> None:
    if "toolwire" not in (server.tool_call_parser, server.reasoning_parser):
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
    if reads_calls:
        try:
            offered_tools(tools)
        except ToolwireError as error:
            raise ValueError(str(error)) from None  # SGLang answers this with status 400.
    if (reads_calls or reads_answer) and not any(map(params.get, ("stop", "stop_token_ids", "stop_regex"))):
        # Detectors see only text, so only the last token's text can show that the model stopped itself.
        params["no_stop_trim"] = True
    if not params.get("ignore_eos"):
        stops = model.stop_ids | model.closer_ids if reads_calls else model.stop_ids
        params["stop_token_ids"] = list(dict.fromkeys([*(params.get("stop_token_ids") or ()), *sorted(stops)]))


def _choose_id(result: str, server: Any, call_item: Any, history_tool_calls_cnt: int) -> str:
    if server.tool_call_parser != "toolwire":
        return result
    format = detect_model(server.tokenizer_manager.tokenizer).format
    return history_id(format, call_item.name, history_tool_calls_cnt + call_item.tool_index)


def _brief_detector(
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
