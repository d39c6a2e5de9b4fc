"""vLLM's second stage. In a stream it reads the whole turn, reasoning included."""

from collections.abc import Sequence
from typing import Any

from vllm.entrypoints.generate.base.protocol import DeltaMessage, ExtractedToolCallInformation, FunctionCall, ToolCall
from vllm.exceptions import VLLMValidationError
from vllm.parser.utils import count_history_tool_calls
from vllm.tool_parsers import ToolParser

from toolwire.delivery.gate import complete_calls
from toolwire.errors import ToolwireError
from toolwire.messages.parts import Content
from toolwire.plugins.detection import detect_model
from toolwire.plugins.relay import history_id, report
from toolwire.plugins.stopping import STOP_RULE, describe_stop_rule
from toolwire.plugins.vllm.constraints import constrain
from toolwire.plugins.vllm.log import join_engine_log
from toolwire.plugins.vllm.request import (
    allows_parallel_calls,
    answers_in_json,
    callable_tools,
    keep_markers,
    noted_prompt,
    offered_tools,
    simplify_tool_choice,
)
from toolwire.plugins.vllm.stopping import install_stop_rule
from toolwire.plugins.vllm.stream import DeltaStream, relay_for


class ToolwireToolParser(ToolParser):  # type: ignore[misc]
    supports_required_and_named = False  # Forced calls are written in the model's own format too.
    engine_based_streaming = True  # Otherwise vLLM rebuilds the whole text for each token.
    skip_reasoning_parsing = False  # vLLM sets this if there is no reasoning parser.

    def __init__(self, tokenizer: Any, tools: Any = None) -> None:
        super().__init__(tokenizer, tools)
        join_engine_log()
        self._model = detect_model(tokenizer)
        self._stream: DeltaStream | None = None
        install_stop_rule()

    def adjust_request(self, request: Any) -> Any:
        keep_markers(request)
        prompt = noted_prompt(request)
        try:
            simplify_tool_choice(request)
            constrain(self._model, request, offered_tools(request), prompt)
        except ToolwireError as error:
            raise VLLMValidationError(str(error), parameter="tools") from None
        has_last_word = self.skip_reasoning_parsing or prompt is not None
        if has_last_word and not request.stop and not request.stop_token_ids:
            # A whole output comes without ids, so only its last token's text can show that the model stopped itself.
            # After another reasoning parser, vLLM may send that parser's content, with this text still in it.
            request.include_stop_str_in_output = True
        if not request.ignore_eos:
            self._add_stops(request)
        return request

    def _add_stops(self, request: Any) -> None:
        tools = callable_tools(request)
        stops = {*(request.stop_token_ids or ()), *self._model.stop_ids}
        if tools:
            rule = describe_stop_rule(
                self._model.format,
                tools,
                parallel_calls=allows_parallel_calls(request),
                answers_in_json=answers_in_json(request),
                closer_ids=self._model.closer_ids - stops,
            )
            request.vllm_xargs = (request.vllm_xargs or {}) | {STOP_RULE: rule}
            stops |= self._model.closer_ids
        request.stop_token_ids = sorted(stops)

    def extract_tool_calls(self, model_output: str, request: Any) -> ExtractedToolCallInformation:
        tools = offered_tools(request)
        relay = relay_for(self._model, request, whole_calls=True)
        events = [*relay.feed(model_output), *relay.finish()]
        report(events)
        calls = [
            ToolCall(
                id=history_id(self._model.format, call.name, position, call.id),
                function=FunctionCall(name=call.name, arguments=call.arguments),
            )
            for position, call in enumerate(complete_calls(events), count_history_tool_calls(request) if tools else 0)
        ]
        content = "".join(event.text for event in events if isinstance(event, Content))
        if relay.parser.turn.reasoning and not self._model.format.routed:
            # No reasoning parser took this off, and there is no field for it here, so it stays as it was written.
            content = model_output[: relay.parser.answer_offset] + content
        return ExtractedToolCallInformation(tools_called=bool(calls), tool_calls=calls, content=content or None)

    def extract_tool_calls_streaming(
        self,
        previous_text: str,
        current_text: str,
        delta_text: str,
        previous_token_ids: Sequence[int],
        current_token_ids: Sequence[int],
        delta_token_ids: Sequence[int],
        request: Any,
    ) -> DeltaMessage | None:
        if self._stream is None:
            # This is how the first stage hands over reasoning that the prompt opened.
            opener = self._model.reasoning_markers[0]
            prompt = opener if delta_text.startswith(opener) else ""
            self._stream = DeltaStream(self._model, request, prompt)
            delta_text = delta_text.removeprefix(prompt)
        return self._stream.feed(delta_text, delta_token_ids)

    def finish_streaming(self) -> DeltaMessage | None:
        return self._stream.finish() if self._stream else None
