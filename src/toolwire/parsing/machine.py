"""The turn: reasoning, content and calls in any order, what is only talk about a call, and where it all ends."""

import re
from typing import Literal

from toolwire.parsing.call import Options
from toolwire.parsing.limits import MAX_LAYOUT
from toolwire.parsing.markers import Hit, Markers
from toolwire.parsing.output import Channel, Output, Prose
from toolwire.parsing.plan import Opener, Plan
from toolwire.parsing.quoting import Quoting
from toolwire.parsing.readers import EOF, LIMIT, Expect, Steps, Until
from toolwire.parsing.section import read_section
from toolwire.parsing.source import Source
from toolwire.parsing.trial import Trials

# "header" is the place between two regions, where the next one may announce itself.
Region = Literal["header", "reasoning", "content", "done"]

_INSIDE_JSON = re.compile(r'(?:"\s*:|[\[,])\s*\Z')


class Machine:
    def __init__(self, plan: Plan, source: Source, output: Output, options: Options, max_prose: int | None) -> None:
        self._plan, self._source, self._output, self._options = plan, source, output, options
        self._max_prose = max_prose
        self._orphans = options.orphans
        self._trials = Trials(plan, source, options)
        self._past_call = False
        self._limit: int | None = None  # The offset at which prose after the latest call becomes run-on.
        self._reasoned = False
        self._closer_owed = False
        self.ran_out = False  # The input ended before the turn did.
        self.answer_offset: int | None = None  # Where reasoning ended, or turned out to be absent.

    def turn(self, reasoning_open: bool) -> Steps[None]:
        region: Region = (yield from self._resume_reasoning()) if reasoning_open else "header"
        while region != "done":
            if region == "header":
                region = yield from self._header()
            else:
                region = yield from self._prose(region)
        self._begin_answer(self._source.offset)

    def _markers(self, state: str) -> Markers:
        return self._plan.markers(state, self._past_call, self._orphans)

    def _begin_answer(self, offset: int) -> None:
        if self.answer_offset is None:
            self.answer_offset = offset

    def _pause(self) -> None:
        self._output.reasoning.pause("\n")
        self._output.content.pause("\n" if self._plan.routed else "")

    def _resume_reasoning(self) -> Steps[Region]:
        """A model may repeat the opener that its prompt ends with, or go straight to its answer."""
        self._pause()
        hit = yield Expect(self._markers("resumed reasoning"), MAX_LAYOUT)
        if hit.role == "content":
            self._begin_answer(hit.start)
            return "content"
        if hit.role != "reasoning":
            self._source.seek(0)
        return "reasoning"

    def _header(self) -> Steps[Region]:
        start = self._source.offset
        hit = yield Expect(self._markers("header"), start + MAX_LAYOUT)
        if self._limit is not None and start > self._limit + MAX_LAYOUT:
            self._source.seek(start)
            return "done"
        if hit.role == "reasoning" and (self._plan.routed or not self._reasoned):
            self._pause()
            return "reasoning"
        self._begin_answer(start)
        if hit.role in ("content", "close"):
            self._pause()
            return "content" if hit.role == "content" else "header"
        if hit.role == "stray closer":
            self._output.report("noise", hit.text, hit.start, "It closes nothing.")
            return "header"
        if hit.role == EOF and self._source.finish == "length" and hit.text:
            return self._cut(hit)
        if self._past_call and hit.start == start and self._source.slice(start, start + 1) in (",", "}"):
            self._output.report(
                "malformed_call", self._source.slice(start, start + 1), start, "It follows a whole one."
            )
        opener = self._plan.openers.get(hit.role)
        if opener and opener.kind == "wrapped":
            return (yield from self._calls(hit, opener)) or "content"
        self._source.seek(start)
        return "content"

    def _prose(self, region: Region) -> Steps[Region]:
        source, output = self._source, self._output
        prose = output.reasoning if region == "reasoning" else output.content
        self._reasoned |= region == "reasoning"
        markers, quoting = self._markers(region), Quoting(source)
        while True:
            start = source.offset
            hit = yield Until(markers, prose, self._limit)
            output.paint(region, start, hit.start)
            if hit.role == "fence":
                prose.write((yield from quoting.read_fence(hit)))
                output.paint(region, hit.start, source.offset)
                continue
            if hit.role in self._plan.openers:
                following = yield from self._opener(hit, prose, quoting)
            else:
                following = yield from self._marker(hit, prose, quoting)
            if following:
                if region == "reasoning":
                    self._begin_answer(source.offset if following == "header" else hit.start)
                return following

    def _text(self, prose: Prose, start: int, end: int) -> None:
        """What was held as a marker or a call is text after all."""
        if self._limit is not None:
            end = min(end, max(self._limit, start + 1))
        prose.write(self._source.slice(start, end))
        self._output.paint("content" if prose is self._output.content else "reasoning", start, end)
        self._source.seek(end)

    def _marker(self, hit: Hit, prose: Prose, quoting: Quoting) -> Steps[Region | None]:
        """Any marker in prose but a call's opener. Gives the next region, or None if the prose goes on."""
        source = self._source
        if hit.role == EOF and source.finish == "length" and hit.text.strip("`~"):
            return self._cut(hit)
        if hit.role in (EOF, LIMIT):
            if hit.text:
                self._text(prose, hit.start, hit.end)
            prose.flush()
            self.ran_out = hit.role == EOF and source.offset == source.size
            return "done"
        quoted = yield from quoting.covers(hit, ends_turn=hit.role in ("end", "run on"))
        if quoted or (hit.role == "stray closer" and not self._closer_owed):
            self._text(prose, hit.start, hit.end)
            return None
        if hit.role == "stray closer":
            self._closer_owed = False
            return None
        if hit.role == "end":
            prose.flush()
            return "done"
        if hit.role != "close":
            source.seek(hit.start)
        self._pause()
        return "done" if hit.role == "run on" else "header"

    def _cut(self, hit: Hit) -> Region:
        self.ran_out = True
        self._output.report_cut(hit.text, hit.start)
        return "done"

    def _opener(self, hit: Hit, prose: Prose, quoting: Quoting) -> Steps[Region | None]:
        opener, source = self._plan.openers[hit.role], self._source
        if opener.kind != "wrapped" and hit.text[0] in "{[" and _INSIDE_JSON.search(source.before(hit.start, 64)):
            self._text(prose, hit.start, hit.start + 1)
            return None
        quoted = bool(quoting.fence) or quoting.inline(hit)
        if quoted or prose is self._output.reasoning:
            finding, end = yield from self._trials.talk(hit, opener, may_close=not quoted)
        elif opener.kind == "bare" and (self._options.tools is None or not quoting.starts_line(hit)):
            finding, end = yield from self._trials.bare(hit, opener)
        elif opener.kind == "orphan":
            finding, end = yield from self._trials.orphan(hit, opener)
        else:
            finding, end = "real", hit.start
        if finding == "real":
            self._begin_answer(hit.start)
            # The cut may have hidden that the call was a draft, so the reason must show it.
            self._output.cut |= prose is self._output.reasoning and source.finish == "length"
            return (yield from self._calls(hit, opener))
        if finding == "undecided":
            self._output.report("undecided_call", source.slice(hit.start, end), hit.start)
        self._text(prose, hit.start, end)
        return None

    def _calls(self, hit: Hit, opener: Opener) -> Steps[Region | None]:
        source, output, options = self._source, self._output, self._options
        if "recipient" in hit.holes and hit.holes["recipient"] not in (options.tools or ()):
            return (yield from self._skip_message(hit))
        section = yield from read_section(source, hit.start, opener, options, output)
        attempts, wrapped = section.attempts, opener.kind == "wrapped"
        if section.verdict == "absent":
            self._text(output.content, hit.start, hit.end if wrapped else hit.start + 1)
            if wrapped:
                output.report("malformed_call", hit.text, hit.start, "No call follows this opener.")
            return None
        if section.verdict == "truncated":
            self.ran_out = True
            return "done"
        if attempts.completed or (wrapped and (attempts.named or section.plan.syntax.ends_turn)):
            self._past_call, self._closer_owed = True, attempts.closer_owed
            self._limit = None if self._max_prose is None else source.offset + self._max_prose
            if section.plan.syntax.ends_turn or (attempts.completed and not options.parallel_calls):
                return "done"
        return "header" if section.verdict == "complete" or self._plan.routed else "content"

    def _skip_message(self, hit: Hit) -> Steps[Region]:
        while (end := (yield Until(self._markers("content"), Channel()))).role not in ("close", "end", EOF):
            pass
        self._source.seek(end.end if end.role == EOF else end.start)
        self._output.report("unknown_recipient", self._source.slice(hit.start, self._source.offset), hit.start)
        self._output.paint("dropped", hit.start, self._source.offset)
        self._pause()
        return "header"
