"""Finding each call's body in a render, and saying which kind of body it is."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from toolwire.format.syntax import Body, EnvelopeBody, LiteralBody, Pair, TaggedBody
from toolwire.model.detect.derivation.samples import AWKWARD, call_with, text_of, with_holes
from toolwire.model.detect.probes import Prober
from toolwire.model.detect.splitting import as_marker, divide
from toolwire.model.template.sentinels import (
    IDS,
    KEYS,
    NAMES,
    NUMBER,
    VALUES,
)

_ARGUMENTS = dict(zip(KEYS, VALUES, strict=True))
_DECODER = json.JSONDecoder()


def _literal_pattern(start: str, key: str, value: str, end: str) -> re.Pattern[str]:
    """Both arguments between `start` and `end`, with the first value's opening quote as group 1."""
    first = key.format(KEYS[0]) + rf"({value}){VALUES[0]}\1"
    second = key.format(KEYS[1]) + rf"\1{VALUES[1]}\1"
    return re.compile(rf"{start}\s*{first}\s*,\s*{second}\s*,?\s*{end}")


_JSON = _literal_pattern(r"\{", r"""["']{}["']\s*:\s*""", "[\"']", r"\}")
_PYTHON = _literal_pattern(r"\(", r"{}\s*=\s*", "[\"']", r"\)")
_BRACES = _literal_pattern(r"\{", r"{}\s*:\s*", r"\S+?", r"\}")


@dataclass(frozen=True)
class Reading:
    """One way to see a render: its kind of body, and the text before, between and after the bodies."""

    body: Body
    gaps: list[str]
    call_id: str = ""


def readings(text: str, prober: Prober) -> Iterator[Reading]:
    """Each way to see the calls in `text`, the most particular first."""
    if reading := _envelopes(text):
        yield reading
    if found := _literal(text, prober) or _tagged(text, prober):
        body, written = found
        yield Reading(body, [with_holes(gap) for gap in text.split(written)])


def _envelopes(text: str) -> Reading | None:
    gaps: list[str] = []
    objects: list[dict[str, Any]] = []
    position = 0
    for name in NAMES:
        if not (found := _object_with(name, text)):
            break
        start, end, fields = found
        gaps.append(with_holes(text[position:start]))
        objects.append(fields)
        position = end
    if not objects:
        return None
    gaps.append(with_holes(text[position:]))

    def keys_of(*values: object) -> tuple[str, ...]:
        return tuple(key for key, value in objects[0].items() if value in values)[:1]

    if NAMES[0] in objects[0]:
        return Reading(EnvelopeBody(name=(), arguments=()), gaps)
    counted = keys_of("0", 0)
    arguments = keys_of(_ARGUMENTS, json.dumps(_ARGUMENTS))
    body = EnvelopeBody(keys_of(NAMES[0]), arguments, keys_of(IDS[0]) or counted)
    return Reading(body, gaps, "{index}" if counted else "") if arguments else None


def _object_with(name: str, text: str) -> tuple[int, int, dict[str, Any]] | None:
    """The JSON object that has `name` as one of its own keys or values."""
    # Some templates print Python's spelling of the object. No sentinel holds a quote, so swapping them is safe.
    text = text.replace("'", '"')
    for brace in re.finditer(r"\{", text):
        try:
            fields, end = _DECODER.raw_decode(text, brace.start())
        except (ValueError, RecursionError):
            continue
        if name in fields or name in fields.values():
            return brace.start(), end, fields
    return None


def _literal(text: str, prober: Prober) -> tuple[Body, str] | None:
    if found := _JSON.search(text):
        body = LiteralBody("json")
    elif found := _PYTHON.search(text):
        body = LiteralBody("python", quote="'" if found[1] == "'" else "")
    elif found := _BRACES.search(text):
        body = LiteralBody("braces", quote=found[1])
    else:
        return None
    _, _, flag = text_of(prober, call_with(True)).partition(KEYS[1])
    constant = re.search(rf"({re.escape(found[1])})?([Tt])rue", flag)
    if constant:
        body = replace(body, python_constants=constant[2] == "T", quotes_all=bool(constant[1]))
    return body, found[0]


def _tagged(text: str, prober: Prober) -> tuple[Body, str] | None:
    gaps = [text]
    for sentinel in KEYS[0], VALUES[0], KEYS[1], VALUES[1]:
        gaps += gaps.pop().split(sentinel, 1)
    if len(gaps) < 5:
        return None
    # A closer may repeat its key, so the gaps are compared with holes in place of the keys.
    before, to_value, between, _, after = map(with_holes, gaps)
    start, separator, closer = divide(before, between, after)
    opener = start + "{key}" + to_value
    arguments = [(opener + value + closer).replace("{key}", key) for key, value in _ARGUMENTS.items()]
    if separator.strip():
        body = TaggedBody(Pair((opener, separator + opener), (closer,)))
    else:
        body = TaggedBody(Pair((opener,), (closer + separator,)))
    return _with_other_values(body, closer + separator, prober), separator.join(arguments)


class _Around(NamedTuple):
    """The text from the first argument's value to the second's, and from the second's to the end."""

    before: str
    after: str


def _with_other_values(body: TaggedBody, closer: str, prober: Prober) -> TaggedBody:
    """What a number, a list and an awkward string add: a stated type, nested tags, a wrapper round strings.

    `closer` is the text with which the first argument ends.
    """

    def around(value: object, sentinel: object) -> _Around:
        rest = with_holes(text_of(prober, call_with(value)).partition(VALUES[0])[2])
        return _Around(rest.partition(str(sentinel))[0], rest.rpartition(str(sentinel))[2])

    string = around(AWKWARD, VALUES[1])
    number = around(NUMBER, NUMBER)
    array = around([NUMBER], NUMBER)
    return (
        _with_stated_type(body, closer, string.before, number.before, array.before)
        or _with_verbatim(body, string, number)
        or _with_items(body, array.before.removeprefix(number.before))
        or _with_second_opener(body, closer, string.before, number.before)
        or body
    )


def _with_stated_type(body: TaggedBody, closer: str, string: str, number: str, array: str) -> TaggedBody | None:
    """The openers of a string and of a number differ in one word."""
    string_words, number_words = (re.split(r"(\w+)", text.removeprefix(closer)) for text in (string, number))
    if len(string_words) != len(number_words):
        return None
    differing = [at for at in range(1, len(string_words), 2) if string_words[at] != number_words[at]]
    if len(differing) != 1:
        return None
    (at,) = differing
    opener = "".join((*string_words[:at], "{type}", *string_words[at + 1 :]))
    other_type = number_words[at] if array.startswith(number) else ""
    return TaggedBody(Pair((opener,), body.argument.close[:1]), string_words[at], other_type)


def _with_verbatim(body: TaggedBody, string: _Around, number: _Around) -> TaggedBody | None:
    """A string has more round it than a number."""
    if not (string.before.startswith(number.before) and string.after.endswith(number.after)):
        return None
    start = string.before.removeprefix(number.before)
    end = string.after.removesuffix(number.after)
    if not (start.strip() and end.strip()):
        return None
    argument = Pair((body.argument.open[0].removesuffix(start),), (body.argument.close[0].removeprefix(end),))
    return TaggedBody(argument, verbatim=Pair((start,), (end,)))


def _with_items(body: TaggedBody, before_item: str) -> TaggedBody | None:
    """A list's first item stands in a tag like an argument's."""
    item = re.search(re.escape(body.argument.open[0]).replace(r"\{key\}", r"(\w+)", 1) + "$", before_item)
    return replace(body, item=item[1]) if item else None


def _with_second_opener(body: TaggedBody, closer: str, string: str, number: str) -> TaggedBody | None:
    """A number's opener differs in some other way, so it is accepted as one more spelling."""
    if number == string or not number.startswith(closer) or "{key}" not in number:
        return None
    openers = as_marker(*body.argument.open, number.removeprefix(closer))
    return replace(body, argument=Pair(openers, body.argument.close[:1]))
