"""One variant of a syntax, compiled: facts about its markers, and a lexer for each state, built when first needed."""

from functools import cached_property

from toolwire.format.markers import Marker, is_written, stems, stripped
from toolwire.format.openers import Variant, Wrapping
from toolwire.format.spec import Format, turn_ends
from toolwire.parsing.calls.bodies import body_reader
from toolwire.parsing.calls.boundaries import after_body, boundaries
from toolwire.parsing.calls.rereading import recovery_stops
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.lexer import Lexer, MarkersByRole


class CallPlan:
    def __init__(self, format: Format, variant: Variant) -> None:
        syntax = variant.syntax
        self.format = format
        self.syntax = syntax
        self.body = body_reader(format, syntax)

        self.is_wrapped = variant.wrapping is Wrapping.WRAPPED
        self.is_bare = variant.wrapping in (Wrapping.BARE, Wrapping.WHOLE_ANSWER)
        self.is_orphan = variant.wrapping is Wrapping.ORPHAN
        self.has_head = any(syntax.call.open)
        self.has_opening_tag = bool(stems(syntax.call.open))  # The head starts with text, not with the name.
        self.has_closer = any(syntax.call.close)
        self.has_section = any(syntax.section.open)
        self.has_section_closer = any(syntax.section.close)

        # Calls that have no tags of their own are taken in a list too, whether or not the format writes one.
        untagged = self.is_wrapped and not (self.has_opening_tag or self.has_closer or format.routed)
        self.may_list = syntax.array or untagged
        # Otherwise each call is a section by itself, and the turn finds the next one.
        self.may_repeat = self.has_section or self.has_section_closer or syntax.array or not self.has_head
        # What looks like its end may be text of a value: a raw one, or a string with a stray quote.
        self.may_end_early = self.body.has_raw_values or not (
            self.has_closer or self.has_section_closer or syntax.array
        )

    def begins_section_closer(self, text: str) -> bool:
        return any(closer.startswith(text) for closer in stripped(self.syntax.section.close))

    @cached_property
    def section_open(self) -> Lexer:
        return Lexer({roles.SECTION_OPEN: self.syntax.section.open})

    @cached_property
    def head(self) -> Lexer:
        barriers = (*self.body.starts, *self.syntax.call.close, *self.format.message.close)
        return Lexer({roles.CALL_OPEN: self.syntax.call.open}, barriers=barriers)

    @cached_property
    def after_body(self) -> Lexer:
        return after_body(self.format, self.syntax)

    @cached_property
    def between_calls(self) -> Lexer:
        markers = boundaries(self.format, self.syntax)
        markers[roles.SEPARATOR] = self.syntax.separator
        if self.may_list:
            markers[roles.SEPARATOR] += (",",)
            markers[roles.LIST_CLOSE] = ("]",)
        return Lexer(markers)

    @cached_property
    def in_noise(self) -> Lexer:
        """What ends stray text inside the wrapper."""
        return Lexer({roles.CALL_CLOSE: self._expected_closer} | boundaries(self.format, self.syntax))

    @cached_property
    def in_malformed(self) -> Lexer:
        """Where a malformed call ends. Another opener does not end it, unless there is no closer to wait for."""
        markers: MarkersByRole = {
            roles.CALL_CLOSE: self._expected_closer[:1],
            roles.SECTION_CLOSE: self.syntax.section.close,
        }
        if not self.has_closer:
            markers[roles.CALL_OPEN] = stems(self.syntax.call.open)
            markers[roles.OPENING_BRACKET] = ("(", "[", "{")
            markers[roles.CLOSING_BRACKET] = (")", "]", "}")
            markers[roles.QUOTE] = ('"', "'")
            markers[roles.ESCAPE] = ('\\"', "\\'", "\\\\")
        markers[roles.END] = turn_ends(self.format)
        return Lexer(markers)

    @cached_property
    def section_stops(self) -> Lexer:
        """What ends the remains of a call's closers, for a section that reads on from there."""
        return recovery_stops(self.format, self.syntax.section.close)

    @cached_property
    def turn_stops(self) -> Lexer:
        return recovery_stops(self.format)

    @property
    def _expected_closer(self) -> Marker:
        """A closer that is only accepted is not worth waiting for."""
        return self.syntax.call.close if is_written(self.syntax.call.close) else ()
