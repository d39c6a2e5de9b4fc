"""SGLang's second stage: content and calls."""

from collections.abc import Sequence
from typing import Any, NoReturn

from sglang.srt.function_call.base_format_detector import BaseFormatDetector
from sglang.srt.function_call.core_types import StreamingParseResult, ToolCallItem
from xgrammar import StructuralTag

from toolwire.delivery.gate import complete_calls
from toolwire.errors import InputError
from toolwire.messages.parts import Content, Reasoning
from toolwire.messages.tools import Tool, read_tools
from toolwire.parsing.events import Arguments, CallEnd, CallStart, Event, Problem
from toolwire.plugins.detection import PluginModel, detect_model
from toolwire.plugins.grammars import call_grammar, choice_of
from toolwire.plugins.relay import GatedRelay, report


def offered_tools(tools: Any) -> dict[str, Tool] | None:
    return read_tools(tool.model_dump() for tool in tools or ())


def structural_tag(
    model: PluginModel, tools: Any, tool_choice: Any, parallel_tool_calls: bool | None, prompt: str
) -> StructuralTag:
    grammar = call_grammar(
        model, offered_tools(tools) or {}, choice_of(tool_choice, parallel_tool_calls), prompt=prompt
    )
    return StructuralTag.model_validate_json(grammar)


class ToolwireDetector(BaseFormatDetector):  # type: ignore[misc]
    def __init__(self, tokenizer: Any = None) -> None:
        super().__init__()
        self._model = detect_model(tokenizer)
        self._relay: GatedRelay | None = None
        self._in_reasoning = False
        self.parallel_calls = True  # Until a hook puts the request's choice here.
        # While a streamed call is listed here, SGLang does not give `tool_calls` as the finish reason.
        self.incomplete_tool_call_indices: set[int] = set()

    def has_tool_call(self, text: str) -> bool:
        """Only the parser can tell, and prose has markers to take off too."""
        return True

    def detect_and_parse(self, text: str, tools: Any) -> StreamingParseResult:
        relay = GatedRelay(self._model, offered_tools(tools), parallel_calls=self.parallel_calls, whole_calls=True)
        events = [*relay.feed(text), *relay.finish()]
        segments = self._segments(events, last=True)
        calls = [
            ToolCallItem(tool_index=index, name=call.name, parameters=call.arguments)
            for index, call in enumerate(complete_calls(events))
        ]
        return StreamingParseResult(normal_text=_joined(segments).normal_text, calls=calls)

    def parse_streaming_segments(self, new_text: str, tools: Any) -> list[StreamingParseResult]:
        self._relay = self._relay or GatedRelay(self._model, offered_tools(tools), parallel_calls=self.parallel_calls)
        return self._segments(self._relay.feed(new_text))

    def finish_streaming_segments(self, tools: Any) -> list[StreamingParseResult]:
        return self._segments(self._relay.finish(), last=True) if self._relay else []

    def parse_streaming_increment(self, new_text: str, tools: Any) -> StreamingParseResult:
        return _joined(self.parse_streaming_segments(new_text, tools))

    def finish(self, tools: Any) -> StreamingParseResult:
        return _joined(self.finish_streaming_segments(tools))

    def get_structural_tag(
        self,
        tools: Any = None,
        tool_choice: Any = "auto",
        thinking_mode: bool = False,
        parallel_tool_calls: bool = True,
    ) -> StructuralTag:
        prompt = self._model.reasoning_markers[0] if thinking_mode else ""
        return structural_tag(self._model, tools, tool_choice, parallel_tool_calls, prompt)

    def structure_info(self) -> NoReturn:
        raise InputError("toolwire writes no legacy structural tags. Use SGLang's xgrammar backend.")

    def _segments(self, events: Sequence[Event], *, last: bool = False) -> list[StreamingParseResult]:
        """SGLang sends each segment's text and then its calls, so text after a call starts a new one."""
        segments: list[tuple[str, list[ToolCallItem]]] = []
        for event in events:
            match event:
                case Content(text) | Reasoning(text):
                    segments.append((self._switch(reasoning=isinstance(event, Reasoning)) + text, []))
                case CallStart(index, _, name):
                    self.incomplete_tool_call_indices.add(index)
                    item = ToolCallItem(tool_index=index, name=name, parameters="")
                    segments.append((self._switch(reasoning=False), [item]))
                case Arguments(index, text):
                    segments.append(("", [ToolCallItem(tool_index=index, parameters=text)]))
                case CallEnd(index, "complete"):
                    self.incomplete_tool_call_indices.discard(index)
                case Problem():
                    report([event])
        if last and self._in_reasoning:
            segments.append((self._switch(reasoning=False), []))
        return [StreamingParseResult(normal_text=text, calls=calls) for text, calls in segments]

    def _switch(self, *, reasoning: bool) -> str:
        """This stage has no field for reasoning. What reaches it stays in the content, between its markers."""
        if reasoning == self._in_reasoning:
            return ""
        self._in_reasoning = reasoning
        opener, closer = self._model.reasoning_markers
        return opener if reasoning else closer


def _joined(segments: list[StreamingParseResult]) -> StreamingParseResult:
    return StreamingParseResult(
        normal_text="".join(segment.normal_text for segment in segments),
        calls=[call for segment in segments for call in segment.calls],
    )
