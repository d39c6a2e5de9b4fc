"""A run of calls with their wrapper, and whatever else stands inside it."""

from toolwire.parsing.attempt import Attempts, Verdict
from toolwire.parsing.call import Options
from toolwire.parsing.limits import MAX_LAYOUT, MAX_NOISE
from toolwire.parsing.markers import Hit, Markers
from toolwire.parsing.output import Channel, Output
from toolwire.parsing.plan import CallPlan, Opener
from toolwire.parsing.readers import EOF, NEXT_CHARACTER, OTHER, Expect, Steps, Until
from toolwire.parsing.source import Source

_LIST = Markers({"[": ("[",)})


class Section:
    """On `trial`, reading stops at the first fault."""

    def __init__(self, source: Source, output: Output, plan: CallPlan, options: Options, trial: bool) -> None:
        self._source, self._output, self._options, self._trial = source, output, options, trial
        self._open = plan.may_repeat  # More calls, or a closer, may follow.
        self.plan = plan
        self.attempts = Attempts(source, output, plan, options, trial)
        self.verdict: Verdict = "absent"  # That of the latest attempt.

    def read(self, last_resort: bool) -> Steps[None]:
        """Only the `last_resort` among syntaxes with one opener searches on when no call follows that opener."""
        plan, source, attempts = self.plan, self._source, self.attempts
        if plan.has_section and (hit := (yield Expect(plan.section_open))).role != "open":
            if hit.role == EOF and source.finish == "length":
                self.verdict = attempts.cut()
            return
        if plan.may_list:
            attempts.listed = (yield Expect(_LIST)).role == "["
            if plan.syntax.array and plan.kind == "bare" and not attempts.listed:
                return
        inside = source.offset
        self.verdict = yield from attempts.read(certain=False)
        if self.verdict == "absent" and last_resort and plan.kind == "wrapped" and not self._trial:
            source.seek(inside)
            yield from self._after_false_start()
        while self._open and self._goes_on():
            yield from self._between_calls()

    def _goes_on(self) -> bool:
        if self.verdict == "complete":
            return self._options.parallel_calls
        return self.verdict == "malformed" and not self._trial

    def _after_false_start(self) -> Steps[None]:
        """The opener is followed by something other than a call: by noise, by a broken call, or by prose about it."""
        plan, source, attempts = self.plan, self._source, self.attempts
        start = source.offset
        if not plan.has_section:
            yield Expect(plan.in_noise)
        allows_noise = plan.has_section and plan.stems and plan.syntax.shared
        if not allows_noise and (yield from self._in_sentence()):
            return
        hit = yield Until(plan.in_noise, Channel(), source.offset + MAX_NOISE)
        if hit.role == "call" and plan.has_section and plan.stems:
            yield from self._after_noise(start, hit)
        elif hit.role in ("close", "section close"):
            empty = hit.role == "section close" and source.slice(start, hit.start).strip() in ("", "]")
            if empty and (yield from self._in_sentence()):
                return
            self.verdict, self._open = "malformed", hit.role == "close" and plan.has_section
            if empty:
                raw = source.slice(attempts.untold, hit.end)
                self._output.report("noise", raw, attempts.untold, "The wrapper holds no call.")
            else:
                attempts.malformed("No call follows its opener.")

    def _in_sentence(self) -> Steps[bool]:
        """Whether what was read of the section stands between two words."""
        source = self._source
        if source.before(self.attempts.untold, 1) != " ":
            return False
        _, following = yield NEXT_CHARACTER
        return following in (" ", ",", ".") or source.before(source.offset, 1) == " "

    def _after_noise(self, start: int, call: Hit) -> Steps[None]:
        self._source.seek(call.start)
        if noise := self._source.slice(start, call.start).strip():
            if self._options.repair:
                self._output.report("noise", noise, start)
                self.attempts.untold = call.start
            else:
                self.attempts.malformed("Text stands between the calls.")
        yield from self._next_call(start)

    def _next_call(self, end: int) -> Steps[None]:
        verdict = yield from self.attempts.read(certain=True)
        if verdict == "absent":
            self._leave_unclosed(end)
        else:
            self.verdict = verdict

    def _between_calls(self) -> Steps[None]:
        """Reads the next call of the section, or else the section's end."""
        plan, source, attempts = self.plan, self._source, self.attempts
        end = source.offset
        while (hit := (yield Expect(plan.between_calls, source.offset + MAX_LAYOUT))).role in ("separator", "bracket"):
            if hit.role == "bracket" and attempts.listed:
                end, attempts.listed = hit.end, False
                if not plan.has_section_closer:
                    self._leave(end)
                    return
            elif hit.end > end + MAX_NOISE:
                break
        if self.verdict == "complete":
            attempts.untold = hit.start
        if hit.role == "call":
            source.seek(hit.start)
            yield from self._next_call(end)
        elif hit.role == "section close":
            self._leave(hit.end)
        elif hit.role == EOF and source.finish == "length" and (hit.text or plan.has_section_closer or attempts.listed):
            self._output.cut, self._open = True, False
            if hit.text and not any(closer.strip().startswith(hit.text) for closer in plan.syntax.section.close):
                self.verdict = attempts.cut()
        elif hit.role == OTHER and plan.has_section_closer and not self._trial:
            yield from self._stray_text(hit.start, end)
        else:
            self._leave_unclosed(source.offset if hit.role == EOF and plan.has_section_closer else end)

    def _stray_text(self, start: int, end: int) -> Steps[None]:
        source = self._source
        hit = yield Until(self.plan.in_noise, Channel(), start + MAX_NOISE)
        if hit.role == "call" and (self.plan.stems or self._stands_out(start, hit)):
            yield from self._after_noise(start, hit)
        elif hit.role in ("close", "section close"):
            source.seek(hit.end if hit.role == "close" else hit.start)
            self.attempts.malformed("It stands inside the wrapper, but is no call.")
        elif hit.role == EOF and source.finish == "length":
            self.verdict = self.attempts.cut()
        else:
            self._leave_unclosed(end)

    def _stands_out(self, start: int, call: Hit) -> bool:
        """A call with no opening tag differs from noise only by a line of its own and a declared name."""
        if "name" in call.holes and call.holes["name"] not in (self._options.tools or ()):
            return False
        return self._source.slice(start, call.start).rstrip(" \t").endswith("\n")

    def _leave(self, end: int) -> None:
        self._source.seek(end)
        self._open = False
        if self.verdict == "malformed":
            self.attempts.as_content()

    def _leave_unclosed(self, end: int) -> None:
        self._leave(end)
        if self.verdict == "complete" and self.plan.has_section_closer and self.plan.kind != "orphan":
            self._output.report("missing_closer", "", end, "It is the wrapper's.")
            self.attempts.closer_owed = True


def read_section(source: Source, start: int, opener: Opener, options: Options, output: Output | None) -> Steps[Section]:
    """Tries each syntax that begins with this opener. With no `output`, it is a trial that emits nothing."""
    for plan in opener.plans:
        source.seek(start)
        section = Section(source, output or Output(), plan, options, trial=output is None)
        yield from section.read(last_resort=plan is opener.plans[-1])
        if section.verdict != "absent":
            break
    return section
