"""The call being read: what the body readers share, and the rules on names and repairs."""

from collections.abc import Mapping

from toolwire.format.ids import native_id
from toolwire.format.spec import Format
from toolwire.messages.tools import Tool
from toolwire.parsing.calls.ids import NameInId, name_in_id
from toolwire.parsing.emitter import Emitter, SpanKind
from toolwire.parsing.events import CallStart, Status
from toolwire.parsing.options import ParserOptions
from toolwire.parsing.outlet import CallOutlet
from toolwire.parsing.problems import REPAIRS
from toolwire.parsing.recovery.fitting import declared_name
from toolwire.parsing.recovery.framing import framing_of
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.lexer import MarkerMatch
from toolwire.parsing.scan.scanners import Steps
from toolwire.parsing.scan.source import Source
from toolwire.parsing.values.literal import LiteralScanner
from toolwire.parsing.values.members import SeenArguments
from toolwire.parsing.values.schema import ANYTHING, ValueSchema


class BrokenCall(Exception):
    """The call cannot be read. With `at_end`, that is only because the input ended.

    With `is_skipped`, all of the call has been read in vain, and the source is at its end.
    """

    def __init__(self, reason: str, *, at_end: bool = False, is_skipped: bool = False) -> None:
        self.reason = reason
        self.at_end = at_end
        self.is_skipped = is_skipped


def missing(wanted: str, found: MarkerMatch) -> BrokenCall:
    return BrokenCall(f"{wanted} is missing.", at_end=found.role is roles.EOF)


class OpenCall:
    """Nothing is emitted before `begin`. Until then, the text may still turn out to be no call at all."""

    # Set by `begin`.
    arguments: CallOutlet
    seen: SeenArguments

    # Set only where a call is not sound.
    meant_name = ""  # The declared name that stands in its own, as after a namespace.
    must_fit = False  # Its framing was mended, so it counts only if it fits its tool.
    reread_arguments = ""  # They were read again as a whole, together with the call's closer.

    def __init__(
        self, source: Source, emitter: Emitter, options: ParserOptions, format: Format, must_be_declared: bool
    ) -> None:
        self.source = source
        self.emitter = emitter
        self.options = options
        self.must_be_declared = must_be_declared  # No marker announced it, so only its name tells it from prose.
        self.certain = False  # The text is meant as a call, even if no name can be read from it.
        self.start: CallStart | None = None
        self.schema = ANYTHING
        self.empty = True  # No argument has been seen, nor a literal that says there are none.
        self.depth = 0  # Brackets open at the place where it broke.
        self._format = format
        self._notes: dict[str, str] = {}  # The detail of each problem, by its code.

    def admit(self, name: str) -> None:
        """Raises unless a call may have this name. Dots alone are a placeholder in talk about a call."""
        tools = self.options.tools
        if tools is not None and name in tools:
            return
        if not name.strip(" .…") or (self.must_be_declared and tools is not None):
            raise BrokenCall("It names no declared tool.")

    def begin(self, name: str, id: str = "") -> None:
        if not name and id and (ids := name_in_id(self._format)):
            name, id = self._name_in(id, ids)
        self.admit(name)
        tools = self.options.tools
        if tools is not None and name in tools:
            self.schema = ValueSchema(tools[name].parameters)
        elif tools is not None:
            self._begin_undeclared(name, tools)
        self.seen = SeenArguments(self.schema, self.options.repair)
        self.arguments = self.emitter.start_call(name, id, held=bool(self.meant_name))
        self.start = self.arguments.start

    def _begin_undeclared(self, name: str, tools: Mapping[str, Tool]) -> None:
        """Only the arguments can show that a name stands for the declared one in it, so the call is held for them."""
        meant = declared_name(name, tools, framing_of(self._format)) if self.options.repair else None
        if meant:
            self.meant_name = meant
            self.schema = ValueSchema(tools[meant].parameters)
        else:
            self.note("undeclared_tool", f"Its name is {name!r}.")

    def abandon(self, status: Status) -> None:
        if self.start:
            self.emitter.abandon_call(self.arguments, status)

    def note(self, code: str, detail: str = "") -> None:
        """Keeps a problem, to be reported if the call completes. Without repairs, needing one breaks the call."""
        if code in REPAIRS and not self.options.repair:
            raise BrokenCall(REPAIRS[code])
        self._notes.setdefault(code, detail)

    def report(self, start: int) -> None:
        """Reports what was noted, for the call that stands between `start` and here."""
        if self._notes:
            raw = self.source.slice(start, self.source.offset)
            for code, detail in self._notes.items():
                self.emitter.report(code, raw, start, detail)
        for mismatch in self.seen.mismatches:
            self.emitter.report("type_mismatch", mismatch.text, mismatch.offset)

    def may_be_empty(self) -> bool:
        """Whether no arguments at all is the one reading of a call that never got as far as saying so."""
        return self.schema is not ANYTHING and not (self.schema.required or self.schema.keys)

    def supply_empty_arguments(self) -> None:
        self.note("missing_arguments")
        self.arguments.write("{")

    def read_literal(self, literal: LiteralScanner) -> Steps[None]:
        """Runs the scanner, and makes its faults and repairs the call's."""
        start = self.source.offset
        whole = yield literal
        self.emitter.paint(SpanKind.VALUE, start, self.source.offset)
        if not whole:
            self.depth += literal.depth
            raise BrokenCall("Its arguments are not a valid literal.", at_end=literal.cut)
        for code in sorted(literal.repairs):
            self.note(code)

    def _name_in(self, id: str, ids: NameInId) -> tuple[str, str]:
        """The name, and the id as it should have been written."""
        if name := ids.exact(id):
            return name, id
        name = ids.sole_match(id, self.options.tools or ())
        if name is None:
            raise BrokenCall("Its id names no tool.")
        self.note("mangled_id")
        return name, native_id(ids.format, name, len(self.emitter.calls))
