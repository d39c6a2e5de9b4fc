"""The body that is one JSON object with the name and the arguments in it: `{"name": "f", "arguments": {"key": 1}}`."""

import json

from toolwire.format.spec import Format
from toolwire.format.spelling import MAX_NAME
from toolwire.format.syntax import EnvelopeBody, Syntax
from toolwire.parsing.calls.bodies.base import BodyReader
from toolwire.parsing.calls.bodies.literal import PUNCTUATION
from toolwire.parsing.calls.call import BrokenCall, OpenCall, missing
from toolwire.parsing.emitter import SpanKind
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.channels import Channel
from toolwire.parsing.scan.lexer import Lexer, MarkerMatch
from toolwire.parsing.scan.scanners import Expect, Steps
from toolwire.parsing.scan.source import Source
from toolwire.parsing.values.arguments import ArgumentsScanner
from toolwire.parsing.values.dialects import JSON
from toolwire.parsing.values.literal import LiteralScanner

_WORD_OR_BRACE = Expect(Lexer({roles.WORD: ('"{key}"', "'{key}'"), roles.PUNCTUATION: ("}",)}))


class Members:
    """What one envelope has held so far. Its members may come in any order."""

    __slots__ = ("early_arguments", "has_strays", "name")

    def __init__(self) -> None:
        self.name = ""
        self.early_arguments: Channel | None = None  # They came before the name, and wait for it.
        self.has_strays = False


class EnvelopeReader(BodyReader):
    def __init__(self, format: Format, syntax: Syntax, body: EnvelopeBody) -> None:
        self._body = body
        self._ignored_keys = (*body.id, "type", "id")

    def read(self, call: OpenCall, head: MarkerMatch) -> Steps[None]:
        brace = yield PUNCTUATION
        if brace.text != "{":
            call.source.seek(brace.start)
            raise missing("Its JSON object", brace)
        call.certain = not call.must_be_declared
        call.depth = 1
        members = Members()
        while (word := (yield _WORD_OR_BRACE)).text != "}":
            key = yield from _read_word(call, word)
            colon = yield PUNCTUATION
            if colon.text != ":":
                raise missing("A colon", colon)
            yield from self._read_member(call, members, key)
            following = yield PUNCTUATION
            if following.text == "}":
                break
            if following.text != ",":
                call.source.seek(following.start)
                raise missing("Its closing brace", following)
        else:
            call.note("trailing_comma")
        call.depth = 0
        _check_complete(call, members)

    def _read_member(self, call: OpenCall, members: Members, key: str) -> Steps[None]:
        body = self._body
        if key in body.name and not members.name:
            return self._read_name(call, members)
        if key in body.arguments and call.empty:
            return self._read_arguments(call, members)
        if key in body.name or key in body.arguments:
            raise BrokenCall(f"It gives {key!r} twice.")
        return self._skip_member(call, members, key)

    def _read_name(self, call: OpenCall, members: Members) -> Steps[None]:
        word = yield _WORD_OR_BRACE
        members.name = yield from _read_word(call, word)
        call.emitter.paint(SpanKind.NAME, word.start, call.source.offset)
        call.admit(members.name)
        if members.early_arguments:
            call.begin(members.name)
            # Now that their schema is known, they are read as if they came here.
            arguments = Source.of(members.early_arguments.joined() + "}")
            ArgumentsScanner(JSON, call.arguments, call.seen, word.start).scan(arguments)
        elif not call.must_be_declared:  # Without a wrapper, a name alone does not show that the object is a call.
            call.begin(members.name)

    def _read_arguments(self, call: OpenCall, members: Members) -> Steps[None]:
        call.empty = False
        if members.name and not call.start:
            call.begin(members.name)
        if call.start:
            return call.read_literal(ArgumentsScanner(JSON, call.arguments, call.seen, call.source.offset))
        members.early_arguments = Channel()
        return call.read_literal(LiteralScanner(JSON, members.early_arguments, arguments=True))

    def _skip_member(self, call: OpenCall, members: Members, key: str) -> Steps[None]:
        if key not in self._ignored_keys:
            members.has_strays = True
            # Leaving out one of the tool's own parameters would change the call.
            if call.must_be_declared or key in call.schema.keys:
                raise BrokenCall(f"Its key {key!r} stands outside the arguments.")
        return call.read_literal(LiteralScanner(JSON, Channel()))


def _check_complete(call: OpenCall, members: Members) -> None:
    if not call.start or (call.empty and (members.has_strays or not call.may_be_empty())):
        raise BrokenCall("It lacks a name or its arguments.")
    if call.empty:
        call.supply_empty_arguments()
        call.empty = False
    if members.has_strays:
        call.note("noise", "The call's object has a key besides the name and the arguments.")


def _read_word(call: OpenCall, word: MarkerMatch) -> Steps[str]:
    """A short quoted string. Only one with escapes or single quotes is read again as a literal."""
    if word.role is not roles.WORD:
        raise missing("A quoted word", word)
    if word.text[0] == '"' and "\\" not in word.text:
        return word.text[1:-1]
    call.source.seek(word.start)
    spelled = Channel()
    yield from call.read_literal(LiteralScanner(JSON, spelled))
    return str(json.loads(spelled.joined()))[:MAX_NAME]
