"""Giving a failed call's text to the general reader, and emitting what that finds."""

from toolwire.format.ids import native_id
from toolwire.format.markers import Marker, stems
from toolwire.format.pieces import TAG
from toolwire.format.spec import Format, turn_ends
from toolwire.messages.tools import UNSTATED_PARAMETERS, Tool
from toolwire.parsing.emitter import Emitter
from toolwire.parsing.options import ParserOptions
from toolwire.parsing.outlet import CallOutlet
from toolwire.parsing.recovery.fitting import declared_name
from toolwire.parsing.recovery.framing import framing_of
from toolwire.parsing.recovery.outcome import Place, Recovered
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.lexer import Lexer
from toolwire.parsing.scan.scanners import Steps
from toolwire.parsing.scan.source import Source


def recovery_stops(format: Format, section_closer: Marker = ()) -> Lexer:
    """The markers that end a recovered call. The parser reads them itself, but for the closer of a wrapper."""
    outer = stems(*(syntax.wrapper.open for syntax in format.calls if not format.routed))
    inner = stems(*(syntax.call.open for syntax in format.calls))
    closers = stems(*(syntax.wrapper.close[:1] for syntax in format.calls))
    return Lexer(
        {
            roles.SECTION_CLOSE: section_closer,
            roles.END: turn_ends(format),
            roles.SECTION_OPEN: tuple(opener for opener in outer if opener[0] in "<[]"),
            roles.CALL_OPEN: tuple(opener for opener in inner if opener[0] in "<[]"),
            roles.CALL_CLOSE: tuple(filter(TAG.search, closers)),
        }
    )


class Rereader:
    def __init__(self, source: Source, emitter: Emitter, format: Format, options: ParserOptions) -> None:
        self._source = source
        self._emitter = emitter
        self._format = format
        self._framing = framing_of(format)
        self._options = options

    def recover(
        self, start: int, stops: Lexer, place: Place, begun: CallOutlet | None = None, *, sent_until: int = 0
    ) -> Steps[Recovered]:
        """Reads from the offset `start`. If that gives no call, the source stays where it is.

        `begun` is the call as far as the format's own reader got with it. The text before `sent_until` has gone out
        as content, so a call that ends there was passed over for a reason.
        """
        from toolwire.parsing.recovery.reader import Recovery  # Most programs never get here.

        source = self._source
        tools = self._options.tools
        if not (tools and self._options.repair):
            return Recovered([])
        if begun and self._emitter.emits_failed_calls and not declared_name(begun.start.name, tools, self._framing):
            # Asked again under a grammar, the model would pick a tool that it did not mean. No client runs this one.
            tools = {**tools, begun.start.name: Tool(begun.start.name, "", UNSTATED_PARAMETERS)}
        resume = source.offset
        source.rewind(start)
        outcome = yield from Recovery(source, self._format, tools, stops, place).read()
        if outcome.calls and source.offset <= sent_until:
            outcome = Recovered([])
        if outcome.calls and begun and not self._is_same_tool(begun.start.name, outcome.calls[0].name):
            outcome = Recovered([])
        if outcome.calls:
            self._emit(outcome, start, begun)
        else:
            source.seek(resume)
        return outcome

    def _is_same_tool(self, read: str, recovered: str) -> bool:
        """What was read as the name may have run on into damaged markup."""
        declared = declared_name(read, self._options.tools or {}, self._framing)
        return declared == recovered or (declared is None and recovered in read)

    def _emit(self, outcome: Recovered, start: int, begun: CallOutlet | None) -> None:
        emitter = self._emitter
        end = self._source.offset
        emitter.report("recovered_call", self._source.slice(start, end), start)
        calls = outcome.calls if self._options.parallel_calls else outcome.calls[:1]
        for name, arguments in calls:
            if not self._options.declares(name):
                emitter.report("undeclared_tool", self._source.slice(start, end), start, f"Its name is {name!r}.")
            id = native_id(self._format, name, len(emitter.calls)) if self._format.name_in_id else ""
            emitter.complete_call_as(begun or emitter.start_call(name, id, held=True), name, arguments)
            begun = None
        if len(calls) < len(outcome.calls):
            emitter.report("dropped_text", self._source.slice(start, end), start, "It holds more than one call.")
        emitter.content.pause()
