"""A run of calls with their wrapper: when a call is complete, what may be repaired, and what becomes of the rest."""

from typing import Literal

from toolwire.format.spec import EnvelopeBody, LiteralBody
from toolwire.parsing.bodies import read_envelope, read_literal
from toolwire.parsing.call import Broken, Call, Options, unexpected
from toolwire.parsing.events import Status
from toolwire.parsing.limits import MAX_LAYOUT, MAX_NOISE
from toolwire.parsing.markers import Hit, Markers
from toolwire.parsing.output import Channel, Output
from toolwire.parsing.plan import CallPlan, TaggedPlan
from toolwire.parsing.readers import EOF, NEXT_CHARACTER, OTHER, Expect, Steps, Until
from toolwire.parsing.source import Source
from toolwire.parsing.tagged import TaggedReader

# How a section went: as its last call did, or "absent" if no call begins here after all.
Verdict = Status | Literal["absent"]

_LIST = Markers({"[": ("[",)})


class Section:
    """On `trial`, reading stops at the first fault and leaves the text alone."""

    def __init__(self, source: Source, output: Output, plan: CallPlan, options: Options, trial: bool = False) -> None:
        self._source, self._output, self._plan, self._options, self._trial = source, output, plan, options, trial
        self._listed = False
        self._open = plan.may_repeat  # More calls, or a closer, may follow.
        self._untold = source.offset  # Text from here on has not been accounted for.
        self.ends_turn = plan.syntax.ends_turn
        self.completed = 0
        self.named = False  # Some call got as far as a name.
        self.closer_owed = False

    def read(self, last_resort: bool) -> Steps[Verdict]:
        """Only the `last_resort` among syntaxes with one opener searches on when no call follows that opener."""
        plan, source = self._plan, self._source
        if plan.has_section and (hit := (yield Expect(plan.section_open))).role != "open":
            return self._cut() if hit.role == EOF and source.finish == "length" else "absent"
        if plan.may_list:
            hit = yield Expect(_LIST)
            self._listed = hit.role == "["
            if plan.syntax.array and plan.kind == "bare" and not self._listed:
                return "absent"
        inside = source.offset
        verdict = yield from self._call(certain=False)
        if verdict == "absent" and last_resort and plan.kind == "wrapped" and not self._trial:
            source.seek(inside)
            verdict = yield from self._after_false_start()
        while verdict in ("complete", "malformed") and self._open and not self._stops_after(verdict):
            following = yield from self._between_calls(verdict)
            if following is None:
                break
            verdict = following
        return verdict

    def _stops_after(self, verdict: Verdict) -> bool:
        return not self._options.parallel_calls if verdict == "complete" else self._trial

    def _call(self, certain: bool, must_be_declared: bool = False) -> Steps[Verdict]:
        plan, source = self._plan, self._source
        call = Call(source, self._output, plan, self._options, must_be_declared or plan.kind != "wrapped")
        start = source.offset
        try:
            yield from self._body(call)
            yield from self._closer(call)
        except Broken as fault:
            self.named |= call.start is not None
            if fault.at_end and source.finish == "length":
                return self._cut(call)
            if not call.start and (call.must_be_declared or not (certain or call.certain)):
                return "absent"
            if not self._trial:
                yield from self._wreck(call, fault.reason)
            return "malformed"
        assert call.start
        call.report(start)
        self._output.end_call(call.start, call.arguments, "complete")
        self._output.content.pause()
        self._untold, self.named = source.offset, True
        self.completed += 1
        return "complete"

    def _body(self, call: Call) -> Steps[None]:
        plan = self._plan
        if plan.kind == "orphan" and not self.completed:
            call.note("missing_wrapper")
        head = (yield Expect(plan.head)) if plan.has_head else Hit("head", self._source.offset)
        if head.role != "head":
            raise unexpected(head, "Its opening tag")
        if self._output.spans is not None and (name := head.holes.get("name") or head.holes.get("id")):
            start = head.start + head.text.rfind(name)
            self._output.paint("name", start, start + len(name))
        match plan.body:
            case LiteralBody():
                yield from read_literal(call, plan.body, head)
            case EnvelopeBody():
                yield from read_envelope(call, plan.body)
            case _:
                assert isinstance(plan, TaggedPlan)
                yield from TaggedReader(call, plan).read(head)

    def _closer(self, call: Call) -> Steps[None]:
        """Reads on until it is certain that no further argument follows."""
        plan, source = self._plan, self._source
        if plan.has_closer:
            end = source.offset
            hit = yield Expect(plan.after_body)
            if hit.role != "close":
                yield from self._forgive_closer(call, hit, end)
        end = source.offset
        if self._listed and not plan.has_closer:
            hit = yield Expect(plan.between_calls)
            if hit.role not in ("separator", "bracket", "call"):
                source.seek(hit.start)
                raise unexpected(hit, "The list's closing bracket")
            if hit.role == "call":
                call.note("noise", "A comma is missing after the call.")
            source.seek(end)
        if plan.has_section_closer and not self._options.repair:
            while (hit := (yield Expect(plan.between_calls))).role in ("separator", "bracket"):
                pass
            source.seek(end)
            if hit.role not in ("call", "section close") and (hit.role != EOF or source.finish == "stop"):
                raise Broken("Its wrapper's closing tag is missing.")

    def _forgive_closer(self, call: Call, hit: Hit, end: int) -> Steps[None]:
        plan, source = self._plan, self._source
        doubtful = plan.kind == "orphan" and hit.role != "section close"
        if hit.role == OTHER:
            # After a literal, words are prose. After a tag, or as punctuation, they may be more of the arguments.
            _, character = yield NEXT_CHARACTER
            doubtful |= isinstance(plan, TaggedPlan) or character in ",:;}])\"'"
        if hit.role != EOF:
            source.seek(end)
        if doubtful or (call.empty and not call.may_be_empty()) or (hit.role == EOF and source.finish == "length"):
            raise unexpected(hit, "Its closing tag")
        call.note("missing_closer")
        self.closer_owed = hit.role == OTHER

    def _cut(self, call: Call | None = None) -> Verdict:
        self._source.seek(self._source.size)
        self._output.cut = True
        self._output.report("truncated_call", self._source.slice(self._untold, self._source.size), self._untold)
        if call and call.start:
            self._output.end_call(call.start, call.arguments, "truncated")
        return "truncated"

    def _wreck(self, call: Call, reason: str) -> Steps[None]:
        """Reads to the end of a malformed call. Where it has no closer, its brackets show that end."""
        source, markers, depth, quote = self._source, self._plan.in_wreck, call.depth, ""
        if self._plan.has_closer or depth or self._plan.has_section_closer or self._plan.stems:
            while (hit := (yield Until(markers, Channel()))).role not in ("close", EOF):
                if hit.role == "quote" and quote in ("", hit.text):
                    quote = "" if quote else hit.text
                elif hit.role in ("section close", "end") or (hit.role == "call" and not quote):
                    source.seek(hit.start)
                    break
                elif not quote and hit.role in ("opening", "closing"):
                    depth += 1 if hit.role == "opening" else -1
                    if depth <= 0:
                        break
        self._malformed(reason)
        if call.start:
            self._output.end_call(call.start, call.arguments, "malformed")

    def _malformed(self, reason: str) -> None:
        start, raw = self._untold, self._as_content()
        self._output.report("malformed_call", raw, start, reason)

    def _as_content(self) -> str:
        start, self._untold = self._untold, self._source.offset
        raw = self._source.slice(start, self._untold)
        # A value that never closed has swallowed the end of the turn too.
        for end in self._plan.format.end:
            raw = raw.removesuffix(end)
        self._output.content.write(raw)
        self._output.paint("content", start, start + len(raw))
        return raw

    def _after_false_start(self) -> Steps[Verdict]:
        """The opener is followed by something else than a call: by noise, by a broken call, or by prose about it."""
        plan, source = self._plan, self._source
        start = source.offset
        if not plan.has_section:
            yield Expect(plan.in_noise)
        hit = yield Until(plan.in_noise, Channel(), source.offset + MAX_NOISE)
        if hit.role == "call" and plan.has_section and plan.stems:
            return (yield from self._after_noise(start, hit))
        if hit.role not in ("close", "section close"):
            return "absent"
        if hit.role == "close" and plan.has_section:
            self._malformed("Its opening tag is missing.")
            return "malformed"
        if plan.has_section and source.slice(start, hit.start).strip() in ("", "]"):
            self._output.report("noise", source.slice(self._untold, hit.end), self._untold, "It holds no call.")
        else:
            self._malformed("Nothing in it is a call.")
        self._open = False
        return "malformed"

    def _after_noise(self, start: int, hit: Hit) -> Steps[Verdict]:
        self._source.seek(hit.start)
        if noise := self._source.slice(start, hit.start).strip():
            if self._options.repair:
                self._output.report("noise", noise, start)
                self._untold = hit.start
            else:
                self._malformed("Text stands between the calls.")
        return (yield from self._call(certain=True))

    def _between_calls(self, previous: Verdict) -> Steps[Verdict | None]:
        """Reads the next call of the section, or else the section's end."""
        plan, source = self._plan, self._source
        end = source.offset
        while (hit := (yield Expect(plan.between_calls, source.offset + MAX_LAYOUT))).role in ("separator", "bracket"):
            if hit.role == "bracket" and self._listed:
                end, self._listed = hit.end, False
                if not plan.has_section_closer:
                    return self._close(previous, end)
            elif hit.end > end + MAX_NOISE:
                break
        if hit.role == "call":
            source.seek(hit.start)
            if previous == "complete":
                self._untold = hit.start
            if (verdict := (yield from self._call(certain=True))) != "absent":
                return verdict
        elif hit.role == "section close":
            return self._close(previous, hit.end)
        elif hit.role == EOF and source.finish == "length" and (hit.text or plan.has_section_closer or self._listed):
            self._output.cut = True
            closing = any(closer.strip().startswith(hit.text) for closer in plan.syntax.section.close)
            return None if closing or not hit.text else self._cut()
        elif hit.role == OTHER and plan.has_section_closer and not self._trial:
            return (yield from self._stray_text(previous, hit.start, end))
        return self._unclosed(previous, source.offset if hit.role == EOF and plan.has_section_closer else end)

    def _stray_text(self, previous: Verdict, start: int, end: int) -> Steps[Verdict | None]:
        plan, source = self._plan, self._source
        if previous == "complete":
            self._untold = start
        hit = yield Until(plan.in_noise, Channel(), start + MAX_NOISE)
        if hit.role == "call" and plan.stems:
            return (yield from self._after_noise(start, hit))
        if hit.role == "call" and self._is_call_after_noise(start, hit):
            return (yield from self._after_noise(start, hit))
        if hit.role in ("close", "section close"):
            source.seek(hit.end if hit.role == "close" else hit.start)
            self._malformed("It stands inside the wrapper, but is no call.")
            return "malformed" if hit.role == "close" or previous == "malformed" else "complete"
        if hit.role == "call" or hit.role == EOF:
            source.seek(hit.start)
            if hit.role == EOF and source.finish == "length":
                return self._cut()
        return self._unclosed(previous, end)

    def _is_call_after_noise(self, start: int, hit: Hit) -> bool:
        """A call with no opening tag stands out from noise only on a line of its own, or by a declared name."""
        if "name" in hit.holes and hit.holes["name"] not in (self._options.tools or ()):
            return False
        return "\n" in self._source.slice(start, hit.start)[-MAX_LAYOUT:].rstrip(" \t")[-1:]

    def _close(self, previous: Verdict, end: int) -> None:
        self._source.seek(end)
        if previous == "malformed":
            self._as_content()

    def _unclosed(self, previous: Verdict, end: int) -> None:
        self._close(previous, end)
        if previous == "complete" and self._plan.has_section_closer and self._plan.kind != "orphan":
            self._output.report("missing_closer", "", end, "It is the wrapper's.")
            self.closer_owed = True
