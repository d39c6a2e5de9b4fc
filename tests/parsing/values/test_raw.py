"""The type of the text between two tags."""

import json

import pytest

from tests.support.outputs import TOOLS, calls, codes, glm, read
from tests.support.streaming import tool
from toolwire import Arguments, Parser


@pytest.mark.parametrize(
    ("schema", "raw", "value"),
    [
        ("string", "007", "007"),
        ("string", "null", "null"),
        (["string", "null"], "None", None),
        (["string", "null"], "null ", "null "),
        (["string", "integer"], "42", 42),
        (["string", "integer"], "007", "007"),
        (["string", "array"], "[x", "[x"),
        ({"type": "integer", "nullable": True}, "null", None),
        ({"enum": ["1", "2"]}, "1", "1"),
        ({"enum": [1, 2]}, "1", 1),
        ({"allOf": [{"description": "n"}, {"type": "number"}]}, " 2.5\n", 2.5),
        ({"oneOf": [{"type": "boolean"}, {"type": "object"}]}, "{'a': False}", {"a": False}),
        ({"$ref": "#/properties/x"}, "3", 3),
        ({"anyOf": [{"not": {}}, {"type": "string"}]}, "3", "3"),
        ({}, '"quoted"', '"quoted"'),
    ],
)
def test_the_schema_types_a_raw_value(schema, raw, value):
    turn = read(glm(x=raw), "glm", [tool("run", x=schema)])
    assert (calls(turn), codes(turn)) == ([("run", {"x": value})], [])


@pytest.mark.parametrize("values", [{"tries": "many"}, {"tries": "2.5"}, {"files": "[1,"}, {"files": "{}"}])
def test_a_value_that_does_not_fit_stays_text(values):
    turn = read(glm(cmd="ls", **values), "glm")
    assert (calls(turn), codes(turn)) == ([("run", {"cmd": "ls", **values})], ["type_mismatch"])


def test_a_long_raw_list_streams_and_is_malformed_if_it_breaks_later():
    files = json.dumps([{"path": f"{number}.txt"} for number in range(200)])
    text = glm(files=files)
    parser = Parser("glm", TOOLS)
    early = [event.text for piece in text[:3000] for event in parser.feed(piece) if isinstance(event, Arguments)]
    assert "".join(early).startswith('{"files": ' + files[:2800])
    assert calls(read(text, "glm")) == [("run", {"files": json.loads(files)})]
    assert codes(read(text[:3000], "glm", finish="length")) == ["truncated_call"]
    for broken in files[:-1], files + " x", files.replace('"150.txt"', "oops"):
        assert read(glm(files=broken), "glm").content == glm(files=broken)
