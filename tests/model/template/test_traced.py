"""Traced text is the same text as plain text, and each character keeps its origin."""

import random

import pytest

from toolwire.model.template import traced
from toolwire.model.template.traced import Field, Origin

USER = Origin(Field.CONTENT, 0)
OPERATOR = Origin(Field.CONTENT, 1, trusted=True)
# Each origin has letters of its own, so a character shows where it must have come from.
ALPHABETS = {USER: "ab \n", OPERATOR: "cd \n", None: "ef \n"}
OPERATIONS = {
    "slice": lambda text: [text[2:-3], text[-4:], text[5:2], text[:99]],
    "characters": lambda text: [*text, *reversed(text)],
    "strip": lambda text: [text.strip(), text.lstrip("ace "), text.rstrip("\n")],
    "split": lambda text: [*text.split(), *text.split("a"), *text.split("  ", 2), *text.rsplit(None, 1)],
    "lines": lambda text: [*text.splitlines(), *text.splitlines(keepends=True)],
    "partition": lambda text: [*text.partition("c"), *text.rpartition("e "), *text.rpartition("z")],
    "affixes": lambda text: [text.removeprefix(text[:2]), text.removesuffix(text[-2:]), text.removesuffix("")],
    "replace": lambda text: [text.replace("a", "ee"), text.replace(" ", "", 2)],
    "add": lambda text: ["e" + text + "f" + text],
}


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_an_operation_gives_what_str_gives_and_keeps_each_origin(operation):
    rng = random.Random(5)
    for _ in range(200):
        origins = rng.choices(list(ALPHABETS), k=rng.randrange(1, 6))
        pieces = [traced.trace("".join(rng.choices(ALPHABETS[each], k=rng.randrange(5))), each) for each in origins]
        text = traced.concat(pieces)
        results = operation(text)
        assert results == operation(traced.exact(text))
        for result in results:
            stretches = list(traced.stretches(result))
            assert stretches[-1][1] == len(result)
            assert all(
                set(traced.exact(result)[start:end]) <= set(ALPHABETS[origin]) for start, end, origin in stretches
            )


def test_what_is_derived_from_several_inputs_is_as_untrusted_as_the_least_trusted():
    data = {"a": traced.trace("x", OPERATOR), "b": [traced.trace("y", USER)]}
    assert list(traced.stretches(traced.derive(str, data))) == [(0, len(str(data)), USER)]


def test_what_is_derived_from_no_input_stays_the_templates_own():
    assert traced.origin_of(traced.derive(str, {"a": "x"})) is None


def test_a_break_hides_a_token_but_is_in_nothing_that_is_derived():
    text = traced.trace_with_breaks("a<s>\u200b", USER, [2])
    assert "<s>" not in text
    assert traced.exact(text) == "a<s>\u200b"
    assert traced.derive(ascii, text) == "'a<s>\\u200b'"
