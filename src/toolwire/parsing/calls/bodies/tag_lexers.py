"""The markers that count among a call's tags, and inside a raw value. Each lexer is built when it is first needed."""

from functools import cached_property

from toolwire.format.markers import holes, split_holes, stems, stripped
from toolwire.format.pieces import element_stems, pieces_of
from toolwire.format.spec import Format
from toolwire.format.syntax import Syntax, TaggedBody
from toolwire.parsing.calls.boundaries import boundaries
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.lexer import Lexer, MarkersByRole
from toolwire.parsing.scan.scanners import Expect


class TagLexers:
    def __init__(self, format: Format, syntax: Syntax, body: TaggedBody) -> None:
        self._format = format
        self._syntax = syntax
        self._body = body
        self.layout = body.value_layout
        self.is_nested = bool(body.item)  # Then a container's closer may follow that of its last member.
        self.has_section_closer = any(syntax.section.close)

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
    def after_call(self) -> Expect:
        return Expect(Lexer(boundaries(self._format, self._syntax)))

    @cached_property
    def in_value(self) -> Lexer:
        return Lexer(self._in_value(), lead=self.layout.after)

    @cached_property
    def in_crlf_value(self) -> Lexer:
        return Lexer(self._in_value(), lead=self.layout.after.replace("\n", "\r\n"))

    @cached_property
    def in_verbatim(self) -> Lexer:
        """Inside a wrapper such as CDATA, only its closer together with the value's ends the value."""
        body = self._body
        closers = tuple(end + closer.strip() for end in body.verbatim.close for closer in body.argument.close)
        return Lexer({roles.ARGUMENT_CLOSE: closers, roles.LEFTOVER: body.verbatim.close})

    def _tags(self) -> MarkersByRole:
        argument = self._body.argument
        return {
            roles.CALL_CLOSE: self._syntax.call.close,
            roles.ARGUMENT_OPEN: argument.open,
            roles.ARGUMENT_CLOSE: argument.close,
        }

    def _in_value(self) -> MarkersByRole:
        """A value's closer, and whatever a slip could have left in the value."""
        call = self._syntax.call
        argument = self._body.argument
        open_closers = tuple(closer[:-1] for closer in stripped(argument.close) if not holes(closer))
        return {
            roles.ARGUMENT_CLOSE: argument.close,
            roles.CALL_CLOSE: call.close[:1],
            roles.SECTION_CLOSE: self._syntax.section.close[:1],
            roles.ARGUMENT_OPEN: argument.open + element_stems(argument.close),
            roles.CALL_OPEN: stems(call.open) + element_stems(call.close),
            roles.LEFTOVER: pieces_of(self._body) + open_closers + self._body.verbatim.close,
        }
