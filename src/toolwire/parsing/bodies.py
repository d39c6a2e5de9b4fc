"""The two bodies that are made of literals: a name and its arguments, or an envelope that holds both."""

import json

from toolwire.format.syntax import EnvelopeBody, LiteralBody
from toolwire.parsing.call import Broken, Call, unexpected
from toolwire.parsing.limits import MAX_NAME
from toolwire.parsing.literal import JSON, Literal
from toolwire.parsing.markers import Hit, Markers
from toolwire.parsing.output import Channel
from toolwire.parsing.readers import EOF, Expect, Steps
from toolwire.parsing.schema import Schema
from toolwire.parsing.values import to_json

_PUNCTUATION = Markers({character: (character,) for character in "{}(:,"})
_WORD = Markers({"word": ('"{key}"', "'{key}'"), "}": ("}",)})
_FIRST_KEYWORD = Markers({"keyword": ("{name}=", ")")})
_IGNORED_KEYS = ("type", "id")


def read_literal(call: Call, body: LiteralBody, head: Hit) -> Steps[None]:
    dialect = call.plan.dialect
    name = head.holes.get("name") or head.holes.get("recipient", "")
    open_ended = bool(name) and head.text.endswith(name)  # Only the literal's opener shows that the name is whole.
    if not open_ended:
        call.certain = True
        call.begin(name, head.holes.get("id", ""))
    hit = yield Expect(_PUNCTUATION)
    if hit.role != dialect.opener:
        if not open_ended and call.may_be_empty() and (yield from _closes_at_once(call, hit)):
            return
        raise unexpected(hit, "Its argument list")
    if open_ended:
        if call.must_be_declared and dialect.python:  # Prose has brackets and parentheses too, but no keywords.
            call.admit(name)
            if (first := (yield Expect(_FIRST_KEYWORD))).role != "keyword":
                raise unexpected(first, "A keyword")
        call.begin(name, head.holes.get("id", ""))
    call.source.seek(hit.start)

    def retype(text: str, schema: Schema) -> str:
        return to_json(text, schema.types, lambda text: call.mismatches.append((text, hit.start)))

    retyping = retype if body.quotes_all else None
    yield from call.read(Literal(dialect, call.arguments, arguments=True, schema=call.schema, retype=retyping))
    call.empty = False


def _closes_at_once(call: Call, hit: Hit) -> Steps[bool]:
    """A tool without parameters is sometimes called with nothing at all before the closer."""
    call.source.seek(hit.start)
    closer = yield Expect(call.plan.after_body)
    call.source.seek(hit.start)
    if closer.role == "close":
        call.note("missing_arguments")
        call.arguments.write("{")
    elif closer.role == EOF:
        raise unexpected(closer, "Its argument list")
    return bool(closer.role == "close")


def read_envelope(call: Call, body: EnvelopeBody) -> Steps[None]:
    hit = yield Expect(_PUNCTUATION)
    if hit.role != "{":
        call.source.seek(hit.start)
        raise unexpected(hit, "Its JSON object")
    call.certain, call.depth = not call.must_be_declared, 1
    envelope = _Envelope(call, body)
    while hit.role != "}":
        hit = yield Expect(_WORD)
        if hit.role == "}":
            call.note("trailing_comma")
            break
        key = yield from _word(call, hit)
        if (hit := (yield Expect(_PUNCTUATION))).role != ":":
            raise unexpected(hit, "A colon")
        yield from envelope.member(key)
        if (hit := (yield Expect(_PUNCTUATION))).role not in (",", "}"):
            call.source.seek(hit.start)
            raise unexpected(hit, "Its closing brace")
    call.depth = 0
    envelope.close()


class _Envelope:
    """The members of one envelope, which may come in any order."""

    __slots__ = ("_body", "_call", "_early", "_name", "_strays")

    def __init__(self, call: Call, body: EnvelopeBody) -> None:
        self._call, self._body = call, body
        self._name = ""
        self._early: Channel | None = None  # Arguments that came before the name.
        self._strays = False

    def member(self, key: str) -> Steps[None]:
        call, body = self._call, self._body
        if key in body.name and not self._name:
            hit = yield Expect(_WORD)
            self._name = yield from _word(call, hit)
            call.output.paint("name", hit.start, call.source.offset)
            call.admit(self._name)
            # Without a wrapper, a name alone does not show that the object is a call.
            if self._early or not call.must_be_declared:
                call.begin(self._name)
                call.arguments.write(self._early.joined() if self._early else "")
        elif call.empty and (key in body.arguments or not body.name):
            call.empty = False
            if not call.start and (self._name or not body.name):
                call.begin(self._name or key)
            self._early = None if call.start else Channel()
            yield from call.read(Literal(JSON, self._early or call.arguments, arguments=True))
        elif key in body.name or key in body.arguments:
            raise Broken(f"It gives {key!r} twice.")
        else:
            if key not in body.id + _IGNORED_KEYS:
                self._strays = True
                if call.must_be_declared or key in call.schema.keys:
                    raise Broken(f"Its key {key!r} stands outside the arguments.")
            yield from call.read(Literal(JSON, Channel()))

    def close(self) -> None:
        call = self._call
        if not call.start or (call.empty and (self._strays or not call.may_be_empty())):
            raise Broken("It lacks a name or its arguments.")
        if call.empty:
            call.note("missing_arguments")
            call.arguments.write("{")
            call.empty = False
        if self._strays:
            call.note("noise", "The call's object has a key besides the name and the arguments.")


def _word(call: Call, hit: Hit) -> Steps[str]:
    """A short quoted string."""
    if hit.role != "word":
        raise unexpected(hit, "A quoted word")
    if hit.text[0] == '"' and "\\" not in hit.text:
        return hit.text[1:-1]
    call.source.seek(hit.start)
    spelled = Channel()
    yield from call.read(Literal(JSON, spelled))
    return str(json.loads(spelled.joined()))[:MAX_NAME]
