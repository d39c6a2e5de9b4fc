"""One attempt at a call, from its opener to its closer: when it is complete, and what becomes of it otherwise."""

from typing import Literal

from toolwire.format.syntax import EnvelopeBody, LiteralBody
from toolwire.parsing.bodies import read_envelope, read_literal
from toolwire.parsing.call import Broken, Call, Options, unexpected
from toolwire.parsing.events import Status
from toolwire.parsing.markers import Hit
from toolwire.parsing.output import Channel, Output
from toolwire.parsing.plan import CallPlan, TaggedPlan
from toolwire.parsing.readers import EOF, NEXT_CHARACTER, OTHER, Expect, Steps, Until
from toolwire.parsing.source import Source
from toolwire.parsing.tagged import TaggedReader

Verdict = Status | Literal["absent"]  # "absent": no call begins here after all, and nothing was emitted.


class Attempts:
    """The attempts of one section. On `trial`, a malformed one is left where it broke."""

    def __init__(self, source: Source, output: Output, plan: CallPlan, options: Options, trial: bool) -> None:
        self._source, self._output, self._plan, self._options, self._trial = source, output, plan, options, trial
        self.untold = source.offset  # Text from here on has not been accounted for.
        self.listed = False  # The calls stand in a list that is still open.
        self.completed = 0
        self.named = False  # Some attempt got as far as a name.
        self.closer_owed = False  # A closer was taken for missing, and may yet come.

    def read(self, certain: bool) -> Steps[Verdict]:
        """With `certain`, what stands here is meant as a call even if it has no name."""
        source = self._source
        call, start = Call(source, self._output, self._plan, self._options), source.offset
        try:
            yield from self._body(call)
            yield from self._closer(call)
        except Broken as fault:
            self.named |= call.start is not None
            if fault.at_end and source.finish == "length":
                return self.cut(call)
            if not call.start and (call.must_be_declared or not (certain or call.certain)):
                return "absent"
            if not self._trial:
                yield from self._skip_wreck(call.depth)
                self.malformed(fault.reason, call)
            return "malformed"
        call.report(start)
        call.end("complete")
        self._output.content.pause()
        self.untold, self.named = source.offset, True
        self.completed += 1
        return "complete"

    def cut(self, call: Call | None = None) -> Verdict:
        self._source.seek(self._source.size)
        self._output.report_cut(self._source.slice(self.untold, self._source.size), self.untold)
        if call:
            call.end("truncated")
        return "truncated"

    def malformed(self, reason: str, call: Call | None = None) -> None:
        start = self.untold
        self._output.report("malformed_call", self.as_content(), start, reason)
        if call:
            call.end("malformed")

    def as_content(self) -> str:
        start, self.untold = self.untold, self._source.offset
        raw = self._source.slice(start, self.untold)
        # A value that never closed has swallowed the end of the turn too.
        for end in self._plan.format.end:
            raw = raw.removesuffix(end)
        self._output.content.write(raw)
        self._output.paint("content", start, start + len(raw))
        return raw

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
        if isinstance(plan, TaggedPlan):
            yield from TaggedReader(call, plan).read(head)
        elif isinstance(plan.body, LiteralBody):
            yield from read_literal(call, plan.body, head)
        elif isinstance(plan.body, EnvelopeBody):
            yield from read_envelope(call, plan.body)

    def _closer(self, call: Call) -> Steps[None]:
        """Reads on until it is certain that no further argument follows."""
        plan, source = self._plan, self._source
        end = source.offset
        if plan.has_closer:
            if (hit := (yield Expect(plan.after_body))).role != "close":
                yield from self._forgive_closer(call, hit, end)
        elif self.listed:
            hit = yield Expect(plan.between_calls)
            if hit.role not in ("separator", "bracket", "call"):
                source.seek(hit.start)
                raise unexpected(hit, "The list's closing bracket")
            if hit.role == "call":
                call.note("noise", "A comma is missing after the call.")
            source.seek(end)
        if plan.has_section_closer and not self._options.repair:
            end = source.offset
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
            doubtful |= isinstance(plan, TaggedPlan) or character in ",:;}])\"'" + "{[" * bool(plan.literal)
        if hit.role != EOF:
            source.seek(end)
        if doubtful or (call.empty and not call.may_be_empty()) or (hit.role == EOF and source.finish == "length"):
            raise unexpected(hit, "Its closing tag")
        call.note("missing_closer")
        self.closer_owed = hit.role == OTHER

    def _skip_wreck(self, depth: int) -> Steps[None]:
        """Reads to the end of a malformed call. Where it has no closer, its brackets show that end."""
        plan, quote = self._plan, ""
        if not (depth or plan.has_closer or plan.has_section_closer or plan.stems):
            return
        while (hit := (yield Until(plan.in_wreck, Channel()))).role not in ("close", EOF):
            if hit.role == "quote" and quote in ("", hit.text):
                quote = "" if quote else hit.text
            elif hit.role in ("section close", "end") or (hit.role == "call" and not quote):
                self._source.seek(hit.start)
                return
            elif not quote and hit.role in ("opening", "closing"):
                depth += 1 if hit.role == "opening" else -1
                if depth <= 0:
                    return
