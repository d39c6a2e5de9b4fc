"""The call being read: what the body readers share, and the rules on names and repairs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from toolwire.format.ids import native_id
from toolwire.messages.tools import Tool
from toolwire.parsing.events import CallStart, Status
from toolwire.parsing.ids import sole_match
from toolwire.parsing.literal import Literal
from toolwire.parsing.markers import Hit
from toolwire.parsing.output import Channel, Output
from toolwire.parsing.plan import CallPlan
from toolwire.parsing.problems import REPAIRS
from toolwire.parsing.readers import EOF, Steps
from toolwire.parsing.schema import ANYTHING, Schema
from toolwire.parsing.source import Source


@dataclass(slots=True)
class Options:
    tools: Mapping[str, Tool] | None
    parallel_calls: bool = True
    repair: bool = True
    spelled_out: Callable[[int, int], bool] | None = None  # Whether the marker between two offsets is mere text.

    @property
    def orphans(self) -> bool:
        """Whether a call that lost its wrapper could be repaired."""
        return self.repair and self.tools != {}


class Broken(Exception):
    """The call cannot be read. With `at_end`, that is only because the input ended."""

    def __init__(self, reason: str, at_end: bool = False) -> None:
        self.reason = reason
        self.at_end = at_end


def unexpected(hit: Hit, wanted: str) -> Broken:
    return Broken(f"{wanted} is missing.", hit.role == EOF)


class Call:
    def __init__(self, source: Source, output: Output, plan: CallPlan, options: Options) -> None:
        self.source, self.output, self.plan, self.options = source, output, plan, options
        self.must_be_declared = plan.kind != "wrapped"
        self.certain = False  # This is an attempt at a call, even if no name can be read from it.
        self.start: CallStart | None = None
        self.arguments = Channel()
        self.schema = ANYTHING
        self.empty = True  # No argument has been seen, nor a literal that says there are none.
        self.depth = 0  # Brackets open at the place where it broke.
        self.notes: dict[str, str] = {}  # Problems by code, to be reported if the call completes.
        self.mismatches: list[tuple[str, int]] = []  # The same for values that do not fit, each with its offset.

    def begin(self, name: str, id: str = "") -> None:
        tools = self.options.tools
        if not name and id and self.plan.id_pattern:
            name, id = self._name_in(id)
        self.admit(name)
        if tools is not None and name in tools:
            self.schema = Schema(tools[name].parameters)
        elif tools is not None:
            self.note("undeclared_tool", f"Its name is {name!r}.")
        self.start, self.arguments = self.output.start_call(name, id)

    def end(self, status: Status) -> None:
        if self.start:
            self.output.end_call(self.start, self.arguments, status)

    def admit(self, name: str) -> None:
        tools = self.options.tools
        if tools is not None and name in tools:
            return
        if not name.strip(" .…") or (self.must_be_declared and tools is not None):
            raise Broken("It names no declared tool.")

    def _name_in(self, id: str) -> tuple[str, str]:
        if self.plan.id_pattern and (match := self.plan.id_pattern.fullmatch(id)):
            return match[1], id
        name = sole_match(id, self.plan.format.call_id, self.options.tools or ())
        if name is None:
            raise Broken("Its id names no tool.")
        self.note("mangled_id")
        return name, native_id(self.plan.format, name, len(self.output.calls))

    def note(self, code: str, detail: str = "") -> None:
        if code in REPAIRS and not self.options.repair:
            raise Broken(REPAIRS[code])
        self.notes.setdefault(code, detail)

    def report(self, start: int) -> None:
        if self.notes:
            raw = self.source.slice(start, self.source.offset)
            for code, detail in self.notes.items():
                self.output.report(code, raw, start, detail)
        for text, offset in self.mismatches:
            self.output.report("type_mismatch", text, offset)

    def may_be_empty(self) -> bool:
        """Whether no arguments at all is the one reading of a call that never got as far as saying so."""
        return self.schema is not ANYTHING and not (self.schema.required or self.schema.keys)

    def read(self, literal: Literal) -> Steps[None]:
        start = self.source.offset
        whole = yield literal
        self.output.paint("value", start, self.source.offset)
        if not whole:
            self.depth += len(literal.stack)
            raise Broken("Its arguments are not a valid literal.", literal.cut)
        for code in sorted(literal.repairs):
            self.note(code)
