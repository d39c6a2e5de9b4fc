"""The text of a section that is no call after all. It is reported, and becomes content unless it was cut."""

from toolwire.parsing.calls.plan import CallPlan
from toolwire.parsing.emitter import Emitter
from toolwire.parsing.limits import MAX_LAYOUT
from toolwire.parsing.options import ParserOptions
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.scanners import Expect, Steps
from toolwire.parsing.scan.source import Source


class PendingText:
    """It runs from `start` to wherever the source is."""

    __slots__ = ("_emitter", "_is_talk", "_options", "_plan", "_source", "start")

    def __init__(self, source: Source, emitter: Emitter, plan: CallPlan, options: ParserOptions) -> None:
        self.start = source.offset
        self._source = source
        self._emitter = emitter
        self._plan = plan
        self._options = options
        self._is_talk = False  # The latest malformed text is only an example.

    def report_cut(self) -> None:
        source = self._source
        source.seek(source.size)
        self._emitter.report_cut(source.slice(self.start, source.size), self.start)

    def report_malformed(self, reason: str, name: str = "", *, sent: bool = False) -> None:
        start = self.start
        self._is_talk = False
        self._emitter.report_malformed(self.give_back(), start, reason, name, sent=sent)

    def report_nameless(self, reason: str) -> Steps[None]:
        """One that names no tool and has prose after it shows the syntax, so nobody should ask for it again."""
        source = self._source
        end = source.offset
        raw = source.slice(self.start, end)
        if self._emitter.emits_failed_calls and not any(name in raw for name in self._options.tools or ()):
            following = yield Expect(self._plan.turn_stops, end + MAX_LAYOUT)
            if following.role is roles.CALL_CLOSE:
                following = yield Expect(self._plan.turn_stops, following.end + MAX_LAYOUT)
            source.seek(end)
            if following.role is roles.OTHER:
                start = self.start
                self._is_talk = True
                self._emitter.report("malformed_call", self.give_back(), start, reason)
                return
        self.report_malformed(reason)

    def give_back(self) -> str:
        start = self.start
        self.start = self._source.offset
        raw = self._source.slice(start, self.start)
        # A value that never closed has swallowed the end of the turn too.
        for end in self._plan.format.end:
            raw = raw.removesuffix(end)
        self._emitter.give_back(raw, start, is_talk=self._is_talk)
        return raw
