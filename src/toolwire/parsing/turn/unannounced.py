"""Calls that no sound opener announces. They are looked for where prose would start, and at a call's tag in prose."""

import re
from enum import Enum, auto

from toolwire.parsing.calls.aftermath import skip_remains
from toolwire.parsing.calls.rereading import Rereader
from toolwire.parsing.emitter import Emitter
from toolwire.parsing.limits import MAX_LOOKAHEAD
from toolwire.parsing.options import ParserOptions
from toolwire.parsing.recovery.outcome import Place
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.channels import Channel
from toolwire.parsing.scan.lexer import MarkerMatch
from toolwire.parsing.scan.scanners import Expect, StartsWith, Steps, Until
from toolwire.parsing.scan.source import Source
from toolwire.parsing.turn.plan import TurnPlan

_AFTER_CALL = (roles.END, roles.SECTION_OPEN, roles.CALL_OPEN)
_IN_SENTENCE = re.compile(r"\w (?:<[^<>]*|[`\"'])?\Z")
_MAX_NAMES = 3  # Before a tag. Each is tried as the start of its call.


class Found(Enum):
    NOTHING = auto()  # The source is where it was.
    REMAINS = auto()  # Of the closers of the call before.
    CALLS = auto()
    FAILURE = auto()  # A call was plainly meant. Its text is accounted for.
    CUT = auto()


class UnannouncedCalls:
    def __init__(self, plan: TurnPlan, source: Source, emitter: Emitter, options: ParserOptions) -> None:
        self._plan = plan
        self._source = source
        self._emitter = emitter
        self._options = options
        self._names = tuple(options.tools) if options.repair and options.tools and plan.format.calls else ()
        self._searched = 0  # No call that is still to be found starts before this offset.
        self._stray_tags = 0

    def before_prose(self, start: int, place: Place, *, past_call: bool) -> Steps[Found]:
        source = self._source
        source.seek(start)
        self._searched = start
        plan = self._plan
        may_skip = past_call and self._options.repair
        if may_skip and (yield from skip_remains(source, self._emitter, plan.framing, plan.recovery_stops)):
            return Found.REMAINS
        # Most prose is told from a call by its first character.
        if not (self._names and (yield StartsWith(plan.framing.leads + self._names))):
            return Found.NOTHING
        return (yield from self.read(start, place))

    def read(self, start: int, place: Place, sent_until: int = 0) -> Steps[Found]:
        if not self._names:
            return Found.NOTHING
        rereader = Rereader(self._source, self._emitter, self._plan.format, self._options)
        recovered = yield from rereader.recover(start, self._plan.recovery_stops, place, sent_until=sent_until)
        if recovered.calls:
            return Found.CALLS
        if recovered.attempted and place is Place.LEADING:
            return (yield from self._fail(start, recovered.attempted))
        return Found.NOTHING

    def at_stray_tag(self, tag: MarkerMatch, prose_start: int) -> Steps[Found]:
        """The tag may begin a call, or stand in one whose first words have already gone out as content."""
        start = max(prose_start, self._searched, tag.start - MAX_LOOKAHEAD)
        before = self._source.slice(start, tag.start)
        self._searched = tag.start
        names = {start + at for name in self._names if (at := before.rfind(name)) >= 0 and _stands_out(before, at)}
        for offset in (tag.start, *sorted(names, reverse=True)[:_MAX_NAMES]):
            if (yield from self.read(offset, Place.AMID_PROSE, sent_until=tag.start)) is Found.CALLS:
                return Found.CALLS
        self._stray_tags += 1
        if self._names and not self._emitter.has_failure:
            is_last = (names or self._stray_tags > 1) and (yield from self._ends_call(tag))
            if is_last or tag.start == prose_start:
                self._emitter.report("stray_marker", tag.text, tag.start, "It may be what is left of a call.")
        return Found.NOTHING

    def _ends_call(self, tag: MarkerMatch) -> Steps[bool]:
        """Tags that end the turn, or come right before a call, were an attempt at a call themselves."""
        following = yield Expect(self._plan.recovery_stops, tag.end + 8)
        self._source.seek(tag.end)
        return following.role in _AFTER_CALL or (following.role is roles.EOF and self._source.finish == "stop")

    def _fail(self, start: int, name: str) -> Steps[Found]:
        source = self._source
        source.seek(start)
        stop = yield Until(self._plan.turn_ends, Channel())
        if stop.role is roles.EOF and source.finish == "length":
            self._emitter.report_cut(source.slice(start, source.size), start)
            return Found.CUT
        end = stop.text_end
        source.seek(end)
        raw = source.slice(start, end)
        self._emitter.give_back(raw, start)
        self._emitter.report_malformed(raw, start, "Its opener is damaged or missing, and so is more of it.", name)
        return Found.FAILURE


def _stands_out(text: str, at: int) -> bool:
    """A call's name, or the tag that holds it, does not follow the words of a sentence."""
    return not _IN_SENTENCE.search(text, max(0, at - 64), at)
