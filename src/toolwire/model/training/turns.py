"""The text that a model would have sampled for one of the assistant's messages, up to its stop token.

A template prints a turn as history, which need not be how it was sampled: the reasoning may be gone, and the prompt may
have opened or closed it. So there are several candidates, from the template's own text to our writer's. The first from
which the parser reads the message back is taken.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from toolwire import json_text
from toolwire.errors import InputError
from toolwire.format.markers import fill, is_present, stripped
from toolwire.format.state import PromptState, state_after
from toolwire.messages.message import Message, Role
from toolwire.messages.parts import PastCall, ToolCall
from toolwire.model.detect.probes import Probe, ProbeCall
from toolwire.model.detect.splitting import end_of_shared_start
from toolwire.model.prompt.calls import write_traced
from toolwire.model.prompt.conversation import arrange
from toolwire.model.prompt.prompt import SURROGATE, Prompt
from toolwire.model.template import traced
from toolwire.model.template.arguments import arguments_text, is_well_formed
from toolwire.model.template.renderer import Rejected
from toolwire.model.template.sentinels import RESULT, SECOND_QUESTION
from toolwire.model.template.traced import ZERO_WIDTH_SPACE
from toolwire.model.training.encoder import ConversationEncoder
from toolwire.model.training.ends import end_of_earlier_input, find_end
from toolwire.model.training.reading import opens_reasoning
from toolwire.parsing.parser import parse

_LONGEST_OPENER = 2000  # Characters from the last message to where the model begins.


class Unsampleable(InputError):
    """The model could not have written this message. The text is the rest of a sentence about it."""


class _Printed(NamedTuple):
    """A turn as one render has it."""

    body: str
    stop: str  # Empty if no stop marker follows.
    follows_prompt: bool  # All that precedes it is the turn's real prompt.


class SampledTurn:
    def __init__(self, encoder: ConversationEncoder, messages: Sequence[Message], index: int, prompt: Prompt) -> None:
        """`prompt` is that of the messages before `index`."""
        self._encoder = encoder
        self._format = encoder.format
        self._messages = messages
        self._index = index
        self._prompt = prompt
        self._state = state_after(encoder.format, prompt.text)
        (self._message,) = arrange(messages[index : index + 1], encoder.capabilities, encoder.guard, [], first=index)
        can_reason = encoder.capabilities.thinking.thinks and is_present(encoder.format.reasoning.open)
        self._reasoning = self._message.reasoning if can_reason else ""
        self.loses_reasoning = bool(self._message.reasoning) and not can_reason

    def after_prompt(self) -> Prompt:
        """The prompt with the turn after it. Raises `Unsampleable`."""
        if not all(map(is_well_formed, self._message.calls)):
            raise Unsampleable("has a call whose arguments are not a JSON object.")
        texts = [self._message.text(), self._reasoning, *map(arguments_text, self._message.calls)]
        if any(map(SURROGATE.search, texts)):
            raise Unsampleable("holds a lone surrogate, which is not text.")
        if opens_reasoning(self._message.text(), self._format):
            raise Unsampleable("has content that opens reasoning, and is cut off or has reasoning of its own too.")
        if self._reasoning and self._is_thinking_off():
            raise Unsampleable("has reasoning, but its prompt switches that off. Turn thinking on, or drop it.")
        for text in self._candidates():
            whole = Prompt(traced.concat([self._prompt.traced, text]), self._encoder.guard, [], earlier=self._prompt)
            if self._reads_back(whole.text[len(self._prompt.text) :]):
                return whole
        raise Unsampleable(
            f"cannot be written so that the format {self._format.name} reads it back. "
            "Its text or a call's value may hold one of that format's own markers. Calls belong in tool_calls."
        )

    def _is_thinking_off(self) -> bool:
        controls = self._encoder.capabilities.thinking
        is_switched_off = self._encoder.options.thinking is False and bool(controls.off or controls.off_word)
        return is_switched_off or self._state in (PromptState.AFTER_REASONING, PromptState.CONTENT)

    def _candidates(self) -> Iterator[str]:
        for printed in self._renders():
            if printed.follows_prompt:
                yield printed.body + self._stop
        for printed in self._renders():
            yield self._opening() + self._answer_in(printed) + self._stop
        yield self._written() + self._stop

    def _renders(self) -> Iterator[_Printed]:
        """History comes first if the conversation goes on, since the next turn can then join the same sample."""
        if self._index + 1 < len(self._messages) and self._in_history and self._in_history.stop:
            yield self._in_history
        if self._as_last:
            yield self._as_last

    @cached_property
    def _stop(self) -> str:
        """Some templates print no end after a last turn, and the model stops at the next message's opener."""
        if self._message.calls and self._in_history and self._in_history.stop:  # No conversation ends with a call.
            return self._in_history.stop
        if stop := next((printed.stop for printed in self._renders() if printed.stop), ""):
            return stop
        if self._in_history and self._in_history.stop:
            return self._in_history.stop
        if self._message.calls and self._in_history:  # The results follow in the same turn, so its closer ends it.
            return ""
        if not self._encoder.stop_markers:
            raise Unsampleable("has no end, since the model's files name no token that ends a turn.")
        return self._encoder.stop_markers[0]

    # The turn in the template's own renders.

    @cached_property
    def _as_last(self) -> _Printed | None:
        try:
            return self._cut_out(self._encoder.transcript(self._messages[: self._index + 1]))
        except Rejected:
            return None

    @cached_property
    def _in_history(self) -> _Printed | None:
        later = range(self._index + 1, len(self._messages))
        end = next((at for at in later if self._messages[at].role is Role.ASSISTANT), len(self._messages))
        messages = list(self._messages[:end])
        if end == self._index + 1:
            messages += [Message.of(Role.TOOL, RESULT) for _ in self._message.calls] or [SECOND_QUESTION]
        try:
            return self._cut_out(self._encoder.prompt(messages))
        except Rejected:
            return None

    def _cut_out(self, render: Prompt) -> _Printed:
        text = render.traced
        follows_prompt = render.exact_text.startswith(self._prompt.exact_text)
        start = len(self._prompt.exact_text) if follows_prompt else self._start_in(text)
        rest = text[start:]
        end = find_end(rest, self._index, self._encoder.stop_markers)
        return _Printed(rest[: end.offset] if end else rest, end.marker if end else "", follows_prompt)

    def _start_in(self, text: str) -> int:
        """Where it parts from the prompt, counted from the last input before the turn."""
        opener = self._prompt.exact_text[end_of_earlier_input(self._prompt.traced, self._index) :]
        start = end_of_earlier_input(text, self._index)
        return start + end_of_shared_start(str.__str__(text)[start : start + _LONGEST_OPENER], opener)

    def _answer_in(self, printed: _Printed) -> str:
        """Without the reasoning, or the markers that stand in its place."""
        own = traced.own_text(printed.body)
        for closer in stripped(self._format.reasoning.close):
            if closer in own and not self._format.routed:
                return printed.body[own.index(closer) + len(closer) :].lstrip()
        return printed.body.lstrip() if self._opening() else printed.body

    # The turn in our own writing.

    def _opening(self) -> str:
        """From the prompt's end to the answer's start."""
        opener, closer = fill(self._format.reasoning.open), fill(self._format.reasoning.close)
        if self._state is PromptState.REASONING:
            return self._reasoning + closer
        return opener + self._reasoning + closer if self._reasoning else ""

    def _written(self) -> str:
        text = write_traced(self._format, self._message.text(), self._reasoning, self._message.calls)
        if self._state is PromptState.CONTENT:
            return text.removeprefix(fill(self._format.content.open))
        if self._state is PromptState.REASONING:
            return text.removeprefix(fill(self._format.reasoning.open)) if self._reasoning else self._opening() + text
        return text

    # The proof.

    def _reads_back(self, text: str) -> bool:
        if self._repeats_prompts_marker(text):
            return False
        wanted = (_bare(self._reasoning), _bare(self._message.text()), list(map(_comparable, self._message.calls)))
        for tools in self._tool_sets():
            turn = parse(text, self._format, tools, prompt=self._prompt.text, repair=False, max_trailing_prose=None)
            read = (_bare(turn.reasoning), _bare(turn.content), list(map(_comparable, turn.tool_calls)))
            if read == wanted and not any(problem.code == "dropped_text" for problem in turn.problems):
                return True
        return False

    def _repeats_prompts_marker(self, text: str) -> bool:
        """The parser forgives that, but no model should learn it."""
        reasoning = self._format.reasoning
        if self._state is PromptState.REASONING:
            return text.lstrip().startswith(stripped(reasoning.open))
        is_closed = self._state is PromptState.AFTER_REASONING
        return is_closed and text.lstrip().startswith(stripped(reasoning.open + reasoning.close))

    def _tool_sets(self) -> Iterator[Any]:
        """Raw values are read by their schema. Where the tools do not give the calls' own types, the calls do."""
        yield self._encoder.tools
        calls = [
            ProbeCall("", traced.exact(call.name), json_text.load_object(traced.exact(arguments_text(call))))
            for call in self._message.calls
        ]
        yield Probe(tuple(calls)).tools


def _bare(text: str) -> str:
    """Templates trim a text, and a quoted token is read with its zero-width space."""
    return str.__str__(text).replace(ZERO_WIDTH_SPACE, "").strip()


def _comparable(call: PastCall | ToolCall) -> tuple[str, str]:
    """As JSON, so that true is not 1."""
    text = call.arguments if isinstance(call, ToolCall) else traced.exact(arguments_text(call))
    return _bare(call.name), _bare(json_text.dumps(json_text.load_object(text), sort_keys=True))
