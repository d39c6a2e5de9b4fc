"""A format, compiled: what opens its calls, and the markers that count in each region of a turn.

All parsers of a format share one plan, and each lexer is built when it is first needed.
"""

from functools import cached_property, lru_cache

from toolwire.format.headers import blank_header, has_name_headers, reasons_in_messages
from toolwire.format.markers import Marker, fill, line_phrases, stem, stems, stripped
from toolwire.format.openers import Wrapping, variants, whole_answers
from toolwire.format.pieces import TAG
from toolwire.format.spec import Format, turn_ends
from toolwire.parsing.calls.plan import CallPlan
from toolwire.parsing.calls.rereading import recovery_stops
from toolwire.parsing.recovery.framing import framing_of
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.lexer import Lexer, MarkersByRole
from toolwire.parsing.scan.roles import MarkerRole

_FENCES = ("```", "~~~")


class Opener(MarkerRole):
    """The role of one spelling that may begin calls. It knows the syntaxes that begin that way."""

    __slots__ = ("plans", "spelling", "wrapping")

    def __init__(self, spelling: str, wrapping: Wrapping) -> None:
        super().__init__(f"opener {spelling!r}")
        self.spelling = spelling
        self.wrapping = wrapping
        self.plans: list[CallPlan] = []  # In the order in which they are tried.


class RegionLexers:
    """The lexers of the turn. A call brings in more markers, so there is one set for before it and one for after."""

    def __init__(self, format: Format, openers: list[Opener], stray_tags: Marker, *, past_call: bool) -> None:
        self._format = format
        self._routed = format.routed
        self._openers = openers
        self._stray_tags = stray_tags
        self._header_openers: MarkersByRole = {opener: (opener.spelling,) for opener in openers}
        self._call_openers: MarkersByRole = {
            opener: (opener.spelling,) for opener in openers if opener.wrapping is not Wrapping.WHOLE_ANSWER
        }
        self._region_openers: MarkersByRole = {
            roles.REASONING_OPEN: format.reasoning.open,
            roles.CONTENT_OPEN: format.content.open + format.preamble,
        }
        self._run_on = format.run_on if past_call else ()
        self._stray_closers: MarkersByRole = {roles.STRAY_CLOSER: _call_closers(format) if past_call else ()}

    @cached_property
    def header(self) -> Lexer:
        ends = self._ends(self._format.content.close + self._format.reasoning.close)
        return self._lexer(ends | self._header_openers | self._region_openers | self._stray_closers)

    @cached_property
    def reasoning(self) -> Lexer:
        return self._prose(self._format.reasoning.close, strays={})

    @cached_property
    def content(self) -> Lexer:
        strays = {roles.STRAY_TAG: self._stray_tags}
        if self._routed and any(opener.wrapping is Wrapping.BARE for opener in self._openers):
            strays[roles.STRAY_BODY] = ("{",)
        if not reasons_in_messages(self._format):
            opener, closer = stripped(self._format.reasoning.open), stripped(self._format.reasoning.close)
            strays[roles.LATE_CLOSER] = closer
            strays[roles.EMPTY_REASONING] = tuple(f"{start}\n{end}" for start in opener[:1] for end in closer[:1])
        return self._prose(self._format.content.close, strays)

    @cached_property
    def region_openers(self) -> Lexer:
        """For a place where no call may begin."""
        return self._lexer(self._region_openers)

    @cached_property
    def content_openers(self) -> Lexer:
        return self._lexer({roles.CONTENT_OPEN: self._format.content.open})

    @cached_property
    def after_reasoning(self) -> Lexer:
        """For a lookahead that has passed the reasoning's closer. A call from here on is a new one."""
        return self._lexer(self._ends(self._format.content.close + self._format.reasoning.close))

    def _prose(self, closer: Marker, strays: MarkersByRole) -> Lexer:
        openers = self._call_openers
        if self._routed:
            # Inside a message, a header counts only if it cannot be taken for words.
            headers = self._call_openers | self._region_openers
            if not reasons_in_messages(self._format):
                del headers[roles.REASONING_OPEN]
            openers = {role: tuple(filter(_starts_with_markup, marker)) for role, marker in headers.items()}
        return self._lexer(self._ends(closer) | openers | self._stray_closers | strays | {roles.FENCE: _FENCES})

    def _ends(self, closers: Marker) -> MarkersByRole:
        message = self._format.message
        return {
            roles.END: self._format.end,
            roles.RUN_ON: self._run_on,
            roles.REGION_CLOSE: message.close + message.open + closers,
        }

    def _lexer(self, markers: MarkersByRole) -> Lexer:
        return Lexer(markers, barriers=self._format.message.close)


class TurnPlan:
    def __init__(self, format: Format) -> None:
        self.format = format
        self.routed = format.routed
        self.reasons_in_messages = reasons_in_messages(format)
        self.has_name_headers = has_name_headers(format)
        self.has_blank_header = self.has_name_headers or bool(blank_header(format))
        self.reasoning_phrases = line_phrases(format.reasoning.close)
        self.content_phrases = line_phrases(format.content.close)
        self.framing = framing_of(format)
        # The word that follows the tag in reasoning's opener, if there is one. A model may write that alone.
        self.reasoning_label = "" if self.routed else _label(format.reasoning.open)
        # Then one may follow another, as a role's name follows a tag.
        self.has_several_content_openers = not self.routed and len(stripped(format.content.open)) > 1
        self._openers = _openers(format)
        self._lexers: dict[tuple[bool, bool], RegionLexers] = {}

    def lexers(self, *, past_call: bool, orphans: bool) -> RegionLexers:
        """Without `orphans`, what could only open a call that lost its wrapper is no marker."""
        key = past_call, orphans
        if key not in self._lexers:
            openers = [opener for opener in self._openers if orphans or opener.wrapping is not Wrapping.ORPHAN]
            self._lexers[key] = RegionLexers(
                self.format, openers, self.framing.tags if orphans else (), past_call=past_call
            )
        return self._lexers[key]

    def opens_answer(self, header: str) -> bool:
        """Whether a header holds that of the answer, apart from the tag that ends them both."""
        answer = fill(self.format.content.open).strip().rpartition("<")[0]
        return bool(TAG.search(answer)) and answer in header

    def hides_recipient(self, header: str) -> bool:
        """Whether a header of content holds the start of a call's, where its spelling takes any text."""
        format = self.format
        if not self.routed or header in stripped(format.content.open + format.preamble):
            return False
        return any(start in header for start in stems(*(each.call.open for each in format.calls)) if start[0].isalnum())

    @cached_property
    def recovery_stops(self) -> Lexer:
        return recovery_stops(self.format)

    @cached_property
    def turn_ends(self) -> Lexer:
        return Lexer({roles.END: turn_ends(self.format)})

    @cached_property
    def reasoning_ends(self) -> Lexer:
        return Lexer({roles.REGION_CLOSE: self.format.reasoning.close, roles.END: self.format.end})

    @cached_property
    def leftovers(self) -> Lexer:
        """Markup that may follow the point at which the turn is done without anything being lost."""
        format = self.format
        return Lexer({roles.LEFTOVER: (*_call_closers(format), *format.end, *format.message.close, "]")})


compile_format = lru_cache(maxsize=128)(TurnPlan)


def _openers(format: Format) -> list[Opener]:
    """A spelling has one wrapping: that of the first variant to claim it, where orphans come last."""
    openers: dict[str, Opener] = {}
    for variant in sorted(
        (*variants(format), *whole_answers(format)), key=lambda variant: variant.wrapping is Wrapping.ORPHAN
    ):
        plan = CallPlan(format, variant)
        for spelling in variant.openers:
            opener = openers.setdefault(spelling, Opener(spelling, variant.wrapping))
            if opener.wrapping is variant.wrapping and plan not in opener.plans:
                opener.plans.append(plan)
    return list(openers.values())


def _label(opener: Marker) -> str:
    tag = TAG.match(fill(opener))
    label = fill(opener)[tag.end() :] if tag else ""
    return label if label[:1].isalpha() and label.endswith("\n") else ""


def _call_closers(format: Format) -> Marker:
    return tuple(closer for syntax in format.calls for closer in syntax.call.close[:1] + syntax.section.close[:1])


def _starts_with_markup(spelling: str) -> bool:
    start = stem(spelling)
    return bool(start) and not start[0].isalnum()
