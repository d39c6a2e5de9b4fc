"""A format, compiled: the markers that count in each state. Each set is built when it is first needed."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

from toolwire.format.ids import id_pattern
from toolwire.format.markers import Marker, holes
from toolwire.format.spec import Format
from toolwire.format.syntax import EnvelopeBody, LiteralBody, Syntax, TaggedBody
from toolwire.parsing.literal import JSON, Dialect
from toolwire.parsing.markers import Markers, stem
from toolwire.parsing.readers import Skip

FENCES = ("```", "~~~")

# `bare` calls have no wrapper in their format, and `orphan` calls have lost theirs.
Kind = Literal["wrapped", "bare", "orphan"]


def stems(marker: Marker) -> Marker:
    return tuple(filter(None, map(stem, marker)))


def written(marker: Marker) -> Marker:
    return marker if marker and marker[0].strip() else ()


def _is_markup(spelling: str) -> bool:
    return bool(stem(spelling)) and not stem(spelling)[0].isalnum()


class CallPlan:
    def __init__(self, format: Format, syntax: Syntax, kind: Kind) -> None:
        self.format, self.syntax, self.kind, self.body = format, syntax, kind, syntax.body
        self.literal = syntax.body if isinstance(syntax.body, LiteralBody) else None
        self.dialect = Dialect(self.literal.dialect, self.literal.quote) if self.literal else JSON
        self.stems = stems(syntax.call.open)
        self.has_head = any(syntax.call.open)
        self.has_closer = any(syntax.call.close)
        self.has_section = any(syntax.section.open)
        self.has_section_closer = any(syntax.section.close)
        self.may_list = syntax.array or not (self.stems or self.has_closer or kind != "wrapped" or format.message.open)
        self.may_repeat = self.has_section or self.has_section_closer or syntax.array or not self.has_head
        self.id_pattern = id_pattern(format) if "name" in holes(format.call_id) else None
        self._ends = format.end + format.run_on + format.message.close

    @cached_property
    def openers(self) -> Marker:
        """What shows, in prose, that these calls may begin."""
        marker = self.syntax.section.open if self.has_section else self.syntax.call.open
        if self.format.message.open:
            return marker
        if self.has_section or (self.stems and not self.syntax.array):
            # A plain word opens a list only together with its bracket.
            return tuple(text + "\n[" * (self.syntax.array and text.isalnum()) for text in stems(marker))
        starts = self._starts
        if isinstance(self.body, EnvelopeBody) and self.body.name:
            keys = self.body.name + (() if self.kind == "orphan" else (*self.body.arguments, *self.body.id, "type"))
            starts = tuple(f'{{\n"{key}"' for key in keys)
        return tuple("[\n" + start for start in starts) if self.syntax.array else starts

    @property
    def _starts(self) -> Marker:
        """What shows, inside a section, that a call begins."""
        if self.stems:
            return self.stems
        return tuple(head + self.dialect.opener * bool(self.literal) for head in self.syntax.call.open) or ("{",)

    @cached_property
    def section_open(self) -> Markers:
        return Markers({"open": self.syntax.section.open})

    @cached_property
    def head(self) -> Markers:
        follows = self.body.argument.open if isinstance(self.body, TaggedBody) else ()
        barriers = (*follows, *self.syntax.call.close, *self.format.message.close, self.dialect.opener)
        return Markers({"head": self.syntax.call.open}, barriers)

    def _between(self) -> dict[str, Marker]:
        section = self.syntax.section
        return {"section close": section.close, "call": self._starts, "open": stems(section.open), "end": self._ends}

    def _punctuation(self) -> dict[str, Marker]:
        return {"separator": self.syntax.separator + (",",) * self.may_list, "bracket": ("]",) * self.may_list}

    @cached_property
    def between_calls(self) -> Markers:
        return Markers(self._between() | self._punctuation())

    @cached_property
    def after_body(self) -> Markers:
        return Markers({"close": self.syntax.call.close} | self._between())

    @cached_property
    def in_noise(self) -> Markers:
        return Markers({"close": written(self.syntax.call.close)} | self._between())

    @cached_property
    def in_wreck(self) -> Markers:
        """Where a malformed call ends. Another opener does not end it, unless there is no closer to wait for."""
        roles = {"close": written(self.syntax.call.close)[:1], "section close": self.syntax.section.close}
        if not self.has_closer:
            roles |= {"call": self.stems, "opening": tuple("([{"), "closing": tuple(")]}"), "quote": ('"', "'")}
            roles["escape"] = ('\\"', "\\'", "\\\\")
        return Markers(roles | {"end": self._ends})


class TaggedPlan(CallPlan):
    body: TaggedBody

    def __init__(self, format: Format, syntax: Syntax, kind: Kind) -> None:
        super().__init__(format, syntax, kind)
        opener, closer = self.body.argument.open[0], self.body.argument.close[0]
        lead = opener[len(opener.rstrip()) :]
        self.framing = closer[: len(closer) - len(closer.lstrip())]
        self.like_an_argument = stem(opener)[: max(4, len(stem(opener)) // 2)]
        self.skip_framing = Skip(lead) if lead else None
        self.skip_verbatim = Skip(self.body.verbatim.open[0]) if self.body.verbatim.open else None

    @cached_property
    def after_argument(self) -> Markers:
        nested = self.body.argument.close if self.body.item else ()
        roles = {"close": self.syntax.call.close, "argument": self.body.argument.open, "value close": nested}
        return Markers(roles | self._between() | {"call": self.syntax.call.open}, stems(self.body.argument.open))

    @cached_property
    def in_value(self) -> Markers:
        """A value's closer, and what would have followed it if it is missing."""
        roles = {"value close": self.body.argument.close, "close": self.syntax.call.close[:1]}
        roles["section close"] = self.syntax.section.close[:1]
        return Markers(roles | {"argument": () if self.body.item else self.body.argument.open}, framing=self.framing)

    @cached_property
    def past_value(self) -> Markers:
        """What shows whether a value has ended without its closer."""
        closers = self.syntax.call.close[:1] + self.syntax.section.close[:1]
        roles = {"value close": self.body.argument.close, "close": closers, "call": self.syntax.call.open}
        return Markers(roles, stems(self.body.argument.open))

    @cached_property
    def in_verbatim(self) -> Markers:
        closers = tuple(end + closer.strip() for end in self.body.verbatim.close for closer in self.body.argument.close)
        return Markers({"value close": closers})


@dataclass(frozen=True)
class Opener:
    kind: Kind
    plans: tuple[CallPlan, ...]  # The syntaxes that begin this way, in the order in which they are tried.


class Plan:
    def __init__(self, format: Format) -> None:
        self.format = format
        self.routed = any(format.message.open)
        starting: dict[str, list[CallPlan]] = defaultdict(list)
        for plan in sorted(self._call_plans(), key=lambda plan: plan.kind == "orphan"):
            for spelling in plan.openers:
                if all(other.kind == plan.kind for other in starting[spelling]) and plan not in starting[spelling]:
                    starting[spelling].append(plan)
        # An opener's role is its spelling with a prefix that no other role has.
        self.openers = {f"@{text}": Opener(plans[0].kind, tuple(plans)) for text, plans in starting.items()}
        self._markers: dict[tuple[str, bool, bool], Markers] = {}

    def _call_plans(self) -> list[CallPlan]:
        plans = []
        for syntax in self.format.calls:
            build = TaggedPlan if isinstance(syntax.body, TaggedBody) else CallPlan
            section, call = syntax.section, syntax.call
            wrapped = self.routed or any(section.open) or (stems(call.open) and not syntax.array)
            plans.append(build(self.format, syntax, "wrapped" if wrapped else "bare"))
            if self.routed or not any(call.close):
                continue
            if any(section.open) and stems(call.open):
                plans.append(build(self.format, replace(syntax, section=replace(section, open=())), "orphan"))
            elif isinstance(syntax.body, EnvelopeBody) and syntax.body.name and not holes("".join(call.open)):
                plans.append(build(self.format, replace(syntax, call=replace(call, open=())), "orphan"))
        return plans

    def markers(self, state: str, past_call: bool = False, orphans: bool = False) -> Markers:
        key = state, past_call, orphans
        if key not in self._markers:
            self._markers[key] = Markers(self._roles(*key), self.format.message.close)
        return self._markers[key]

    def _roles(self, state: str, past_call: bool, orphans: bool) -> dict[str, Marker]:
        format = self.format
        opens = {"reasoning": format.reasoning.open, "content": format.content.open + format.preamble}
        if state == "resumed reasoning":
            return opens
        closes = format.message.close + format.message.open + format.content.close * (state != "reasoning")
        roles = {"end": format.end, "run on": format.run_on * past_call}
        roles["close"] = closes + format.reasoning.close * (state != "content")
        if state == "after reasoning":
            return roles
        calls: dict[str, Marker] = {
            role: (role[1:],) for role, opener in self.openers.items() if orphans or opener.kind != "orphan"
        }
        if state == "header":
            return roles | calls | opens | {"stray closer": self.closers * past_call}
        if self.routed:
            # Inside a message, a header counts only if it cannot be taken for words.
            calls = {role: tuple(filter(_is_markup, marker)) for role, marker in (calls | opens).items()}
        return roles | calls | {"stray closer": self.closers * past_call, "fence": FENCES}

    @cached_property
    def closers(self) -> Marker:
        return tuple(
            closer for syntax in self.format.calls for closer in syntax.call.close[:1] + syntax.section.close[:1]
        )

    @cached_property
    def leftovers(self) -> Markers:
        """Markup that may follow the point at which the turn is done without anything being lost."""
        return Markers({"markup": (*self.closers, *self.format.end, *self.format.message.close, "]")})


compile_format = lru_cache(maxsize=128)(Plan)
