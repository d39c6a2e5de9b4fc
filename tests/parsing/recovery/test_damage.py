"""One damaged tag in a call of three arguments, in every format, on seeded random calls."""

import os
import random
from collections import Counter

import pytest

from tests.support.damage import damaged_texts, random_call, tags_of, written
from tests.support.outputs import calls
from tests.support.streaming import check_events_add_up, random_pieces, stream
from toolwire import Format, format_names, parse
from toolwire.format.syntax import Pair, Syntax, TaggedBody

ROUNDS = int(os.environ.get("TOOLWIRE_TEST_ROUNDS", "60")) // 30


def cases(format, scene):
    """The calls that were meant, the tools, and the damaged text."""
    rng = random.Random(f"{getattr(format, 'name', format)} {scene}")
    for _ in range(ROUNDS):
        (name, arguments), tools = random_call(rng)
        meant = [(name, arguments)]
        if scene == "beside another call":
            meant.insert(rng.randint(0, 1), rng.choice([("ping", {}), (name, dict(reversed(arguments.items())))]))
        for _, text in damaged_texts(format, meant, rng, content="I will run it.\n" if scene == "after prose" else ""):
            yield meant, tools, text


@pytest.mark.parametrize("scene", ["alone", "after prose", "beside another call"])
@pytest.mark.parametrize("format", format_names())
def test_no_complete_call_is_wrong_and_no_loss_is_silent(format, scene):
    rng = random.Random(1)
    # Without that tag, nothing tells such a call from talk.
    has_one_tag = scene != "alone" and len(tags_of(written(format, [("ping", {})]), [])) == 1
    for meant, tools, text in cases(format, scene):
        turn, events = stream(random_pieces(text, rng), format, tools, hold=rng.choice([0, 30, 1024]))
        check_events_add_up(turn, events)
        found = calls(turn)
        assert len(found) <= len(meant), text
        assert all(call in meant for call in found), text
        assert found == meant or turn.problems or has_one_tag, text


@pytest.mark.parametrize("format", format_names())
def test_without_repair_no_complete_call_is_wrong_either(format):
    for meant, tools, text in cases(format, "alone"):
        turn = parse(text, format, tools, repair=False)
        is_unknown = any(problem.code == "undeclared_tool" for problem in turn.problems)
        assert is_unknown or calls(turn) in ([], meant), text


@pytest.mark.parametrize(
    "body",
    [
        TaggedBody(Pair(("<{type} {key}>",), ("<end>",)), string_type="str", other_type="val"),
        TaggedBody(Pair(("<arg {key}>",), ("</arg>",))),
        TaggedBody(Pair(("<k>{key}</k><v>",), ("</v>",))),
    ],
    ids=lambda body: body.argument.open[0],
)
def test_a_format_that_is_not_in_the_catalog_is_recovered_too(body):
    format = Format("own", (Syntax(body, Pair(("<call {name}>",), ("</call>",))),))
    results = [(calls(parse(text, format, tools)), meant) for meant, tools, text in cases(format, "alone")]
    assert all(found in ([], meant) for found, meant in results)
    assert sum(found == meant for found, meant in results) > 0.6 * len(results)


def test_nine_calls_in_ten_are_recovered():
    recovered = Counter(
        calls(parse(text, format, tools)) == meant
        for format in format_names()
        for meant, tools, text in cases(format, "alone")
    )
    assert recovered.total() > 2000
    assert recovered[True] >= 0.9 * recovered.total()
