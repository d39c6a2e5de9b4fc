"""SGLang's first stage. It takes off the reasoning, and passes the rest on untouched unless no tool parser follows."""

from collections.abc import Sequence
from typing import Any

from sglang.srt.parser.reasoning_parser import BaseReasoningFormatDetector, StreamingParseResult

from toolwire.messages.parts import Content, Reasoning
from toolwire.parsing.events import CallStart, Event, Problem
from toolwire.plugins.detection import detect_model
from toolwire.plugins.relay import Relay, report


class ToolwireReasoningDetector(BaseReasoningFormatDetector):  # type: ignore[misc]
    def __init__(
        self,
        stream_reasoning: bool = True,
        force_reasoning: bool = False,
        tokenizer: Any = None,
        **options: Any,
    ) -> None:
        self._model = detect_model(tokenizer)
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
        # Until a hook learns that no tool parser follows, calls and stop tokens are left for one.
        self.passes_on = True
        self._relay: Relay | None = None
        self._undecided: list[str] | None = []  # The text so far, until the answer starts.
        self._unsent = ""

    def detect_and_parse(self, text: str) -> StreamingParseResult:
        self._relay = None
        self._undecided = []
        head = self.parse_streaming_increment(text)
        tail = self.finish()
        return StreamingParseResult(head.normal_text + tail.normal_text, head.reasoning_text + tail.reasoning_text)

    def parse_streaming_increment(self, new_text: str) -> StreamingParseResult:
        if self._undecided is None:
            return StreamingParseResult(new_text)
        self._relay = self._relay or Relay(self._model, None, calls=self.passes_on, prompt=self.prompt)
        self._undecided.append(new_text)
        return self._result(self._relay, self._relay.feed(new_text), last=False)

    def finish(self) -> StreamingParseResult:
        if self._undecided is None or self._relay is None:
            return StreamingParseResult()
        return self._result(self._relay, self._relay.finish(), last=True)

    def _result(self, relay: Relay, events: Sequence[Event], *, last: bool) -> StreamingParseResult:
        reasoning_is_over = relay.parser.answer_offset is not None
        answer = ""
        for event in events:
            match event:
                case Reasoning(text):
                    self._unsent += text
                case Content() | CallStart() if self.passes_on:
                    break  # The second stage reads all from here, later reasoning too.
                case Content(text):
                    answer += text
                case Problem() if not (self.passes_on and reasoning_is_over):
                    report([event])
        if self.passes_on and reasoning_is_over and (answer := relay.answer("".join(self._undecided or ()))):
            self._undecided = None
        if not (self.stream_reasoning or last or reasoning_is_over):
            return StreamingParseResult(answer)
        reasoning = self._unsent
        self._unsent = ""
        return StreamingParseResult(answer, reasoning)
