"""The markers that count among a call's tags, and inside a raw value. Each lexer is built when it is first needed."""

from functools import cached_property

from toolwire.format.markers import split_holes, stem, stems
from toolwire.format.spec import Format
from toolwire.format.syntax import Syntax, TaggedBody
from toolwire.parsing.calls.boundaries import boundaries
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.lexer import Lexer, MarkersByRole
from toolwire.parsing.scan.scanners import Expect, Skip


class TagLexers:
    def __init__(self, format: Format, syntax: Syntax, body: TaggedBody) -> None:
        self._format = format
        self._syntax = syntax
        self._body = body
        self.layout = body.value_layout
        self.has_section_closer = any(syntax.section.close)
        opener = stem(body.argument.open[0])
        self.start_of_broken_tag = Skip(opener[: max(4, len(opener) // 2)])

    def may_begin_argument(self, text: str) -> bool:
        """Whether the unfinished marker at the end of the input may be an argument's opener."""
        return bool(text) and any(
            opener.startswith(text) or text.startswith(split_holes(opener)[0]) for opener in self._body.argument.open
        )

    @cached_property
    def next_tag(self) -> Expect:
        """What may stand after the head, or after a value's closer."""
        markers = self._tags() | boundaries(self._format, self._syntax)
        markers[roles.CALL_OPEN] = self._syntax.call.open  # Whole, since its stem alone is weak evidence in a value.
        return Expect(Lexer(markers, barriers=stems(self._body.argument.open)))

    @cached_property
    def in_value(self) -> Lexer:
        return Lexer(self._value_ends(), lead=self.layout.after)

    @cached_property
    def in_verbatim(self) -> Lexer:
        """Inside a wrapper such as CDATA, only its closer together with the value's ends the value."""
        body = self._body
        closers = tuple(end + closer.strip() for end in body.verbatim.close for closer in body.argument.close)
        return Lexer({roles.ARGUMENT_CLOSE: closers})

    @cached_property
    def past_value(self) -> Lexer:
        """What shows whether a value has ended without its closer. The section's closer counts as the call's."""
        markers = {
            roles.ARGUMENT_CLOSE: self._body.argument.close,
            roles.CALL_CLOSE: self._syntax.call.close[:1] + self._syntax.section.close[:1],
            roles.CALL_OPEN: self._syntax.call.open,
        }
        return Lexer(markers, barriers=stems(self._body.argument.open))

    def _tags(self) -> MarkersByRole:
        return {roles.CALL_CLOSE: self._syntax.call.close, roles.ARGUMENT_OPEN: self._body.argument.open}

    def _value_ends(self) -> MarkersByRole:
        """A value's closer, and what would have followed it if it is missing."""
        return {
            roles.ARGUMENT_CLOSE: self._body.argument.close,
            roles.CALL_CLOSE: self._syntax.call.close[:1],
            roles.SECTION_CLOSE: self._syntax.section.close[:1],
            roles.ARGUMENT_OPEN: self._body.argument.open,
        }
