"""vLLM's first stage, the only one that sees the prompt. In the engine's core it also says when a grammar starts."""

from collections.abc import Iterable, Sequence
from typing import Any

from vllm.entrypoints.generate.base.protocol import DeltaMessage
from vllm.reasoning import ReasoningParser

from toolwire.format.markers import stripped
from toolwire.messages.parts import Reasoning
from toolwire.parsing.embedded import EmbeddedParser
from toolwire.parsing.tokens import Decoder, decode
from toolwire.plugins.detection import PluginModel, detect_model
from toolwire.plugins.relay import Relay
from toolwire.plugins.vllm.constraints import constrain
from toolwire.plugins.vllm.log import join_engine_log
from toolwire.plugins.vllm.request import callable_tools, keep_markers, note_prompt
from toolwire.plugins.vllm.stream import DeltaStream

_CLOSER_TOKENS = 16  # More than any closer of reasoning takes.


class ToolwireReasoningParser(ReasoningParser):  # type: ignore[misc]
    """In a stream this stage gets no tools, and a call may stand inside reasoning. So it hands over at once, with what
    the prompt left open put in front, and parses only if vLLM shows that no tool parser follows by calling it again.
    """

    engine_based_streaming = True
    opens_reasoning_in_content = True  # With no tool parser, vLLM then sends the whole stream here.

    def __init__(self, tokenizer: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(tokenizer, *args, **kwargs)
        join_engine_log()
        self._model = detect_model(tokenizer)
        self._prompt = ""
        self._first_delta: tuple[str, Sequence[int]] | None = None
        self._handed_over = False
        self._alone: DeltaStream | None = None
        self._counter: _ReasoningCounter | None = None

    @property
    def reasoning_start_str(self) -> str | None:
        return self._model.reasoning_markers[0] or None

    @property
    def reasoning_end_str(self) -> str | None:
        return self._model.reasoning_markers[1] or None

    def adjust_request(self, request: Any) -> Any:
        keep_markers(request)
        note_prompt(request, self._prompt)
        if not request.tools or request.tool_choice == "none":  # Otherwise the grammar is the tool parser's to make.
            constrain(self._model, request, {}, self._prompt)
        return request

    def set_prompt_token_ids(self, prompt_token_ids: Sequence[int]) -> None:
        self._prompt = self._model.prompt_tail(prompt_token_ids)

    def is_reasoning_end(self, input_ids: Sequence[int]) -> bool:
        """True unless reasoning is open. A grammar that waited for a model that need not think might never start."""
        return not self._model.opens_reasoning(self._model.prompt_tail(input_ids))

    def is_reasoning_end_streaming(self, input_ids: Sequence[int], delta_ids: Iterable[int]) -> bool:
        new = len(list(delta_ids))
        tail = [input_ids[at] for at in range(max(0, len(input_ids) - new - _CLOSER_TOKENS), len(input_ids))]
        before = decode(self.model_tokenizer, tail[: len(tail) - new])
        now = decode(self.model_tokenizer, tail)
        closers = stripped(self._model.format.reasoning.close)
        return any(now.count(closer) > before.count(closer) for closer in closers)

    def count_reasoning_tokens(self, token_ids: Sequence[int]) -> int:
        self._counter = self._counter or _ReasoningCounter(self._model, self._prompt)
        return self._counter.count(token_ids)

    def extract_reasoning(self, model_output: str, request: Any) -> tuple[str | None, str | None]:
        tools = callable_tools(request)
        relay = Relay(self._model, tools, calls=bool(tools), prompt=self._prompt)
        relay.feed(model_output)
        relay.finish()
        return relay.parser.turn.reasoning or None, relay.answer(model_output) or None

    def extract_reasoning_streaming(
        self,
        previous_text: str,
        current_text: str,
        delta_text: str,
        previous_token_ids: Sequence[int],
        current_token_ids: Sequence[int],
        delta_token_ids: Sequence[int],
    ) -> DeltaMessage | None:
        if self._first_delta is None:
            self._first_delta = delta_text, delta_token_ids
            return None
        if self._alone is None:
            self._alone = DeltaStream(self._model, prompt=self._prompt)
            delta_text = self._first_delta[0] + delta_text
        return self._alone.feed(delta_text, delta_token_ids)

    def has_engine_confirmed_reasoning_end(self) -> bool:
        return True

    def extract_content_ids(self, input_ids: list[int]) -> list[int]:
        """vLLM calls this only as it moves on to a tool parser."""
        self._handed_over = True
        return input_ids

    def finish_streaming(self) -> DeltaMessage | None:
        text, ids = self._first_delta or ("", ())
        if self._handed_over:
            opener = self._model.reasoning_markers[0] if self._model.opens_reasoning(self._prompt) else ""
            return DeltaMessage(content=opener + text)
        if self._alone is None:
            return DeltaStream(self._model, prompt=self._prompt).finish(text, ids)
        return self._alone.finish()


class _ReasoningCounter:
    """vLLM asks again with all the ids so far, so only the new ones are read."""

    def __init__(self, model: PluginModel, prompt: str) -> None:
        self._parser = EmbeddedParser(model.prose, prompt=prompt)
        self._decoder = Decoder(model.tokenizer)
        self._read = 0
        self._count = 0

    def count(self, ids: Sequence[int]) -> int:
        while self._read < len(ids) and self._parser.answer_offset is None:
            events = self._parser.feed(self._decoder.step(ids[self._read]))
            self._read += 1
            if any(isinstance(event, Reasoning) for event in events):
                self._count = self._read
        return self._count
