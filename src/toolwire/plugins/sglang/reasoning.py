"""SGLang's first stage. It takes off the reasoning, and passes the rest on untouched if a tool parser follows."""

from collections.abc import Sequence
from typing import Any

from sglang.srt.parser.reasoning_parser import BaseReasoningFormatDetector, StreamingParseResult

from toolwire.parsing.events import Content, Event, Problem, Reasoning
from toolwire.plugins.detection import served
from toolwire.plugins.relay import Relay, report


class ToolwireReasoningDetector(BaseReasoningFormatDetector):  # type: ignore[misc]
    def __init__(
        self,
        stream_reasoning: bool = True,
        force_reasoning: bool = False,
        tokenizer: Any = None,
        tool_call_parser_active: bool = False,
        **options: Any,
    ) -> None:
        self._model = served(tokenizer)
        opener, closer = self._model.reasoning_markers
        super().__init__(
            opener,
            closer,
            force_reasoning=force_reasoning,
            stream_reasoning=stream_reasoning,
            reasoning_default="enable_thinking",
            **options,
        )
        # SGLang's guess at what the prompt left open, until a hook puts the prompt itself here.
        self.prompt = opener if self.in_reasoning else ""
        self._passes_on = tool_call_parser_active
        self._relay: Relay | None = None
        self._undecided: list[str] | None = []  # The text so far, until it is known where the answer starts.
        self._unsent = ""

    def detect_and_parse(self, text: str) -> StreamingParseResult:
        self._relay, self._undecided = None, []
        head, tail = self.parse_streaming_increment(text), self.finish()
        return StreamingParseResult(head.normal_text + tail.normal_text, head.reasoning_text + tail.reasoning_text)

    def parse_streaming_increment(self, new_text: str) -> StreamingParseResult:
        if self._undecided is None:
            return StreamingParseResult(new_text)
        self._relay = self._relay or Relay(self._model, None, calls=self._passes_on, prompt=self.prompt)
        self._undecided.append(new_text)
        return self._result(self._relay, self._relay.feed(new_text), last=False)

    def finish(self) -> StreamingParseResult:
        if self._undecided is None or self._relay is None:
            return StreamingParseResult()
        return self._result(self._relay, self._relay.finish(), last=True)

    def _result(self, relay: Relay, events: Sequence[Event], *, last: bool) -> StreamingParseResult:
        answer_offset = relay.parser.answer_offset
        answer = ""
        for event in events:
            match event:
                case Reasoning(text):
                    self._unsent += text
                case Content(text) if not self._passes_on:
                    answer += text
                case Problem() if not self._passes_on or answer_offset is None:
                    report([event])
        if self._passes_on and answer_offset is not None and self._undecided is not None:
            answer, self._undecided = "".join(self._undecided)[answer_offset:], None
        if not (self.stream_reasoning or last or answer_offset is not None):
            return StreamingParseResult(answer)
        reasoning, self._unsent = self._unsent, ""
        return StreamingParseResult(answer, reasoning)
