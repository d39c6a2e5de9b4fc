"""The body in which lists and objects are tags too."""

import pytest

from tests.support.outputs import calls, codes, read
from tests.support.streaming import tool
from toolwire import Format
from toolwire.format.syntax import Pair, Syntax, TaggedBody

BODY = TaggedBody(Pair(("<{key}>",), ("</{key}>",)), item="item")
NESTED = Format("nested", (Syntax(BODY, call=Pair(("[call {name}]",), ("[/call]",))),))


@pytest.mark.parametrize(
    ("schema", "tags", "value"),
    [
        ({}, "<item>1</item><item>b</item>", [1, "b"]),
        ({}, "<a><item>1</item></a>", {"a": [1]}),
        ("object", "<item>1</item>", {"item": 1}),
        ({"type": "array", "items": {"type": "string"}}, "<row>1</row>", ["1"]),
        ("array", "", []),
        ("object", "", {}),
        ("string", "", ""),
        ("string", "a <b>c</b>", "a <b>c</b>"),
    ],
)
def test_the_tags_and_the_schema_give_a_value_its_shape(schema, tags, value):
    turn = read(f"[call f]<x>{tags}</x>[/call]", NESTED, [tool("f", x=schema)])
    assert (calls(turn), codes(turn)) == ([("f", {"x": value})], [])


def test_a_container_with_the_wrong_closer_makes_the_call_malformed():
    turn = read("[call f]<x><item>1</item></y>[/call]", NESTED, None)
    assert (calls(turn), codes(turn)) == ([], ["malformed_call"])
