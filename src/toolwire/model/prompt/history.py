"""Fits a conversation to one template's habits. A conversation that needs no fitting passes through unchanged."""

import hashlib
import re
import secrets
from collections.abc import Callable
from dataclasses import replace

from toolwire.format.ids import native_id
from toolwire.format.markers import holes
from toolwire.format.spec import Format
from toolwire.format.writer import write_turn
from toolwire.messages.parts import ToolCall
from toolwire.model.data import Data, dumps
from toolwire.model.prompt.conversation import Call, Message
from toolwire.model.prompt.teaching import AFTER_RESULTS, describe_result
from toolwire.model.template.habits import Empty, Habits

FILLER = "…"  # Stands in for a turn where a template insists that roles alternate.
_SYSTEM_ROLES = ("system", "developer")
_PIN = "pin" + secrets.token_hex(12)
_PINNED = re.compile(f"{_PIN}([0-9]+){_PIN}")
_MAX_CALL_HEAD = 400


def _joined(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text)


def _merged(messages: list[Message], joins: Callable[[Message, Message], bool]) -> list[Message]:
    """Each run of messages that `joins` its neighbours becomes one."""
    runs: list[list[Message]] = []
    for message in messages:
        if runs and joins(runs[-1][-1], message):
            runs[-1].append(message)
        else:
            runs.append([message])
    for first, *rest in runs:
        if rest:
            first.text = _joined(first.text, *(message.text for message in rest))
            first.reasoning = _joined(first.reasoning, *(message.reasoning for message in rest))
            first.calls = rest[-1].calls
    return [run[0] for run in runs]


def _repeats(last: Message, message: Message) -> bool:
    return last.role == message.role and message.role in ("user", "assistant") and not last.calls


def _object(call: Call) -> Data:
    return {"invalid_arguments": call.text} if call.arguments is None else call.arguments


def _text(call: Call) -> str:
    spelled = call.text if call.arguments is not None else None
    return spelled or dumps(_object(call))


class History:
    """One conversation on its way into a template. Without a format, as in probing, nothing is written by us."""

    def __init__(self, habits: Habits, format: Format | None, notes: list[str]) -> None:
        self._habits, self._format, self._notes = habits, format, notes
        self._remarks: dict[str, tuple[str, str]] = {}

    def fit(self, messages: list[Message], instructions: str = "") -> list[Data]:
        """`instructions` join the system prompt. The messages are changed in place."""
        habits = self._habits
        if self._format and habits.renders_calls and not habits.takes_parallel:
            messages = self._one_call_a_turn(messages)
        self._give_ids(messages)
        if self._format:
            self._write_turns(messages, self._format)
        messages = self._place_system(messages, instructions)
        if not habits.takes_results:
            messages = self._results_as_user(messages)
        messages = self._alternate(messages)
        for message in messages:
            kept = habits.keeps_remark_with_reasoning if message.reasoning else habits.keeps_remark
            if self._format and message.calls and message.text and not kept:
                self._pin_remark(message, self._format)
        blocks = "blocks" in habits.reasoning_places and any(message.reasoning for message in messages)
        return [self._spelled(message, blocks) for message in messages]

    def finish(self, prompt: str) -> str:
        """Puts each remark that the template would have dropped before its call, as the model wrote it."""
        pieces = _PINNED.split(prompt) if self._remarks else [prompt]
        for position in range(1, len(pieces), 2):
            number, pieces[position], before = pieces[position], "", pieces[position - 1]
            remark, head = self._remarks.pop(number, ("", ""))
            for length in range(len(head), 0, -1):
                if (at := before.rfind(head[:length], -_MAX_CALL_HEAD)) >= 0:
                    pieces[position - 1] = before[:at] + remark + before[at:]
                    break
        return "".join(pieces)

    def _one_call_a_turn(self, messages: list[Message]) -> list[Message]:
        fitted = []
        for message in messages:
            if not message.calls and not message.answers:
                fitted.append(message)
            for position, call in enumerate(message.calls):
                fitted.append(Message("assistant", calls=[call]) if position else replace(message, calls=[call]))
                fitted += [call.result] if call.result else []
        return fitted

    def _give_ids(self, messages: list[Message]) -> None:
        format, count, seen = self._format, 0, set[str]()
        by_turn = format and self._habits.counts_calls_by_turn(format)
        for message in messages:
            for position, call in enumerate(message.calls):
                if format and "name" in holes(format.call_id):
                    call.id = native_id(format, call.name, position if by_turn else count)
                elif not call.id or call.id in seen or (self._habits.needs_short_ids and not _is_short(call.id)):
                    # It depends on nothing later in the conversation, so the prefix cache survives.
                    call.id = hashlib.sha256(f"{count} {call.id!a}".encode()).hexdigest()[:9]
                seen.add(call.id)
                count += 1

    def _write_turns(self, messages: list[Message], format: Format) -> None:
        """Whatever the template has no field for goes into the content, in the model's own format."""
        habits = self._habits
        asked = max((number for number, message in enumerate(messages) if message.role == "user"), default=0)
        called = False
        for number, message in enumerate(messages):
            if message.role != "assistant":
                continue
            for call in message.calls:
                if call.arguments is None and not habits.takes_broken:
                    self._notes.append(f"The arguments of a past call to {call.name[:80]!r} are not a JSON object.")
            reasoning = ""
            if message.reasoning and not habits.reasoning_places:
                if not habits.takes_inline_reasoning(format):
                    self._notes.append("This chat template has no place for past reasoning, so it is left out.")
                elif number > asked:  # Like the templates, keep only what was thought since the last question.
                    reasoning = message.reasoning
            forgotten = called and message.text and habits.forgets_later_rounds(format)
            called = called or bool(message.calls)
            if message.calls and (forgotten or not habits.renders_calls):
                calls = [ToolCall(call.id, call.name, _text(call)) for call in message.calls]
                message.text, message.calls = write_turn(format, message.text, reasoning, calls), []
            elif reasoning:
                message.text = write_turn(format, message.text, reasoning, [])

    def _pin_remark(self, message: Message, format: Format) -> None:
        """The call's name carries a pin through the template, which tells `finish` where the call is."""
        first, number = message.calls[0], str(len(self._remarks))
        calls = [ToolCall(first.id, _PIN, "{}")]
        alone, whole = (write_turn(format, text, "", calls).partition(_PIN)[0] for text in ("", message.text))
        head = next(alone[start:] for start in range(len(alone) + 1) if whole.endswith(alone[start:]))
        self._remarks[number] = whole.removesuffix(head), head
        message.text, message.blank, first.name = "", False, f"{_PIN}{number}{_PIN}{first.name}"

    def _place_system(self, messages: list[Message], instructions: str) -> list[Message]:
        habits = self._habits
        count = next((n for n, message in enumerate(messages) if message.role not in _SYSTEM_ROLES), len(messages))
        leading, rest = messages[:count], list[Message]()
        for message in messages[count:]:
            if message.role not in _SYSTEM_ROLES or message.role in habits.late_roles:
                rest.append(message)
            elif "system" in habits.late_roles:
                rest.append(replace(message, role="system"))
            elif rest[-1].role == "tool":
                # As a user's turn it would make templates drop the reasoning before it, and the cached prefix with it.
                rest.append(Message("tool", message.text))
            else:
                rest.append(Message("user", message.text))
        rest = _merged(rest, lambda _, message: message.role == "tool" and not message.answers)
        if not leading and not instructions:
            return rest
        for position, message in enumerate(leading):
            if message.role not in (habits.late_roles if position else habits.first_roles):
                message.role = "system"
        takes_system = habits.takes_system_before_result if rest and rest[-1].role == "tool" else habits.takes_system
        if instructions or not takes_system or (count > 1 and not habits.takes_many_systems):
            text = _joined(*(message.text for message in leading), instructions)
            leading = [replace(leading[0], text=text) if leading else Message("system", text)]
        if takes_system:
            return leading + rest
        if rest and rest[0].role == "user":
            rest[0].text = _joined(leading[0].text, rest[0].text)
            return rest
        return [Message("user", leading[0].text), *rest]

    def _results_as_user(self, messages: list[Message]) -> list[Message]:
        fitted, results = [], []
        for message, following in zip(messages, [*messages[1:], None], strict=True):
            if message.role != "tool":
                fitted.append(message)
                continue
            results.append(describe_result(message.text))
            if following is None or following.role != "tool":
                fitted.append(Message("user", _joined("\n".join(results), AFTER_RESULTS)))
                results = []
        return fitted

    def _alternate(self, messages: list[Message]) -> list[Message]:
        habits, fitted = self._habits, list[Message]()
        last = Message("assistant")  # The latest message that is not the system's. A user is due first.
        for message in messages if habits.takes_repeats else _merged(messages, _repeats):
            role = message.role
            if role == "assistant" and not (message.text or message.calls or habits.takes_empty_answer):
                message.text = FILLER
            after_result = role == "user" and last.role == "tool" and not habits.takes_user_after_result
            if after_result or (_repeats(last, message) and not habits.takes_repeats):
                fitted.append(Message("assistant" if role == "user" else "user", FILLER))
            fitted.append(message)
            last = last if role in _SYSTEM_ROLES else message
        return fitted

    def _spelled(self, message: Message, blocks: bool) -> Data:
        habits = self._habits
        data = habits.says(message.role, message.text)
        if message.calls:
            calls = [
                {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": self._arguments(call)}}
                for call in message.calls
            ]
            empty = Empty.BLANK if message.blank and Empty.BLANK in habits.empties else habits.empties[0]
            data = habits.call_turn(calls, empty) | (data if message.text else {})
        if message.role == "assistant" and (message.reasoning or blocks):
            data = habits.with_reasoning(data, message.reasoning, message.text, habits.reasoning_places)
        if message.answers:
            data["tool_call_id"] = message.answers.id
            if habits.names_results:
                data["name"] = message.answers.name
        return message.extra | data

    def _arguments(self, call: Call) -> Data | str:
        habits = self._habits
        if call.text and (habits.takes_broken if call.arguments is None else habits.takes_text):
            return call.text
        return _object(call) if habits.takes_objects else _text(call)


def _is_short(id: str) -> bool:
    return len(id) == 9 and id.isascii() and id.isalnum()
