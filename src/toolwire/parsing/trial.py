"""Calls that may be only talk, or that lack their wrapper. They are read ahead, emitting nothing, and then again."""

from dataclasses import replace
from typing import Literal

from toolwire.parsing.call import Options
from toolwire.parsing.limits import MAX_HELD, MAX_RESCAN
from toolwire.parsing.markers import Hit
from toolwire.parsing.plan import Opener, Plan, TaggedPlan
from toolwire.parsing.readers import EOF, Expect, Steps
from toolwire.parsing.section import read_section
from toolwire.parsing.source import Source

# What a call turned out to be, and the offset up to which it is text unless it is real.
Finding = tuple[Literal["real", "text", "undecided"], int]


class HeldTooLong(Exception):
    """Thrown into the machine when a call on trial passes the limit on held text."""


class Trials:
    def __init__(self, plan: Plan, source: Source, options: Options) -> None:
        self._plan, self._source, self._options = plan, source, options
        self._rescanned = 0

    def orphan(self, hit: Hit, opener: Opener) -> Steps[Finding]:
        """A call without its wrapper is real if it is closed and names a declared tool."""
        return self._held(hit.start, self._orphan(hit, opener))

    def talk(self, hit: Hit, opener: Opener, may_close: bool) -> Steps[Finding]:
        """Calls in code are real if the turn stops naturally after them.

        In reasoning, which `may_close` after them, it is enough that nothing else follows.
        """
        return self._held(hit.start, self._talk(hit, opener, may_close))

    def bare(self, hit: Hit, opener: Opener) -> Steps[Finding]:
        """A call that needs no wrapper, but stands in a sentence, is real unless the sentence goes on."""
        finding, end = yield from self._held(hit.start, self._talk(hit, opener, False))
        return "real" if finding == "undecided" and end - hit.start < MAX_HELD else finding, end

    def _held(self, start: int, trial: Steps[Finding]) -> Steps[Finding]:
        source = self._source
        source.held_from = source.furthest = start
        try:
            finding = yield from trial
            # Text that came all at once is judged as if it had been streamed.
            if max(source.furthest, source.offset) - start <= MAX_HELD:
                return finding
        except HeldTooLong:
            pass
        finally:
            source.held_from = None
        return "undecided", start + MAX_HELD

    def _orphan(self, hit: Hit, opener: Opener) -> Steps[Finding]:
        options = replace(self._options, parallel_calls=False)
        section = yield from read_section(self._source, hit.start, opener, options, None)
        if section.verdict == "complete" or (section.verdict == "truncated" and section.attempts.named):
            return "real", hit.start
        return "text", self._resume_after_failure(hit)

    def _talk(self, hit: Hit, opener: Opener, may_close: bool) -> Steps[Finding]:
        source, options, end = self._source, replace(self._options, parallel_calls=True), 0
        markers = self._plan.markers("header", True, options.orphans)
        while True:
            section = yield from read_section(source, hit.start, opener, options, None)
            if section.verdict == "truncated":
                return "real" if may_close and (end or section.attempts.completed) else "undecided", source.size
            if section.verdict != "complete":
                return "text", end or self._resume_after_failure(hit)
            end = source.offset
            if may_close and isinstance(section.plan, TaggedPlan) and (close := self._swallowed_close(hit, end)):
                return "text", close
            while (hit := (yield Expect(markers))).role == "close" and may_close:
                markers = self._plan.markers("after reasoning", True)
            if hit.role == EOF and not hit.text:
                return "real" if may_close or source.finish == "stop" else "undecided", end
            if hit.role not in self._plan.openers:
                return "real" if hit.role in ("end", "run on") else "text", end
            opener = self._plan.openers[hit.role]

    def _swallowed_close(self, hit: Hit, end: int) -> int | None:
        """Where reasoning ends inside a draft that was abandoned in a raw value, if another call follows there."""
        text = self._source.slice(hit.start, end)
        for closer in filter(None, map(str.strip, self._plan.format.reasoning.close)):
            before, _, after = text.partition(closer)
            if hit.text in after and self._rescanned < hit.start + MAX_RESCAN:
                self._rescanned += len(after)
                return hit.start + len(before)
        return None

    def _resume_after_failure(self, hit: Hit) -> int:
        """A real marker may stand inside a failed attempt, so that is read again while the total stays linear."""
        offset, resume = self._source.offset, hit.start + 1 if hit.text[0] in "{[" else hit.end
        if offset - hit.start > MAX_HELD or self._rescanned > hit.start + MAX_RESCAN:
            return max(offset, resume)
        self._rescanned += offset - hit.start
        return resume
