"""The coroutine at the bottom of the stack. It reads what stands between regions, until the turn is done."""

from toolwire.format.openers import Wrapping
from toolwire.format.state import reasoning_is_open
from toolwire.parsing.emitter import Emitter
from toolwire.parsing.limits import MAX_LAYOUT
from toolwire.parsing.options import ParserOptions
from toolwire.parsing.recovery.outcome import Place
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.lexer import MarkerMatch
from toolwire.parsing.scan.scanners import Expect, Peek, Steps
from toolwire.parsing.scan.source import Source
from toolwire.parsing.turn.headers import Headers
from toolwire.parsing.turn.lookahead import Judgement, Lookahead
from toolwire.parsing.turn.plan import Opener, TurnPlan
from toolwire.parsing.turn.progress import Region, TurnProgress
from toolwire.parsing.turn.prose import ProseReader
from toolwire.parsing.turn.sections import Sections
from toolwire.parsing.turn.thoughts import skip_twin_opener, take_bare_label

_BRACES = Peek(r"\}{0,8}")


class TurnReader:
    def __init__(
        self, plan: TurnPlan, source: Source, emitter: Emitter, options: ParserOptions, progress: TurnProgress
    ) -> None:
        self._plan = plan
        self._source = source
        self._emitter = emitter
        self._options = options
        self._progress = progress
        self._lookahead = Lookahead(plan, source, options)
        self._headers = Headers(plan, source, emitter, options, self._lookahead)
        self._sections = Sections(plan, source, emitter, options, progress)
        self._prose = ProseReader(plan, source, emitter, options, progress, self._sections, self._lookahead)

    def read(self, prompt: str) -> Steps[None]:
        region = Region.HEADER
        if prompt:
            self._headers.follow(prompt)
            if reasoning_is_open(self._plan.format, prompt):
                region = yield from self._resume_reasoning()
        while region is not Region.DONE:
            if region is Region.HEADER:
                region = yield from self._header()
            else:
                region = yield from self._prose.read(in_reasoning=region is Region.REASONING)
        self._progress.begin_answer(self._source.offset)

    def _resume_reasoning(self) -> Steps[Region]:
        """A model may repeat the opener that its prompt ends with, or go straight to its answer."""
        self._progress.pause()
        marker = yield Expect(self._progress.lexers.region_openers, MAX_LAYOUT)
        if marker.role is roles.CONTENT_OPEN:
            self._progress.begin_answer(marker.start)
            return Region.CONTENT
        if marker.role is not roles.REASONING_OPEN:
            self._source.seek(0)
        return Region.REASONING

    def _header(self) -> Steps[Region]:
        progress = self._progress
        start = self._source.offset
        if progress.prose_limit is not None and start > progress.prose_limit + MAX_LAYOUT:
            return Region.DONE  # Markers with no text between them must not go on for ever either.
        is_answer = False
        if self._plan.has_blank_header:
            progress.pause()  # The line break is no part of the answer.
            is_answer = yield from self._headers.is_empty()
        starts_message = self._plan.routed and self._headers.starts_message(start)
        lexer = progress.lexers.region_openers if is_answer else progress.lexers.header
        marker = yield Expect(lexer, start + MAX_LAYOUT)
        if (yield from self._opens_reasoning(marker, start)):
            progress.pause()
            return Region.REASONING
        progress.begin_answer(start)
        region = yield from self._after_markup(marker)
        if not (region or is_answer):
            region = yield from self._after_calls(marker, start, starts_message=starts_message)
        if region:
            return region
        self._source.seek(start)
        return Region.CONTENT

    def _opens_reasoning(self, marker: MarkerMatch, start: int) -> Steps[bool]:
        plan = self._plan
        may_reason = plan.reasons_in_messages or self._options.reasons_again or not self._progress.reasoned
        if marker.role is roles.REASONING_OPEN and may_reason:
            if self._options.repair and not plan.reasons_in_messages:
                yield from skip_twin_opener(self._source, self._progress.lexers.region_openers)
            return True
        if start == 0 and marker.role is roles.OTHER and plan.reasoning_label and self._options.repair:
            return (yield from take_bare_label(self._source, self._emitter, plan))
        return False

    def _after_markup(self, marker: MarkerMatch) -> Steps[Region | None]:
        """Takes a marker that opens content or closes something, or one that was cut. None for anything else."""
        role = marker.role
        if role is roles.CONTENT_OPEN:
            return (yield from self._open_content(marker))
        if role is roles.REGION_CLOSE:
            self._progress.pause()
            return Region.HEADER
        if role is roles.STRAY_CLOSER:
            self._emitter.report("noise", marker.text, marker.start, "It closes nothing.")
            return Region.HEADER
        was_cut = role is roles.EOF and self._source.finish == "length" and marker.text
        if was_cut and not self._headers.is_cut_word(marker):
            return self._progress.cut(marker)
        return None

    def _open_content(self, opener: MarkerMatch) -> Steps[Region]:
        if self._plan.hides_recipient(opener.text):
            if region := (yield from self._sections.recover(opener.start, Place.ANNOUNCED)):
                return region
            self._emitter.report("malformed_call", opener.text, opener.start, "Its header names no tool.")
        if self._plan.has_several_content_openers:
            yield from skip_twin_opener(self._source, self._progress.lexers.content_openers, roles.CONTENT_OPEN)
        self._progress.pause()
        return Region.CONTENT

    def _after_calls(self, marker: MarkerMatch, start: int, *, starts_message: bool) -> Steps[Region | None]:
        """Takes calls that begin here, or what is left of the last one. None if prose begins instead."""
        role = marker.role
        touches_call = self._progress.past_call and marker.start == start and role is roles.OTHER
        if touches_call and (yield from self._is_surplus(start)):
            return Region.HEADER
        if isinstance(role, Opener):
            opens_call = role.wrapping is Wrapping.WRAPPED
            if role.wrapping is Wrapping.BARE and self._plan.routed:
                # A message's text is not searched for such an opener, so it counts here or nowhere.
                in_doubt = self._progress.doubted_opener_end == start
                opens_call = yield from self._headers.opens_call(
                    marker, role, starts_message=starts_message, in_doubt=in_doubt
                )
            if opens_call:
                return (yield from self._sections.read(marker, role)) or Region.CONTENT
        if marker.text or role is roles.OTHER:
            return (yield from self._before_prose(marker))
        return None

    def _before_prose(self, marker: MarkerMatch) -> Steps[Region | None]:
        """What stands where prose would start may be a call with no sound opener, or the remains of the last one."""
        role = marker.role
        # Where a turn is a series of messages, each is an answer by itself.
        is_first = self._plan.routed or not (self._progress.past_call or self._emitter.content.has_text)
        is_first = is_first and not self._options.answers_in_json
        self._progress.answer_start = marker.start if is_first else None
        if isinstance(role, Opener) and role.wrapping is Wrapping.WHOLE_ANSWER:
            if is_first and (yield from self._lookahead.in_code(marker, role)).judgement is Judgement.REAL:
                return (yield from self._sections.read(marker, role))
        elif role is not roles.OTHER and role is not roles.EOF:
            return None  # The search of prose will find this marker again.
        place = Place.LEADING if is_first else Place.AMID_PROSE
        return (yield from self._sections.recover_before_prose(marker.start, place))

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
