"""A run of calls with their wrapper, and whatever else stands inside it."""

import re
from collections.abc import Sequence

from toolwire.parsing.calls.aftermath import skip_remains
from toolwire.parsing.calls.plan import CallPlan
from toolwire.parsing.calls.reader import CallReader, Verdict
from toolwire.parsing.emitter import Emitter
from toolwire.parsing.limits import MAX_LAYOUT, MAX_NOISE
from toolwire.parsing.options import ParserOptions
from toolwire.parsing.recovery.framing import framing_of
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.channels import Channel
from toolwire.parsing.scan.lexer import Lexer, MarkerMatch
from toolwire.parsing.scan.scanners import NEXT_CHARACTER, Expect, Steps, Until
from toolwire.parsing.scan.source import Source

_MARKUP = re.compile(r"""[<>\[\]{}()"=]""")
_LIST_OPEN = Expect(Lexer({roles.LIST_OPEN: ("[",)}))


class Section:
    """In a `dry_run`, reading stops at the first fault.

    Many methods take `end`: the offset at which the section ends if it turns out that nothing more belongs to it.
    """

    def __init__(self, source: Source, emitter: Emitter, plan: CallPlan, options: ParserOptions, dry_run: bool) -> None:
        self.plan = plan
        self.calls = CallReader(source, emitter, plan, options, dry_run)
        self.verdict = Verdict.ABSENT  # That of the latest call.
        self._pending = self.calls.pending
        self._source = source
        self._emitter = emitter
        self._options = options
        self._dry_run = dry_run
        self._is_open = plan.may_repeat  # More calls, or a closer, may follow.

    def read(self, *, last_resort: bool) -> Steps[None]:
        """Only the `last_resort` among syntaxes with one opener searches on when no call follows that opener."""
        plan = self.plan
        if (plan.has_section or plan.may_list) and not (yield from self._enter()):
            return
        inside = self._source.offset
        self.verdict = yield from self.calls.read(certain=False)
        if self.verdict is Verdict.ABSENT and last_resort and plan.is_wrapped:
            self._source.seek(inside)
            if not (yield from self._recover(inside)) and not self._dry_run:
                yield from self._after_false_start()
        while self._is_open and self._goes_on():
            yield from self._between_calls()

    def _enter(self) -> Steps[bool]:
        """Takes the section's opener and the list's bracket, and says whether a call may follow."""
        plan = self.plan
        if plan.has_section:
            opener = yield Expect(plan.section_open)
            if opener.role is not roles.SECTION_OPEN:
                if self._is_cut(opener):
                    self._report_cut()
                return False
        if plan.may_list:
            self.calls.in_list = (yield _LIST_OPEN).role is roles.LIST_OPEN
        return self.calls.in_list or not (plan.syntax.array and plan.is_bare)

    def _goes_on(self) -> bool:
        if self.verdict is Verdict.COMPLETE:
            return self._options.parallel_calls
        return self.verdict is Verdict.MALFORMED and not self._dry_run

    def _recover(self, start: int) -> Steps[bool]:
        """Whether the text from here, which has no sound head, is a call all the same: recovered or given up."""
        outcome = yield from self.calls.recover(start)
        if outcome.calls:
            self.verdict = Verdict.COMPLETE
        elif outcome.attempted and not self._dry_run:
            self.verdict = yield from self.calls.give_up(start, outcome.attempted)
        else:
            return False
        return True

    # After the opener, where no call stands.

    def _after_false_start(self) -> Steps[None]:
        """The opener is followed by something other than a call: by noise, by a broken call, or by prose about it."""
        plan = self.plan
        start = self._source.offset
        if not plan.has_section:
            yield Expect(plan.in_noise)  # The call's own opener.
        inside = self._source.offset
        calls_are_tagged = plan.has_section and plan.has_opening_tag
        if not (calls_are_tagged and plan.syntax.shared) and (yield from self._is_in_sentence()):
            return
        marker = yield Until(plan.in_noise, Channel(), self._source.offset + MAX_NOISE)
        if marker.role is roles.CALL_OPEN and calls_are_tagged:
            yield from self._after_noise(start, marker)
        elif marker.role is roles.SECTION_CLOSE and self._source.slice(start, marker.start).strip() in ("", "]"):
            yield from self._empty_section(marker)
        elif marker.role in (roles.CALL_CLOSE, roles.SECTION_CLOSE):
            self.verdict = Verdict.MALFORMED
            self._is_open = marker.role is roles.CALL_CLOSE and plan.has_section
            yield from self._pending.report_nameless("No call follows its opener.")
        elif marker.role is roles.EOF and self._source.finish == "stop" and self._is_abandoned(inside, marker):
            self.verdict = Verdict.MALFORMED
            self._is_open = False
            start = self._pending.start
            if self._emitter.calls and not self._source.slice(inside, marker.end).strip():
                self._emitter.report("noise", self._source.slice(start, marker.end), start, "It may be a closer.")
            else:
                self._pending.report_malformed("The output ends before a call follows its opener.")

    def _is_abandoned(self, inside: int, end: MarkerMatch) -> bool:
        """Whether the opener has a line to itself, and only markup or nothing follows it."""
        starts_line = self._source.before(self._pending.start, 1) in ("", "\n")
        return starts_line and not self._source.slice(inside, end.end).lstrip()[:1].isalnum()

    def _empty_section(self, closer: MarkerMatch) -> Steps[None]:
        if (yield from self._is_in_sentence()):
            return
        self.verdict = Verdict.MALFORMED
        self._is_open = False
        start = self._pending.start
        self._emitter.report("noise", self._source.slice(start, closer.end), start, "The wrapper holds no call.")

    def _is_in_sentence(self) -> Steps[bool]:
        """Whether what was read of the section stands between two words."""
        source = self._source
        if source.before(self._pending.start, 1) != " ":
            return False
        following = yield NEXT_CHARACTER
        return following in (" ", ",", ".") or source.before(source.offset, 1) == " "

    # After a call.

    def _between_calls(self) -> Steps[None]:
        """Reads the next call of the section, or else the section's end."""
        end = self._source.offset
        while True:
            marker = yield Expect(self.plan.between_calls, self._source.offset + MAX_LAYOUT)
            if marker.role is roles.LIST_CLOSE and self.calls.in_list:
                end = marker.end
                self.calls.in_list = False
                if not self.plan.has_section_closer:
                    self._leave(end)
                    return
            elif marker.role is roles.OTHER and (yield from self._skip_remains()):
                end = self._source.offset
            elif marker.role not in (roles.SEPARATOR, roles.LIST_CLOSE) or marker.end > end + MAX_NOISE:
                break
        if self.verdict is Verdict.COMPLETE:
            self._pending.start = marker.start
        if marker.role is roles.SECTION_CLOSE:
            self._leave(marker.end)
        elif marker.role is roles.CALL_OPEN:
            self._source.seek(marker.start)
            yield from self._next_call(end)
        elif marker.role is roles.OTHER and self.plan.has_section_closer and (yield from self._recover(marker.start)):
            pass
        elif marker.role is roles.OTHER and self.plan.has_section_closer and not self._dry_run:
            yield from self._stray_text(marker.start, end)
        elif marker.role is roles.EOF:
            self._end_of_input(marker, end)
        else:
            self._leave_unclosed(end)

    def _skip_remains(self) -> Steps[bool]:
        plan = self.plan
        if not (self._options.repair and self.verdict is Verdict.COMPLETE and plan.has_section_closer):
            return False
        return (yield from skip_remains(self._source, self._emitter, framing_of(plan.format), plan.section_stops))

    def _next_call(self, end: int) -> Steps[None]:
        verdict = yield from self.calls.read(certain=True)
        if verdict is Verdict.ABSENT:
            self._leave_unclosed(end)
        else:
            self.verdict = verdict

    def _stray_text(self, start: int, end: int) -> Steps[None]:
        marker = yield Until(self.plan.in_noise, Channel(), start + MAX_NOISE)
        if marker.role is roles.CALL_OPEN and (self.plan.has_opening_tag or self._stands_out(start, marker)):
            yield from self._after_noise(start, marker)
        elif marker.role is roles.SECTION_CLOSE and self._is_only_words(start, marker.start):
            self._emitter.report("noise", self._source.slice(start, marker.start).strip(), start)
            self._leave(marker.end)
        elif marker.role in (roles.CALL_CLOSE, roles.SECTION_CLOSE):
            self._source.seek(marker.end if marker.role is roles.CALL_CLOSE else marker.start)
            self._pending.report_malformed("It stands inside the wrapper, but is no call.")
        elif self._is_cut(marker):
            self._report_cut()
        else:
            self._leave_unclosed(end)

    def _is_only_words(self, start: int, end: int) -> bool:
        """Then it is no attempt at another call."""
        is_after_call = self._options.repair and self.verdict is Verdict.COMPLETE
        return is_after_call and not _MARKUP.search(self._source.slice(start, end))

    def _stands_out(self, start: int, head: MarkerMatch) -> bool:
        """A call with no opening tag differs from noise only by a line of its own and a declared name."""
        if "name" in head.holes and not self._options.declares(head.holes["name"]):
            return False
        return self._source.slice(start, head.start).rstrip(" \t").endswith("\n")

    def _after_noise(self, start: int, head: MarkerMatch) -> Steps[None]:
        """Accounts for the text between `start` and a call's head, and reads that call."""
        self._source.seek(head.start)
        if noise := self._source.slice(start, head.start).strip():
            if self._options.repair:
                self._emitter.report("noise", noise, start)
                self._pending.start = head.start
            else:
                self._pending.report_malformed("Text stands between the calls.")
        yield from self._next_call(start)

    # The ways out.

    def _end_of_input(self, rest: MarkerMatch, end: int) -> None:
        plan = self.plan
        if not (self._is_cut(rest) and (rest.text or plan.has_section_closer or self.calls.in_list)):
            self._leave_unclosed(self._source.offset if plan.has_section_closer else end)
            return
        self._emitter.cut = True
        self._is_open = False
        if rest.text and not plan.begins_section_closer(rest.text):  # Half a closer is no loss.
            self._report_cut()

    def _is_cut(self, marker: MarkerMatch) -> bool:
        return marker.role is roles.EOF and self._source.finish == "length"

    def _report_cut(self) -> None:
        self._pending.report_cut()
        self.verdict = Verdict.TRUNCATED

    def _leave(self, end: int) -> None:
        self._source.seek(end)
        self._is_open = False
        if self.verdict is Verdict.MALFORMED:
            self._pending.give_back()

    def _leave_unclosed(self, end: int) -> None:
        self._leave(end)
        if self.verdict is Verdict.COMPLETE and self.plan.has_section_closer and not self.plan.is_orphan:
            self._emitter.report("missing_closer", "", end, "It is the wrapper's.")
            self.calls.closer_owed = True


def read_section(
    source: Source, start: int, plans: Sequence[CallPlan], options: ParserOptions, emitter: Emitter | None
) -> Steps[Section]:
    """Tries each of the syntaxes from the offset `start`, until one finds a call. No `emitter` means a dry run."""
    for plan in plans:
        source.seek(start)
        section = Section(source, emitter or Emitter(), plan, options, dry_run=emitter is None)
        yield from section.read(last_resort=plan is plans[-1])
        if section.verdict is not Verdict.ABSENT:
            break
    return section
