"""Calls that are taken for real, and the region that comes after them.

A method gives None where there turned out to be no call, so that prose goes on.
"""

from toolwire.format.openers import Wrapping
from toolwire.parsing.calls.reader import Verdict
from toolwire.parsing.calls.section import Section, read_section
from toolwire.parsing.emitter import Emitter, SpanKind
from toolwire.parsing.options import ParserOptions
from toolwire.parsing.recovery.outcome import Place
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.channels import Channel
from toolwire.parsing.scan.lexer import MarkerMatch
from toolwire.parsing.scan.scanners import Steps, Until
from toolwire.parsing.scan.source import Source
from toolwire.parsing.turn.plan import Opener, TurnPlan
from toolwire.parsing.turn.progress import Region, TurnProgress
from toolwire.parsing.turn.unannounced import Found, UnannouncedCalls


class Sections:
    def __init__(
        self, plan: TurnPlan, source: Source, emitter: Emitter, options: ParserOptions, progress: TurnProgress
    ) -> None:
        self._plan = plan
        self._source = source
        self._emitter = emitter
        self._options = options
        self._progress = progress
        self._unannounced = UnannouncedCalls(plan, source, emitter, options)

    def read(self, marker: MarkerMatch, opener: Opener) -> Steps[Region | None]:
        if "recipient" in marker.holes and not self._options.declares(marker.holes["recipient"]):
            return (yield from self._after_unknown_recipient(marker))
        section = yield from read_section(self._source, marker.start, opener.plans, self._options, self._emitter)
        if section.verdict is Verdict.ABSENT:
            if opener.wrapping is not Wrapping.WRAPPED and (region := (yield from self.recover_answer(marker))):
                return region
            self._emit_false_opener(marker, opener)
            return None
        if section.verdict is Verdict.TRUNCATED:
            self._progress.ran_out = True
            return Region.DONE
        return self._after_section(section)

    def recover(self, start: int, place: Place) -> Steps[Region | None]:
        return self._after_unannounced((yield from self._unannounced.read(start, place)))

    def recover_before_prose(self, start: int, place: Place) -> Steps[Region | None]:
        found = yield from self._unannounced.before_prose(start, place, past_call=self._progress.past_call)
        return self._after_unannounced(found)

    def recover_at_tag(self, tag: MarkerMatch) -> Steps[Region | None]:
        return self._after_unannounced((yield from self._unannounced.at_stray_tag(tag, self._progress.prose_start)))

    def recover_answer(self, opener: MarkerMatch) -> Steps[Region | None]:
        """The answer starts like a call without its wrapper, but the format's own reader found none."""
        if opener.start != self._progress.answer_start:
            return None
        return (yield from self.recover(opener.start, Place.LEADING))

    def _emit_false_opener(self, marker: MarkerMatch, opener: Opener) -> None:
        if opener.wrapping is Wrapping.WRAPPED:
            self._progress.emit_as_text(self._emitter.content, marker.start, marker.end)
            self._emitter.report("malformed_call", marker.text, marker.start, "No call follows this opener.")
        else:
            self._progress.emit_as_text(self._emitter.content, marker.start, marker.start + 1)

    def _after_section(self, section: Section) -> Region:
        calls = section.calls
        ends_turn = section.plan.syntax.ends_turn
        # A malformed call counts too if it was plainly meant: the model will go on as if it had made one.
        if calls.completed or (section.plan.is_wrapped and (calls.named or ends_turn)):
            self._progress.closer_owed = calls.closer_owed
            self._progress.pass_call()
            if ends_turn or (calls.completed and not self._options.parallel_calls):
                return Region.DONE
        self._progress.prose_start = self._source.offset
        return Region.HEADER if section.verdict is Verdict.COMPLETE or self._plan.routed else Region.CONTENT

    def _after_unannounced(self, found: Found) -> Region | None:
        if found is Found.NOTHING:
            return None
        if found is Found.REMAINS:
            return Region.HEADER
        if found is Found.CUT:
            self._progress.ran_out = True
            return Region.DONE
        self._progress.pass_call()
        if found is Found.FAILURE:
            return Region.CONTENT
        is_last = self._plan.format.calls[0].ends_turn or not self._options.parallel_calls
        return Region.DONE if is_last else Region.HEADER

    def _after_unknown_recipient(self, header: MarkerMatch) -> Steps[Region]:
        """Drops a message whose recipient is no declared tool, unless its header says that it is the answer."""
        source = self._source
        if self._options.repair and self._plan.opens_answer(header.text):
            self._emitter.report("noise", header.text, header.start, "It names a recipient for the answer.")
            source.seek(header.end)
            self._progress.pause()
            return Region.CONTENT
        yield from self._drop_message(header)
        self._progress.pause()
        return Region.HEADER

    def _drop_message(self, header: MarkerMatch) -> Steps[None]:
        source = self._source
        while True:
            marker = yield Until(self._progress.lexers.content, Channel())
            if marker.role in (roles.REGION_CLOSE, roles.END, roles.EOF):
                break
        end = marker.text_end
        source.seek(end)
        self._emitter.report("unknown_recipient", source.slice(header.start, end), header.start)
        self._emitter.paint(SpanKind.DROPPED, header.start, end)
