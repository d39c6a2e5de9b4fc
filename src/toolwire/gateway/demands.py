"""What a request insists on: a call, certain tools, arguments or an answer that fit a schema.

It is checked with or without a grammar, since a grammar may leave out a keyword and an engine may ignore a grammar.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from toolwire.errors import InputError
from toolwire.gateway.failures import Failure
from toolwire.gateway.request import Request
from toolwire.gateway.schemas import SchemaCheck, begins_json
from toolwire.messages.parts import Content
from toolwire.messages.tools import Tool
from toolwire.parsing.events import Arguments, CallEnd, CallStart, Event, Problem

_FENCED = re.compile(r"```(?:json)?\n(.*)```", re.DOTALL)
_IGNORED_GRAMMAR = "Either the engine ignored our grammar, or the schema has a rule that the grammar does not enforce."
_NO_GRAMMAR = "This engine takes no grammar, so nothing held the model to the demand. Another attempt may succeed."


@dataclass(frozen=True, slots=True)
class Demands:
    call: bool
    allowed: frozenset[str] | None  # None lets any name through.
    arguments: Mapping[str, SchemaCheck]
    answer: SchemaCheck | None


def read_demands(request: Request, tools: Mapping[str, Tool]) -> Demands | None:
    choice = request.tool_choice
    forced = choice.mode == "required"
    for name in choice.allowed or ():
        if name not in tools:
            raise InputError(f"tool_choice names {name!r}, which is not among the tools.")
    allowed = frozenset(choice.allowed) if choice.allowed is not None else frozenset(tools) if forced else None
    if choice.mode == "none":
        allowed = frozenset()
    if forced and not allowed:
        raise InputError("tool_choice demands a call, but there is no tool that the model could call.")
    arguments = {}
    for name, tool in tools.items():
        if (forced or tool.strict) and (allowed is None or name in allowed):
            try:
                arguments[name] = SchemaCheck(tool.parameters, f"The schema of the tool {name!r}")
            except InputError as error:
                if tool.strict:
                    raise
                request.notes.append(f"{error} Its calls are not checked.")
    schema = request.response_schema
    if schema is not None and request.continues:
        raise InputError("A response format needs an answer from its start. End the messages with the user's turn.")
    answer = None if schema is None else SchemaCheck(schema, "The response format's schema")
    return Demands(forced, allowed, arguments, answer) if allowed is not None or arguments or answer else None


class Inspector:
    """Checks one choice as it streams. Content is held for as long as it may be prose in place of what was demanded."""

    def __init__(self, demands: Demands, *, constrained: bool) -> None:
        self._demands = demands
        self._cause = _IGNORED_GRAMMAR if constrained else _NO_GRAMMAR
        self._may_stream_answer = constrained and not demands.call
        self._holding = demands.call or demands.answer is not None
        self._content: list[str] = []
        self._name = ""  # Of the latest call.
        self._arguments: list[str] = []
        self._called = False  # A call was made, or was cut while it was being made.

    def screen(self, events: Sequence[Event]) -> list[Event]:
        """A call's last brace comes together with its end, so a call that fails here never reaches a client whole."""
        passed: list[Event] = []
        for event in events:
            match event:
                case Arguments(_, text):
                    self._arguments.append(text)
                case Content(text):
                    self._content.append(text)
                    if self._holding:
                        passed += self._release() if self._answer_begins(text) else []
                        continue
                case CallStart(name=name):
                    self._start_call(name)
                    passed += self._release()
                case CallEnd(status="complete" | "truncated" as status):
                    self._called = True
                    if status == "complete" and (schema := self._demands.arguments.get(self._name)):
                        self._check(schema, "".join(self._arguments), f"The model's call to {self._name!r}")
                case Problem(code="malformed_call") if self._demands.call or self._demands.arguments:
                    raise self._unmet("The model wrote something that cannot be read as a call.")
            passed.append(event)
        return passed

    def finish(self, *, cut: bool) -> list[Event]:
        """What is still held, if it may go out. An output that was cut may end as such, unless it is prose."""
        answer = "".join(self._content).strip()
        if self._called or (cut and not answer):
            return []
        if self._demands.call:
            raise self._unmet("tool_choice demanded a call, but the model made none.")
        if self._demands.answer is None:
            return []
        if cut and begins_json(answer):
            return self._release()
        if self._holding and (fenced := _FENCED.fullmatch(answer)):
            answer = fenced[1].strip()
            self._content = [answer]
        self._check(self._demands.answer, answer, "The model's answer")
        return self._release()

    def _answer_begins(self, text: str) -> bool:
        if not self._may_stream_answer or text.isspace():
            return False
        self._may_stream_answer = False
        return text.lstrip().startswith(("{", "["))

    def _start_call(self, name: str) -> None:
        if self._demands.allowed is not None and name not in self._demands.allowed:
            raise self._unmet(f"The model called {name!r}, which tool_choice does not allow.")
        self._name = name
        self._arguments.clear()

    def _release(self) -> list[Event]:
        holding, self._holding = self._holding, False
        return [Content("".join(self._content))] if holding and self._content else []

    def _check(self, schema: SchemaCheck, text: str, subject: str) -> None:
        if fault := schema.fault(text):
            raise self._unmet(f"{subject} {fault}")

    def _unmet(self, message: str) -> Failure:
        return Failure(502, "unmet_demand", f"{message} {self._cause}")
