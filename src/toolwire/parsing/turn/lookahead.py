"""Calls that may be only talk, or that lack their wrapper. They are read ahead, emitting nothing, and then again."""

from dataclasses import replace
from enum import Enum, auto
from typing import NamedTuple

from toolwire.format.checks import MAX_SPELLING
from toolwire.format.markers import stripped
from toolwire.parsing.calls.reader import Verdict
from toolwire.parsing.calls.section import read_section
from toolwire.parsing.limits import MAX_HELD, MAX_RESCAN
from toolwire.parsing.options import ParserOptions
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.lexer import MarkerMatch
from toolwire.parsing.scan.scanners import Expect, Steps
from toolwire.parsing.scan.source import Source
from toolwire.parsing.turn.plan import Opener, TurnPlan


class Judgement(Enum):
    REAL = auto()
    TEXT = auto()
    UNDECIDED = auto()  # It was cut, too long to hold, or as like a call as talk. It stays text, and is reported.


class Finding(NamedTuple):
    judgement: Judgement
    end: int  # Unless the call is real, it is text up to this offset, and prose is searched again from there.


class HeldTooLong(Exception):
    """Thrown into the coroutines when a lookahead passes the limit on held text."""


class Lookahead:
    """Each public method takes the match at which a call may begin and its opener, and leaves the source anywhere."""

    def __init__(self, plan: TurnPlan, source: Source, options: ParserOptions) -> None:
        self._plan = plan
        self._source = source
        self._options = options
        self._rescanned = 0  # Characters that were read as a call, and then searched again as prose.

    def orphan(self, start: MarkerMatch, opener: Opener) -> Steps[Finding]:
        """A call without its wrapper is real if it is closed and names a declared tool."""
        return self._hold(start.start, self._read_orphan(start, opener))

    def orphan_after_prose(self, start: MarkerMatch, opener: Opener, starts_line: bool) -> Steps[Finding]:
        """With prose on both sides it is talk, unless it stands apart and has lost only its wrapper's opener."""
        finding = yield from self.in_sentence(start, opener)
        closers = stripped(opener.plans[0].syntax.section.close or opener.plans[0].syntax.call.close)
        is_closed = finding.end > start.end and self._source.before(finding.end, MAX_SPELLING).endswith(closers)
        if finding.judgement is not Judgement.TEXT or (starts_line and is_closed):
            return (yield from self.orphan(start, opener))
        is_whole_call = finding.end > start.end
        return Finding(Judgement.UNDECIDED, finding.end) if is_whole_call and starts_line else finding

    def in_code(self, start: MarkerMatch, opener: Opener) -> Steps[Finding]:
        """Calls in code are real if the turn stops naturally after them."""
        return self._hold(start.start, self._read_last_calls(start, opener, in_reasoning=False))

    def in_reasoning(self, start: MarkerMatch, opener: Opener) -> Steps[Finding]:
        """Calls in reasoning are real if nothing but its closer follows them. Otherwise they were a draft."""
        return self._hold(start.start, self._read_last_calls(start, opener, in_reasoning=True))

    def in_sentence(self, start: MarkerMatch, opener: Opener) -> Steps[Finding]:
        """A call that needs no wrapper, but stands in a sentence, is real unless the sentence goes on."""
        finding = yield from self.in_code(start, opener)
        if finding.judgement is Judgement.UNDECIDED and finding.end - start.start < MAX_HELD:
            return Finding(Judgement.REAL, finding.end)
        return finding

    def fills_message(self, start: MarkerMatch, opener: Opener, *, has_header: bool) -> Steps[Finding]:
        """Calls that only a name announces are real if their message holds nothing after them."""
        return self._hold(start.start, self._read_message(start, opener, has_header))

    def _hold(self, offset: int, reading: Steps[Finding]) -> Steps[Finding]:
        """Runs a reading within the limit on held text."""
        source = self._source
        source.held_from = offset
        source.furthest = offset
        try:
            finding = yield from reading
            # Text that came all at once is judged as if it had been streamed.
            if max(source.furthest, source.offset) - offset <= MAX_HELD:
                return finding
        except HeldTooLong:
            pass
        finally:
            source.held_from = None
        return Finding(Judgement.UNDECIDED, offset + MAX_HELD)

    def _read_orphan(self, start: MarkerMatch, opener: Opener) -> Steps[Finding]:
        options = replace(self._options, parallel_calls=False)  # The first call decides.
        section = yield from read_section(self._source, start.start, opener.plans, options, emitter=None)
        if section.verdict is Verdict.COMPLETE or (section.verdict is Verdict.TRUNCATED and section.calls.named):
            return Finding(Judgement.REAL, start.start)
        return Finding(Judgement.TEXT, self._resume_after_failure(start))

    def _read_last_calls(self, start: MarkerMatch, opener: Opener, *, in_reasoning: bool) -> Steps[Finding]:
        """Reads section after section, to see whether they are the last thing in the turn."""
        source = self._source
        options = replace(self._options, parallel_calls=True)
        end = 0  # Of the last whole section, once there is one.
        while True:
            section = yield from read_section(source, start.start, opener.plans, options, emitter=None)
            if section.verdict is Verdict.TRUNCATED:
                stands = in_reasoning and (end or section.calls.completed)
                return Finding(Judgement.REAL if stands else Judgement.UNDECIDED, source.size)
            if section.verdict is not Verdict.COMPLETE:
                return Finding(Judgement.TEXT, end or self._resume_after_failure(start))
            end = source.offset
            if in_reasoning and section.plan.body.has_raw_values and (closer := self._swallowed_closer(start, end)):
                return Finding(Judgement.TEXT, closer)
            start = yield from self._following_marker(in_reasoning)
            if not isinstance(start.role, Opener):
                return Finding(self._judge_by_following(start, in_reasoning), end)
            opener = start.role

    def _read_message(self, start: MarkerMatch, opener: Opener, has_header: bool) -> Steps[Finding]:
        source = self._source
        while True:
            section = yield from read_section(source, start.start, opener.plans, self._options, emitter=None)
            if section.verdict is Verdict.TRUNCATED:
                return Finding(Judgement.REAL, source.size)
            if section.verdict is not Verdict.COMPLETE:
                return Finding(Judgement.TEXT, source.offset)
            start = yield from self._following_marker(in_reasoning=False)
            was_cut = start.role is roles.EOF and source.finish == "length"
            if start.role is roles.REGION_CLOSE or (has_header and was_cut):
                return Finding(Judgement.REAL, start.start)
            if not isinstance(start.role, Opener):
                return Finding(self._judge_by_following(start, in_reasoning=False), start.start)
            opener = start.role

    def _following_marker(self, in_reasoning: bool) -> Steps[MarkerMatch]:
        lexers = self._plan.lexers(past_call=True, orphans=self._options.allows_orphans)
        marker: MarkerMatch = yield Expect(lexers.header)
        while in_reasoning and marker.role is roles.REGION_CLOSE:
            marker = yield Expect(lexers.after_reasoning)
        return marker

    def _judge_by_following(self, following: MarkerMatch, in_reasoning: bool) -> Judgement:
        if following.role is roles.EOF and not following.text:
            return Judgement.REAL if in_reasoning or self._source.finish == "stop" else Judgement.UNDECIDED
        return Judgement.REAL if following.role in (roles.END, roles.RUN_ON) else Judgement.TEXT

    def _swallowed_closer(self, start: MarkerMatch, end: int) -> int | None:
        """Where reasoning ends inside a draft that was abandoned in a raw value, if another call follows there."""
        text = self._source.slice(start.start, end)
        for closer in stripped(self._plan.format.reasoning.close):
            before, _, after = text.partition(closer)
            if start.text in after and self._rescanned < start.start + MAX_RESCAN:
                self._rescanned += len(after)
                return start.start + len(before)
        return None

    def _resume_after_failure(self, start: MarkerMatch) -> int:
        """A real marker may stand inside a failed call, so that is searched again while the total stays linear."""
        # An opener that begins with a bracket is several tokens, and the real one may begin at the second.
        resume = start.start + 1 if start.text[0] in "{[" else start.end
        reached = self._source.offset
        if reached - start.start > MAX_HELD or self._rescanned > start.start + MAX_RESCAN:
            return max(reached, resume)
        self._rescanned += reached - start.start
        return resume
