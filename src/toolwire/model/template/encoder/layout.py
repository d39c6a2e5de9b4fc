"""The order in which an encoder's markers and the messages stand, after the system prompt.

Each of the assistant's turns opens with its marker, and then either starts its reasoning or closes it at once. That is
all that tells the model whether to think.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from toolwire import json_text
from toolwire.messages.message import Message, Role
from toolwire.messages.parts import PastCall
from toolwire.model.template import traced
from toolwire.model.template.arguments import arguments_object, is_well_formed
from toolwire.model.template.encoder.pattern import Pattern
from toolwire.model.template.encoder.wording import Wording

GAP = "\n\n"


@dataclass(frozen=True)
class DialogueLayout:
    wording: Wording
    thinks: bool
    keeps_reasoning: bool  # That of turns before the last question too. The oldest layout never does.

    def write(self, messages: Sequence[Message], *, generation_prompt: bool) -> Iterator[str]:
        if self.wording.results:
            return self._with_results_apart(messages, self.wording.results, generation_prompt=generation_prompt)
        return self._with_results_as_user(messages, generation_prompt=generation_prompt)

    def _with_results_as_user(self, messages: Sequence[Message], *, generation_prompt: bool) -> Iterator[str]:
        """From V4 on. Results and questions that stand together are one turn of the user."""
        wording = self.wording
        last_question = _last_index(messages, Role.USER, Role.TOOL, Role.SYSTEM)
        for index, message in enumerate(messages):
            if message.role is Role.ASSISTANT:
                yield wording.assistant
                yield self._answer(message, shows_reasoning=self.keeps_reasoning or index > last_question)
            elif message.role in (Role.USER, Role.TOOL):
                goes_on = index > 0 and messages[index - 1].role in (Role.USER, Role.TOOL)
                yield GAP if goes_on else wording.user
                yield self._result(message) if message.role is Role.TOOL else message.text()
            else:
                yield wording.system if message.role is Role.SYSTEM else wording.reminder
                yield message.text()
        if generation_prompt:
            yield wording.assistant + self._start(shows_reasoning=True)

    def _with_results_apart(
        self, messages: Sequence[Message], wrapper: Pattern, *, generation_prompt: bool
    ) -> Iterator[str]:
        """V3.2. The assistant goes on after results with no marker, and gets a turn after each question."""
        wording = self.wording
        turns = _with_results_grouped(messages)
        last_question = _last_index([turn[0] for turn in turns], Role.USER)
        previous = Role.SYSTEM
        for index, turn in enumerate(turns):
            role = turn[0].role
            opener = GAP if previous is Role.TOOL else wording.assistant
            if role is Role.ASSISTANT:
                yield opener
                yield self._answer(turn[0], shows_reasoning=index > last_question)
            elif role is Role.TOOL:
                yield wrapper.fill(content=traced.concat([self._result(message) for message in turn]))
            else:
                if previous in (Role.USER, Role.TOOL):
                    yield opener + wording.reasoning_close
                yield wording.user
                yield turn[0].text()
            previous = role
        if generation_prompt:
            yield GAP if previous is Role.TOOL else wording.assistant
            yield self._start(shows_reasoning=True)

    def _start(self, *, shows_reasoning: bool) -> str:
        return self.wording.reasoning_open if self.thinks and shows_reasoning else self.wording.reasoning_close

    def _answer(self, message: Message, *, shows_reasoning: bool) -> str:
        wording = self.wording
        reasoning = message.reasoning + wording.reasoning_close if self.thinks and shows_reasoning else ""
        calls = ""
        if message.calls:
            calls = GAP + wording.calls.fill(tool_calls=traced.join("\n", map(self._call, message.calls)))
        answer = wording.answer.fill(reasoning=reasoning, content=message.text(), tool_calls=calls)
        return self._start(shows_reasoning=shows_reasoning) + answer

    def _call(self, call: PastCall) -> str:
        arguments = arguments_object(call) if is_well_formed(call) else {"arguments": call.arguments}
        lines = (self._argument(key, value) for key, value in arguments.items())
        return self.wording.call.fill(name=call.name, arguments=traced.join("\n", lines))

    def _argument(self, key: str, value: object) -> str:
        if isinstance(value, str):
            return self.wording.argument.fill(key=key, is_str="true", value=value)
        return self.wording.argument.fill(key=key, is_str="false", value=as_json(value))

    def _result(self, message: Message) -> str:
        return self.wording.result.fill(content=message.text())


def _with_results_grouped(messages: Sequence[Message]) -> list[list[Message]]:
    turns = []
    for are_results, run in groupby(messages, key=lambda message: message.role is Role.TOOL):
        if are_results:
            turns.append(list(run))
        else:
            turns += ([message] for message in run)
    return turns


def _last_index(messages: Sequence[Message], *roles: Role) -> int:
    return max((index for index, message in enumerate(messages) if message.role in roles), default=-1)


def as_json(value: object) -> str:
    text: str = traced.derive(json_text.dumps, value)
    return text
