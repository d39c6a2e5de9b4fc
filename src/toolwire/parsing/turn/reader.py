"""The coroutine at the bottom of the stack, which goes from region to region until the turn is done.

A method that handles a marker in prose gives the next region, or None if the same stretch of prose goes on.
"""

import re
from enum import Enum, auto

from toolwire.format.openers import Wrapping
from toolwire.parsing.calls.reader import Verdict
from toolwire.parsing.calls.section import Section, read_section
from toolwire.parsing.emitter import Emitter, SpanKind
from toolwire.parsing.limits import MAX_LAYOUT
from toolwire.parsing.options import ParserOptions
from toolwire.parsing.recovery.framing import follows_words
from toolwire.parsing.recovery.outcome import Place
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.channels import Channel, ProseChannel
from toolwire.parsing.scan.lexer import MarkerMatch
from toolwire.parsing.scan.scanners import Expect, Peek, Steps, Until
from toolwire.parsing.scan.source import Source
from toolwire.parsing.turn.lookahead import Finding, Judgement, Lookahead
from toolwire.parsing.turn.plan import Opener, TurnPlan
from toolwire.parsing.turn.quoting import Quoting
from toolwire.parsing.turn.thoughts import skip_twin_opener, take_bare_label
from toolwire.parsing.turn.unannounced import Found, UnannouncedCalls

_INSIDE_JSON = re.compile(r'(?:"\s*:|[\[,])\s*\Z')
_BRACES = Peek(r"\}{0,8}")
_STRAYS = (roles.STRAY_TAG, roles.LATE_CLOSER, roles.EMPTY_REASONING)


class Region(Enum):
    HEADER = auto()  # The place between two regions, where the next one may announce itself.
    REASONING = auto()
    CONTENT = auto()
    DONE = auto()


class TurnReader:
    def __init__(
        self, plan: TurnPlan, source: Source, emitter: Emitter, options: ParserOptions, max_trailing_prose: int | None
    ) -> None:
        self.ran_out = False  # The input ended before the turn did.
        self.answer_offset: int | None = None  # Where reasoning ended, or turned out to be absent.
        self._plan = plan
        self._source = source
        self._emitter = emitter
        self._options = options
        self._max_trailing_prose = max_trailing_prose
        self._lookahead = Lookahead(plan, source, options)
        self._unannounced = UnannouncedCalls(plan, source, emitter, options)
        self._lexers = plan.lexers(past_call=False, orphans=options.allows_orphans)
        self._reasoned = False
        self._past_call = False
        self._prose_limit: int | None = None  # The offset at which prose after the latest call becomes run-on.
        self._closer_owed = False  # The latest call lacked a closer, which may yet come.
        self._answer_start: int | None = None  # Where a call that has no opener may stand.
        self._prose_start = 0  # Of the content since the latest call.

    def read(self, *, reasoning_is_open: bool) -> Steps[None]:
        region = (yield from self._resume_reasoning()) if reasoning_is_open else Region.HEADER
        while region is not Region.DONE:
            if region is Region.HEADER:
                region = yield from self._header()
            else:
                region = yield from self._prose(in_reasoning=region is Region.REASONING)
        self._begin_answer(self._source.offset)

    # Between regions.

    def _resume_reasoning(self) -> Steps[Region]:
        """A model may repeat the opener that its prompt ends with, or go straight to its answer."""
        self._pause()
        marker = yield Expect(self._lexers.resumed_reasoning, MAX_LAYOUT)
        if marker.role is roles.CONTENT_OPEN:
            self._begin_answer(marker.start)
            return Region.CONTENT
        if marker.role is not roles.REASONING_OPEN:
            self._source.seek(0)
        return Region.REASONING

    def _header(self) -> Steps[Region]:
        start = self._source.offset
        marker = yield Expect(self._lexers.header, start + MAX_LAYOUT)
        role = marker.role
        if self._prose_limit is not None and start > self._prose_limit + MAX_LAYOUT:
            self._source.seek(start)  # Markers with no text between them must not go on for ever either.
            return Region.DONE
        if role is roles.REASONING_OPEN and (self._plan.routed or not self._reasoned):
            if self._options.repair and not self._plan.routed:
                yield from skip_twin_opener(self._source, self._lexers.resumed_reasoning)
            self._pause()
            return Region.REASONING
        may_be_label = start == 0 and role is roles.OTHER and self._plan.reasoning_label and self._options.repair
        if may_be_label and (yield from take_bare_label(self._source, self._emitter, self._plan)):
            self._pause()
            return Region.REASONING
        self._begin_answer(start)
        if role is roles.CONTENT_OPEN and self._plan.hides_recipient(marker.text):
            if region := self._after_unannounced((yield from self._unannounced.read(marker.start, Place.ANNOUNCED))):
                return region
            self._emitter.report("malformed_call", marker.text, marker.start, "Its header names no tool.")
        if role is roles.CONTENT_OPEN or role is roles.REGION_CLOSE:
            self._pause()
            return Region.CONTENT if role is roles.CONTENT_OPEN else Region.HEADER
        if role is roles.STRAY_CLOSER:
            self._emitter.report("noise", marker.text, marker.start, "It closes nothing.")
            return Region.HEADER
        if role is roles.EOF and self._source.finish == "length" and marker.text:
            return self._cut(marker)
        if self._past_call and marker.start == start and role is roles.OTHER and (yield from self._is_surplus(start)):
            return Region.HEADER
        if isinstance(role, Opener) and role.wrapping is Wrapping.WRAPPED:
            return (yield from self._calls(marker, role)) or Region.CONTENT
        if (marker.text or role is roles.OTHER) and (region := (yield from self._before_prose(marker))):
            return region
        self._source.seek(start)
        return Region.CONTENT

    def _before_prose(self, marker: MarkerMatch) -> Steps[Region | None]:
        """What stands where prose would start may be a call with no sound opener, or the remains of the last one."""
        role = marker.role
        # Where a turn is a series of messages, each is an answer by itself.
        is_first = self._plan.routed or not (self._past_call or self._emitter.content.has_text)
        is_first = is_first and not self._options.answers_in_json
        self._answer_start = marker.start if is_first else None
        if isinstance(role, Opener) and role.wrapping is Wrapping.WHOLE_ANSWER:
            if is_first and (yield from self._lookahead.in_code(marker, role)).judgement is Judgement.REAL:
                return (yield from self._calls(marker, role))
        elif role is not roles.OTHER and role is not roles.EOF:
            return None  # The search of prose will find this marker again.
        place = Place.LEADING if is_first else Place.AMID_PROSE
        found = yield from self._unannounced.before_prose(marker.start, place, past_call=self._past_call)
        return self._after_unannounced(found)

    def _is_surplus(self, offset: int) -> Steps[bool]:
        """Takes braces too many after a call. With more after them, or a comma, its arguments closed too early."""
        braces, following = yield _BRACES
        if braces and following in ("", "\n", "<") and self._options.repair:
            self._source.seek(offset + len(braces))
            self._emitter.report("noise", braces, offset, "It closes nothing.")
            return True
        if braces or following == ",":
            self._emitter.report("malformed_call", braces or following, offset, "It follows a whole one.")
        return False

    # In reasoning or content.

    def _prose(self, *, in_reasoning: bool) -> Steps[Region]:
        source = self._source
        if in_reasoning:
            self._reasoned = True
        prose = self._emitter.reasoning if in_reasoning else self._emitter.content
        lexer = self._lexers.reasoning if in_reasoning else self._lexers.content
        quoting = Quoting(source)
        following: Region | None = None
        while following is None:
            start = source.offset
            marker = yield Until(lexer, prose, self._prose_limit)
            self._paint(prose, start, marker.start)
            if marker.role is roles.FENCE:
                prose.write((yield from quoting.read_fence(marker)))
                self._paint(prose, marker.start, source.offset)
            elif marker.role is roles.EOF or marker.role is roles.LIMIT:
                following = self._end_of_prose(marker, prose)
            elif marker.role in _STRAYS or (marker.role is roles.STRAY_CLOSER and not self._closer_owed):
                following = yield from self._stray(marker, prose, quoting)
            elif isinstance(marker.role, Opener):
                following = yield from self._opener(marker, marker.role, prose, quoting)
            else:
                following = yield from self._other_marker(marker, prose, quoting)
        if in_reasoning:
            self._begin_answer(source.offset if following is Region.HEADER else marker.start)
        return following

    def _end_of_prose(self, rest: MarkerMatch, prose: ProseChannel) -> Region:
        """The input has ended, or the prose after a call has passed its limit."""
        source = self._source
        at_eof = rest.role is roles.EOF
        if at_eof and source.finish == "length" and rest.text.strip("`~"):  # Half a fence is only text.
            return self._cut(rest)
        if rest.text:
            self._emit_as_text(prose, rest.start, rest.end)
        prose.flush()
        self.ran_out = at_eof and source.offset == source.size
        return Region.DONE

    def _other_marker(self, marker: MarkerMatch, prose: ProseChannel, quoting: Quoting) -> Steps[Region | None]:
        role = marker.role
        if (yield from quoting.is_mentioned(marker)):
            self._emit_as_text(prose, marker.start, marker.end)
            return None
        if role is roles.STRAY_CLOSER:
            self._closer_owed = False
            return None
        if role is roles.END:
            prose.flush()
            return Region.DONE
        if role is not roles.REGION_CLOSE:
            self._source.seek(marker.start)  # It belongs to what follows.
        self._pause()
        return Region.DONE if role is roles.RUN_ON else Region.HEADER

    def _stray(self, marker: MarkerMatch, prose: ProseChannel, quoting: Quoting) -> Steps[Region | None]:
        """A marker that has no place here. It is talk about itself, or a sign that something went wrong."""
        role = marker.role
        is_talk = quoting.is_in_code(marker) or follows_words(self._source.before(marker.start, 8))
        if not is_talk and prose is self._emitter.content:
            if role is roles.LATE_CLOSER:
                self._emitter.report("stray_marker", marker.text, marker.start, "What is before it may be reasoning.")
            elif role is not roles.EMPTY_REASONING:
                found = yield from self._unannounced.at_stray_tag(marker, self._prose_start)
                if region := self._after_unannounced(found):
                    return region
            elif self._options.repair:
                self._emitter.report("noise", marker.text, marker.start, "It is reasoning with nothing in it.")
                return None
        self._emit_as_text(prose, marker.start, marker.end)
        return None

    def _opener(
        self, marker: MarkerMatch, opener: Opener, prose: ProseChannel, quoting: Quoting
    ) -> Steps[Region | None]:
        source = self._source
        if opener.wrapping is not Wrapping.WRAPPED and self._is_inside_json(marker):
            self._emit_as_text(prose, marker.start, marker.start + 1)
            return None
        in_reasoning = prose is self._emitter.reasoning
        finding = yield from self._judge(marker, opener, quoting, in_reasoning)
        if finding.judgement is Judgement.REAL:
            self._begin_answer(marker.start)
            if in_reasoning and source.finish == "length":
                self._emitter.cut = True  # The cut may have hidden that the call was a draft.
            return (yield from self._calls(marker, opener))
        if finding.judgement is Judgement.UNDECIDED:
            self._emitter.report("undecided_call", source.slice(marker.start, finding.end), marker.start)
        elif region := (yield from self._recover_answer(marker)):
            return region
        self._emit_as_text(prose, marker.start, finding.end)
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
        if opener.wrapping is Wrapping.ORPHAN and self._emitter.content.has_text and not self._past_call:
            return (yield from self._lookahead.orphan_after_prose(marker, opener, quoting.starts_line(marker)))
        if opener.wrapping is Wrapping.ORPHAN:
            return (yield from self._lookahead.orphan(marker, opener))
        return Finding(Judgement.REAL, marker.start)

    # Calls.

    def _calls(self, marker: MarkerMatch, opener: Opener) -> Steps[Region | None]:
        if "recipient" in marker.holes and not self._options.declares(marker.holes["recipient"]):
            return (yield from self._after_unknown_recipient(marker))
        section = yield from read_section(self._source, marker.start, opener.plans, self._options, self._emitter)
        if section.verdict is Verdict.ABSENT:
            if opener.wrapping is not Wrapping.WRAPPED and (region := (yield from self._recover_answer(marker))):
                return region
            self._emit_false_opener(marker, opener)
            return None
        if section.verdict is Verdict.TRUNCATED:
            self.ran_out = True
            return Region.DONE
        return self._after_section(section)

    def _emit_false_opener(self, marker: MarkerMatch, opener: Opener) -> None:
        if opener.wrapping is Wrapping.WRAPPED:
            self._emit_as_text(self._emitter.content, marker.start, marker.end)
            self._emitter.report("malformed_call", marker.text, marker.start, "No call follows this opener.")
        else:
            self._emit_as_text(self._emitter.content, marker.start, marker.start + 1)

    def _after_section(self, section: Section) -> Region:
        calls = section.calls
        ends_turn = section.plan.syntax.ends_turn
        # A malformed call counts too if it was plainly meant: the model will go on as if it had made one.
        if calls.completed or (section.plan.is_wrapped and (calls.named or ends_turn)):
            self._closer_owed = calls.closer_owed
            self._pass_call()
            if ends_turn or (calls.completed and not self._options.parallel_calls):
                return Region.DONE
        self._prose_start = self._source.offset
        return Region.HEADER if section.verdict is Verdict.COMPLETE or self._plan.routed else Region.CONTENT

    def _recover_answer(self, opener: MarkerMatch) -> Steps[Region | None]:
        """The answer starts like a call without its wrapper, but the format's own reader found none."""
        if opener.start != self._answer_start:
            return None
        return self._after_unannounced((yield from self._unannounced.read(opener.start, Place.LEADING)))

    def _after_unannounced(self, found: Found) -> Region | None:
        if found is Found.NOTHING:
            return None
        if found is Found.REMAINS:
            return Region.HEADER
        if found is Found.CUT:
            self.ran_out = True
            return Region.DONE
        self._pass_call()
        if found is Found.FAILURE:
            return Region.CONTENT
        is_last = self._plan.format.calls[0].ends_turn or not self._options.parallel_calls
        return Region.DONE if is_last else Region.HEADER

    def _pass_call(self) -> None:
        self._past_call = True
        self._prose_start = self._source.offset
        self._lexers = self._plan.lexers(past_call=True, orphans=self._options.allows_orphans)
        if self._max_trailing_prose is not None:
            self._prose_limit = self._source.offset + self._max_trailing_prose

    def _after_unknown_recipient(self, header: MarkerMatch) -> Steps[Region]:
        """Drops a message whose recipient is no declared tool, unless its header says that it is the answer."""
        source = self._source
        if self._options.repair and self._plan.opens_answer(header.text):
            self._emitter.report("noise", header.text, header.start, "It names a recipient for the answer.")
            source.seek(header.end)
            self._pause()
            return Region.CONTENT
        while True:
            marker = yield Until(self._lexers.content, Channel())
            if marker.role in (roles.REGION_CLOSE, roles.END, roles.EOF):
                break
        end = marker.end if marker.role is roles.EOF else marker.start
        source.seek(end)
        self._emitter.report("unknown_recipient", source.slice(header.start, end), header.start)
        self._emitter.paint(SpanKind.DROPPED, header.start, end)
        self._pause()
        return Region.HEADER

    # What all regions share.

    def _emit_as_text(self, prose: ProseChannel, start: int, end: int) -> None:
        """What was held as a marker or a call is text after all. It stops at the limit, but always makes progress."""
        if self._prose_limit is not None:
            end = min(end, max(self._prose_limit, start + 1))
        prose.write(self._source.slice(start, end))
        self._paint(prose, start, end)
        self._source.seek(end)

    def _paint(self, prose: ProseChannel, start: int, end: int) -> None:
        emitter = self._emitter
        if emitter.spans is not None:
            emitter.paint(SpanKind.CONTENT if prose is emitter.content else SpanKind.REASONING, start, end)

    def _pause(self) -> None:
        self._emitter.reasoning.pause("\n")
        self._emitter.content.pause("\n" if self._plan.routed else "")

    def _cut(self, unfinished: MarkerMatch) -> Region:
        self.ran_out = True
        self._emitter.report_cut(unfinished.text, unfinished.start)
        return Region.DONE

    def _begin_answer(self, offset: int) -> None:
        if self.answer_offset is None:
            self.answer_offset = offset
