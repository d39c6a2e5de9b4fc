"""What a request insists on: a call, certain tools, arguments or an answer that fit a schema.

It is checked with or without a grammar, since a grammar may leave out a keyword and an engine may ignore a grammar.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from toolwire.delivery.problems import CODES
from toolwire.errors import InputError
from toolwire.generation.errors import UnmetConstraint
from toolwire.generation.request import GenerationRequest
from toolwire.generation.schemas import SchemaCheck, begins_json
from toolwire.messages.choice import NO_TOOL_TO_CALL, Mode
from toolwire.messages.message import Note
from toolwire.messages.parts import Content
from toolwire.parsing.events import Arguments, CallEnd, CallStart, Event, FailedCall, Problem

_FENCED = re.compile(r"```(?:json)?\n(.*)```", re.DOTALL)
_IGNORED_GRAMMAR = "Either the engine ignored our grammar, or the schema has a rule that the grammar does not enforce."
_UNREADABLE = "The model wrote something that cannot be read as a call."
_NO_GRAMMAR = "This engine takes no grammar, so nothing held the model to the demand. Another attempt may succeed."


@dataclass(frozen=True, slots=True)
class Constraints:
    requires_call: bool
    is_named: bool  # The choice names just one tool.
    allowed_names: frozenset[str] | None  # None lets any name through, even one that was not declared.
    argument_checks: Mapping[str, SchemaCheck]  # By the tool's name.
    answer_check: SchemaCheck | None
    lenient_answer: bool  # One that fails its check is only reported.


def read_constraints(request: GenerationRequest, notes: list[Note]) -> Constraints | None:
    """None if any turn will do."""
    requires_call = request.tool_choice.mode is Mode.REQUIRED
    allowed_names = _allowed_names(request)
    if requires_call and not allowed_names:
        raise InputError(NO_TOOL_TO_CALL)
    argument_checks = _argument_checks(request, notes)
    schema = request.response_schema
    answer_check = None if schema is None else SchemaCheck(schema, "The response format's schema")
    if allowed_names is None and not argument_checks and answer_check is None:
        return None
    is_named = len(request.tool_choice.names or ()) == 1
    return Constraints(requires_call, is_named, allowed_names, argument_checks, answer_check, request.lenient_response)


def _allowed_names(request: GenerationRequest) -> frozenset[str] | None:
    choice = request.tool_choice
    if choice.mode is Mode.NONE:
        return frozenset()
    if choice.mode is Mode.AUTO and choice.names is None:
        return None
    return frozenset(tool.name for tool in choice.allowed(request.tools))


def _argument_checks(request: GenerationRequest, notes: list[Note]) -> dict[str, SchemaCheck]:
    """For each strict tool, and for every tool once a call is required."""
    choice = request.tool_choice
    if choice.mode is Mode.NONE:
        return {}
    checks = {}
    for tool in choice.allowed(request.tools):
        if not tool.strict and choice.mode is not Mode.REQUIRED:
            continue
        try:
            checks[tool.name] = SchemaCheck(tool.parameters, f"The schema of the tool {tool.name!r}")
        except InputError as error:
            if tool.strict:
                raise
            notes.append(f"{error} Its calls are not checked.")
    return checks


class ConstraintChecker:
    """Checks one turn as it streams, and raises `UnmetConstraint` at the first miss.

    Content is held for as long as it may be prose in place of a call or an answer. A call's last brace comes together
    with its end, so a call that fails here never reaches a client whole.
    """

    def __init__(self, constraints: Constraints, *, has_grammar: bool) -> None:
        self._constraints = constraints
        self._cause = _IGNORED_GRAMMAR if has_grammar else _NO_GRAMMAR
        self._holding = constraints.requires_call or constraints.answer_check is not None
        # Under a grammar, an answer that opens as JSON is trusted to go on so, and streams.
        self._awaiting_bracket = has_grammar and not constraints.requires_call
        self._content: list[str] = []
        self._name = ""  # Of the latest call.
        self._arguments: list[str] = []
        self._called = False  # A call was made, or was cut while it was being made.
        self.problems: list[Problem] = []

    def filter(self, events: Sequence[Event]) -> list[Event]:
        """The events that may go out now."""
        passed: list[Event] = []
        for event in events:
            match event:
                case Arguments():
                    self._arguments.append(event.text)
                case Content():
                    passed += self._filter_content(event)
                    continue
                case CallStart():
                    self._start_call(event.name)
                    passed += self._release()
                case CallEnd():
                    self._end_call(event)
                case FailedCall():
                    self._fail_call(event.name)
                    passed += self._release()
                case Problem(code="truncated_call"):  # A call that was cut while it was held has no other event.
                    self._called = self._called or self._constraints.requires_call
                case Problem(code="malformed_call"):
                    self._check_malformed_call()
            passed.append(event)
        return passed

    def finish(self, *, cut: bool) -> list[Event]:
        """What is still held, if it may go out. An output that was cut may end as such, unless it is prose."""
        answer = "".join(self._content).strip()
        if self._called or (cut and not answer):
            return []
        if self._constraints.requires_call:
            raise self._unmet("tool_choice demanded a call, but the model made none.")
        if self._constraints.answer_check is None:
            return []
        if cut and begins_json(answer):
            return self._release()
        if self._holding and (fenced := _FENCED.fullmatch(answer)):
            answer = fenced[1].strip()
            self._content = [answer]
        if not self._constraints.lenient_answer:
            self._check(self._constraints.answer_check, answer, "The model's answer")
        elif fault := self._constraints.answer_check.fault(answer):
            self.problems.append(Problem("schema_mismatch", f"{CODES['schema_mismatch']} It {fault}", answer, 0))
        return self._release()

    def _filter_content(self, event: Content) -> list[Event]:
        self._content.append(event.text)
        if not self._holding:
            return [event]
        if self._awaiting_bracket and not event.text.isspace():
            self._awaiting_bracket = False
            if event.text.lstrip().startswith(("{", "[")):
                return self._release()
        return []

    def _release(self) -> list[Event]:
        held = self._content if self._holding else []
        self._holding = False
        return [Content("".join(held))] if held else []

    def _start_call(self, name: str) -> None:
        allowed = self._constraints.allowed_names
        if allowed is not None and name not in allowed:
            raise self._unmet(f"The model called {name!r}, which tool_choice does not allow.")
        self._name = name
        self._arguments.clear()

    def _end_call(self, end: CallEnd) -> None:
        if end.status == "malformed":
            return
        self._called = True
        if end.status == "complete" and (check := self._constraints.argument_checks.get(self._name)):
            self._check(check, "".join(self._arguments), f"The model's call to {self._name!r}")

    def _fail_call(self, name: str) -> None:
        """A call that is handed back counts as made, if an agent's model will hear of it and can try again.

        A client that forces one named tool takes the arguments as its data, and only an error tells it otherwise.
        """
        constraints = self._constraints
        if constraints.requires_call and (constraints.is_named or name not in (constraints.allowed_names or ())):
            raise self._unmet(_UNREADABLE)
        self._called = True

    def _check_malformed_call(self) -> None:
        if self._constraints.requires_call or self._constraints.argument_checks:
            raise self._unmet(_UNREADABLE)

    def _check(self, check: SchemaCheck, text: str, subject: str) -> None:
        if fault := check.fault(text):
            raise self._unmet(f"{subject} {fault}")

    def _unmet(self, message: str) -> UnmetConstraint:
        return UnmetConstraint(f"{message} {self._cause}")
