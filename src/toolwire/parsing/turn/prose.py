"""One stretch of reasoning or content, and what each marker in it turns out to be.

A method that handles a marker gives the next region, or None if the same stretch goes on.
"""

import re

from toolwire.format.openers import Wrapping
from toolwire.format.spelling import MAX_NAME
from toolwire.parsing.emitter import Emitter
from toolwire.parsing.limits import MAX_LAYOUT
from toolwire.parsing.options import ParserOptions
from toolwire.parsing.recovery.framing import follows_words
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.channels import ProseChannel
from toolwire.parsing.scan.lexer import MarkerMatch
from toolwire.parsing.scan.scanners import Steps, Until
from toolwire.parsing.scan.source import Source
from toolwire.parsing.turn.lookahead import Finding, Judgement, Lookahead
from toolwire.parsing.turn.phrases import ends_content, ends_reasoning
from toolwire.parsing.turn.plan import Opener, TurnPlan
from toolwire.parsing.turn.progress import Region, TurnProgress
from toolwire.parsing.turn.quoting import Quoting
from toolwire.parsing.turn.sections import Sections

_INSIDE_JSON = re.compile(r'(?:"\s*:|[\[,])\s*\Z')
_STRAYS = (roles.STRAY_TAG, roles.LATE_CLOSER, roles.EMPTY_REASONING)


class ProseReader:
    def __init__(
        self,
        plan: TurnPlan,
        source: Source,
        emitter: Emitter,
        options: ParserOptions,
        progress: TurnProgress,
        sections: Sections,
        lookahead: Lookahead,
    ) -> None:
        self._plan = plan
        self._source = source
        self._emitter = emitter
        self._options = options
        self._progress = progress
        self._sections = sections
        self._lookahead = lookahead

    def read(self, *, in_reasoning: bool) -> Steps[Region]:
        source = self._source
        if in_reasoning:
            self._progress.reasoned = True
        prose = self._emitter.reasoning if in_reasoning else self._emitter.content
        lexer = self._progress.lexers.reasoning if in_reasoning else self._progress.lexers.content
        quoting = Quoting(source)
        following: Region | None = None
        while following is None:
            start = source.offset
            marker = yield Until(lexer, prose, self._progress.prose_limit)
            self._progress.paint(prose, start, marker.start)
            if marker.role is roles.FENCE:
                prose.write((yield from quoting.read_fence(marker)))
                self._progress.paint(prose, marker.start, source.offset)
            elif marker.role is roles.EOF or marker.role is roles.LIMIT:
                following = self._end_of_prose(marker, prose)
            elif marker.role is roles.STRAY_BODY:
                if not quoting.is_in_code(marker):
                    self._report_name_above(marker)
                self._progress.emit_as_text(prose, marker.start, marker.end)
            elif marker.role in _STRAYS or (marker.role is roles.STRAY_CLOSER and not self._progress.closer_owed):
                following = yield from self._stray(marker, prose, quoting)
            elif isinstance(marker.role, Opener):
                following = yield from self._opener(marker, marker.role, prose, quoting)
            else:
                following = yield from self._other_marker(marker, prose, quoting)
        if in_reasoning:
            self._progress.begin_answer(source.offset if following is Region.HEADER else marker.start)
        return following

    def _end_of_prose(self, rest: MarkerMatch, prose: ProseChannel) -> Region:
        """The input has ended, or the prose after a call has passed its limit."""
        source = self._source
        at_eof = rest.role is roles.EOF
        if at_eof and source.finish == "length" and rest.text.strip("`~"):  # Half a fence is only text.
            return self._progress.cut(rest)
        if rest.text:
            self._progress.emit_as_text(prose, rest.start, rest.end)
        prose.flush()
        self._progress.ran_out = at_eof and source.offset == source.size
        return Region.DONE

    def _other_marker(self, marker: MarkerMatch, prose: ProseChannel, quoting: Quoting) -> Steps[Region | None]:
        role = marker.role
        if (yield from self._is_quoted(marker, prose, quoting)):
            self._progress.emit_as_text(prose, marker.start, marker.end)
            return None
        if role is roles.STRAY_CLOSER:
            self._progress.closer_owed = False
            return None
        if role is roles.END:
            prose.flush()
            return Region.DONE
        if role is not roles.REGION_CLOSE:
            self._source.seek(marker.start)  # It belongs to what follows.
        elif quoting.is_in_code(marker) or follows_words(self._source.before(marker.start, 8)):
            self._progress.doubted_opener_end = self._source.offset
        self._progress.pause()
        return Region.DONE if role is roles.RUN_ON else Region.HEADER

    def _is_quoted(self, marker: MarkerMatch, prose: ProseChannel, quoting: Quoting) -> Steps[bool]:
        plan = self._plan
        if prose is self._emitter.reasoning and marker.text in plan.reasoning_phrases:
            return not (yield from ends_reasoning(marker, self._source, quoting, plan.reasoning_ends))
        if prose is self._emitter.content and marker.text in plan.content_phrases:
            return not (yield from ends_content(marker, self._source, quoting, self._progress.lexers.header))
        return (yield from quoting.is_mentioned(marker))

    def _stray(self, marker: MarkerMatch, prose: ProseChannel, quoting: Quoting) -> Steps[Region | None]:
        """A marker that has no place here. It is talk about itself, or a sign that something went wrong."""
        role = marker.role
        is_talk = quoting.is_in_code(marker) or follows_words(self._source.before(marker.start, 8))
        if not is_talk and prose is self._emitter.content:
            if role is roles.LATE_CLOSER:
                self._emitter.report("stray_marker", marker.text, marker.start, "What is before it may be reasoning.")
            elif role is not roles.EMPTY_REASONING:
                if region := (yield from self._sections.recover_at_tag(marker)):
                    return region
            elif self._options.repair:
                self._emitter.report("noise", marker.text, marker.start, "It is reasoning with nothing in it.")
                return None
        self._progress.emit_as_text(prose, marker.start, marker.end)
        return None

    def _opener(
        self, marker: MarkerMatch, opener: Opener, prose: ProseChannel, quoting: Quoting
    ) -> Steps[Region | None]:
        source = self._source
        if opener.wrapping is not Wrapping.WRAPPED and self._is_inside_json(marker):
            self._progress.emit_as_text(prose, marker.start, marker.start + 1)
            return None
        in_reasoning = prose is self._emitter.reasoning
        finding = yield from self._judge(marker, opener, quoting, in_reasoning)
        if finding.judgement is Judgement.REAL:
            self._progress.begin_answer(marker.start)
            if in_reasoning and source.finish == "length":
                self._emitter.cut = True  # The cut may have hidden that the call was a draft.
            return (yield from self._sections.read(marker, opener))
        if finding.judgement is Judgement.UNDECIDED:
            self._emitter.report("undecided_call", source.slice(marker.start, finding.end), marker.start)
        elif region := (yield from self._sections.recover_answer(marker)):
            return region
        self._progress.emit_as_text(prose, marker.start, finding.end)
        return None

    def _is_inside_json(self, marker: MarkerMatch) -> bool:
        """An object or a list that is part of a larger one is data, however much it looks like a call."""
        return marker.text[0] in "{[" and bool(_INSIDE_JSON.search(self._source.before(marker.start, 64)))

    def _judge(self, marker: MarkerMatch, opener: Opener, quoting: Quoting, in_reasoning: bool) -> Steps[Finding]:
        """Looks ahead if there is any doubt that the opener begins a real call."""
        if quoting.is_in_code(marker):
            return (yield from self._lookahead.in_code(marker, opener))
        if in_reasoning:
            return (yield from self._lookahead.in_reasoning(marker, opener))
        if opener.wrapping is Wrapping.BARE and (self._options.tools is None or not quoting.starts_line(marker)):
            return (yield from self._lookahead.in_sentence(marker, opener))
        if opener.wrapping is Wrapping.ORPHAN and self._emitter.content.has_text and not self._progress.past_call:
            return (yield from self._lookahead.orphan_after_prose(marker, opener, quoting.starts_line(marker)))
        if opener.wrapping is Wrapping.ORPHAN:
            return (yield from self._lookahead.orphan(marker, opener))
        return Finding(Judgement.REAL, marker.start)

    def _report_name_above(self, brace: MarkerMatch) -> None:
        """A tool's name that ends the line before a brace looks like a call. In an answer it is never one."""
        start = max(self._progress.prose_start, brace.start - MAX_NAME - MAX_LAYOUT)
        line, newline, indentation = self._source.slice(start, brace.start).rpartition("\n")
        line = line.rstrip()
        name = max(filter(line.endswith, self._options.tools or ()), key=len, default="")
        if name and newline and not indentation.strip() and not line.removesuffix(name).endswith(" "):
            start += len(line) - len(name)
            self._emitter.report("undecided_call", self._source.slice(start, brace.end), start)
