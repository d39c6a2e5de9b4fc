"""One call, from its head to its closer: when it is complete, and what becomes of it otherwise."""

from enum import Enum, auto

from toolwire.parsing.calls.aftermath import ends_in_stray_quote, require_no_more_arguments, require_real_end
from toolwire.parsing.calls.call import BrokenCall, OpenCall, missing
from toolwire.parsing.calls.pending import PendingText
from toolwire.parsing.calls.plan import CallPlan
from toolwire.parsing.calls.rereading import Rereader
from toolwire.parsing.calls.settling import settle
from toolwire.parsing.emitter import Emitter, SpanKind
from toolwire.parsing.options import ParserOptions
from toolwire.parsing.recovery.outcome import Place, Recovered
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.channels import Channel
from toolwire.parsing.scan.lexer import MarkerMatch
from toolwire.parsing.scan.scanners import NEXT_CHARACTER, Expect, Skip, Steps, Until
from toolwire.parsing.scan.source import Source


class Verdict(Enum):
    ABSENT = auto()  # No call begins here after all, and nothing was emitted.
    COMPLETE = auto()
    TRUNCATED = auto()  # The output was cut inside it. Its text is in a problem, and nowhere else.
    MALFORMED = auto()  # Its text has become content.


class CallReader:
    """Reads the calls of one section, one at a time. In a `dry_run`, a malformed one is left where it broke."""

    def __init__(self, source: Source, emitter: Emitter, plan: CallPlan, options: ParserOptions, dry_run: bool) -> None:
        self._source = source
        self._emitter = emitter
        self._plan = plan
        self._options = options
        self._dry_run = dry_run
        self.pending = PendingText(source, emitter, plan, options)
        self.in_list = False  # The calls stand in a list that is still open.
        self.completed = 0
        self.named = False  # Some call got as far as a name.
        self.closer_owed = False  # A closer was taken for missing, and may yet come.

    def read(self, *, certain: bool) -> Steps[Verdict]:
        """With `certain`, what stands here is meant as a call even if it has no name."""
        plan = self._plan
        start = self._source.offset
        call = OpenCall(self._source, self._emitter, self._options, plan.format, must_be_declared=not plan.is_wrapped)
        try:
            if plan.is_orphan and not self.completed:
                call.note("missing_wrapper")
            head = (yield Expect(plan.head)) if plan.has_head else MarkerMatch(roles.CALL_OPEN, start)
            self._check_head(head)
            yield from plan.body.read(call, head)
            if call.empty and head.text and (yield from self._is_doubled(head)):
                raise BrokenCall("Its opening tag stands twice.")
            yield from self._read_end(call)
            arguments = call.arguments.closed()
            changed = settle(call, arguments)
        except BrokenCall as fault:
            return (yield from self._fail(call, fault, start, certain))
        call.report(start)
        if changed:
            self._emitter.complete_call_as(call.arguments, *changed)
        else:
            self._emitter.complete_call(call.arguments, arguments)
        self._emitter.content.pause()
        return self._count(calls=1)

    def recover(self, start: int, call: OpenCall | None = None) -> Steps[Recovered]:
        """Tries the general reader on the text from the offset `start`."""
        plan = self._plan
        begun = call.arguments if call and call.start else None
        place = Place.ANNOUNCED if plan.is_wrapped or (plan.is_bare and begun) else Place.AMID_PROSE
        rereader = Rereader(self._source, self._emitter, plan.format, self._options)
        outcome = yield from rereader.recover(start, plan.section_stops, place, begun)
        if outcome.calls:
            self.in_list = False
            self._count(len(outcome.calls))
        return outcome

    def give_up(self, start: int, name: str) -> Steps[Verdict]:
        """For a plain attempt at a call that has no sound head."""
        self.named = True
        self._source.seek(start)
        yield from self._skip_malformed(start, depth=0)
        if self._source.finish == "length" and self._source.offset == self._source.size:
            self.pending.report_cut()
            return Verdict.TRUNCATED
        self.pending.report_malformed("Its head is damaged, and so is more of it.", name)
        return Verdict.MALFORMED

    def _count(self, calls: int) -> Verdict:
        self.pending.start = self._source.offset
        self.named = True
        self.completed += calls
        return Verdict.COMPLETE

    # The two ends of a call.

    def _check_head(self, head: MarkerMatch) -> None:
        if head.role is not roles.CALL_OPEN:
            raise missing("Its opening tag", head)
        if self._emitter.spans is not None and (name := head.holes.get("name") or head.holes.get("id")):
            start = head.start + head.text.rfind(name)
            self._emitter.paint(SpanKind.NAME, start, start + len(name))

    def _is_doubled(self, head: MarkerMatch) -> Steps[bool]:
        """Read as two calls, it would run its tool twice."""
        start = self._source.offset
        is_doubled: bool = yield Skip(head.text)
        self._source.seek(start)
        return is_doubled

    def _read_end(self, call: OpenCall) -> Steps[None]:
        """Reads on until it is certain that no further argument follows."""
        plan = self._plan
        if plan.has_closer and not call.reread_arguments:
            body_end = self._source.offset
            closer = yield Expect(plan.after_body)
            if closer.role is not roles.CALL_CLOSE:
                yield from self._forgive_closer(call, closer, body_end)
        elif self.in_list:
            yield from self._require_list_to_go_on(call)
        if plan.has_section_closer and not self._options.repair:
            yield from self._require_section_to_go_on()
        looks_past = self._options.looks_past_calls and plan.may_end_early
        if looks_past or (not plan.has_closer and ends_in_stray_quote(self._source)):
            yield from require_real_end(self._source, plan)

    def _forgive_closer(self, call: OpenCall, found: MarkerMatch, body_end: int) -> Steps[None]:
        """A call stands without its closer only if it has no other reading."""
        plan = self._plan
        # A call may do without its opener or its closer, but not without both.
        doubtful = plan.is_orphan and found.role is not roles.SECTION_CLOSE
        if found.role is roles.OTHER and plan.body.may_go_on_with((yield NEXT_CHARACTER)):
            doubtful = True
        if found.role is not roles.EOF:
            self._source.seek(body_end)
        elif self._source.finish == "length":
            doubtful = True
        if doubtful or (call.empty and not call.may_be_empty()):
            raise missing("Its closing tag", found)
        call.note("missing_closer")
        if found.role is roles.OTHER:
            yield from require_no_more_arguments(self._source, plan)
        self.closer_owed = found.role is roles.OTHER

    def _require_list_to_go_on(self, call: OpenCall) -> Steps[None]:
        """In a list, the comma or the bracket does the work of a closer. It is left for the section to read."""
        body_end = self._source.offset
        following = yield Expect(self._plan.between_calls)
        if following.role not in (roles.SEPARATOR, roles.LIST_CLOSE, roles.CALL_OPEN):
            self._source.seek(following.start)
            raise missing("The list's closing bracket", following)
        if following.role is roles.CALL_OPEN:
            call.note("noise", "A comma is missing after the call.")
        self._source.seek(body_end)

    def _require_section_to_go_on(self) -> Steps[None]:
        """Without repairs, a call cannot be passed on before it is known that its wrapper needs none."""
        call_end = self._source.offset
        following = yield Expect(self._plan.between_calls)
        while following.role in (roles.SEPARATOR, roles.LIST_CLOSE):
            following = yield Expect(self._plan.between_calls)
        self._source.seek(call_end)
        was_cut = following.role is roles.EOF and self._source.finish == "length"
        if not was_cut and following.role not in (roles.CALL_OPEN, roles.SECTION_CLOSE):
            raise BrokenCall("Its wrapper's closing tag is missing.")

    # A call that broke.

    def _fail(self, call: OpenCall, fault: BrokenCall, start: int, certain: bool) -> Steps[Verdict]:
        if call.start:
            self.named = True
        if fault.at_end and self._source.finish == "length":
            self.pending.report_cut()
            call.abandon("truncated")
            return Verdict.TRUNCATED
        is_absent = not call.start and (call.must_be_declared or not (certain or call.certain))
        if is_absent and not certain:
            return Verdict.ABSENT  # Another syntax may read it, so it is too early to recover it.
        if not fault.is_skipped and (yield from self.recover(start, call)).calls:
            return Verdict.COMPLETE
        if is_absent:
            return Verdict.ABSENT
        if not self._dry_run:
            if not fault.is_skipped:
                yield from self._skip_malformed(start, call.depth)
            if call.start:
                self.pending.report_malformed(
                    fault.reason, call.meant_name or call.start.name, sent=call.arguments.is_sent
                )
            else:
                yield from self.pending.report_nameless(fault.reason)
            call.abandon("malformed")
        return Verdict.MALFORMED

    def _skip_malformed(self, start: int, depth: int) -> Steps[None]:
        """Reads to the end of a malformed call. Where it has no closer, its `depth` open brackets show that end."""
        plan = self._plan
        if not (depth or plan.has_closer or plan.has_section_closer or plan.has_opening_tag):
            return
        open_quote = ""
        while True:
            marker = yield Until(plan.in_malformed, Channel())
            role = marker.role
            if role in (roles.CALL_CLOSE, roles.EOF):
                return
            # The call's own opener is still unread if its head broke. To stop there would make no progress.
            opens_next = role is roles.CALL_OPEN and not open_quote and marker.start > start
            if opens_next or role in (roles.SECTION_CLOSE, roles.END):
                self._source.seek(marker.start)
                return
            if open_quote:
                if role is roles.QUOTE and marker.text == open_quote:
                    open_quote = ""
            elif role is roles.QUOTE:
                open_quote = marker.text
            elif role is roles.OPENING_BRACKET:
                depth += 1
            elif role is roles.CLOSING_BRACKET:
                depth -= 1
                if depth <= 0:
                    return
