import json
from pathlib import Path

import pytest

from toolwire import Format, FormatError, format_names, get_format, parse

RELEASED = Path(__file__).with_name("version_1.json")


@pytest.mark.parametrize("name", format_names())
def test_a_saved_format_loads_unchanged(name, tmp_path):
    get_format(name).save(tmp_path / "saved.json")
    assert Format.load(tmp_path / "saved.json") == get_format(name)


def test_a_version_1_file_with_every_field_opens_whole(tmp_path):
    """Users have stored such files. Never edit this one: a new version gets a file of its own, and a migration."""
    get_format(RELEASED).save(tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text("utf-8")) == json.loads(RELEASED.read_text("utf-8"))
    turn = parse("«think»Hm.«/think»«over»«from»me«calls»«call f»«arg n=other»1«/arg»«/call»«/calls»", str(RELEASED))
    assert (turn.reasoning, turn.tool_calls[0].name, turn.tool_calls[0].arguments) == ("Hm.", "f", '{"n": 1}')


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_file_saved_on_windows_reads_the_same(encoding, tmp_path):
    (tmp_path / "f.json").write_bytes(RELEASED.read_text("utf-8").replace("\n", "\r\n").encode(encoding))
    assert get_format(tmp_path / "f.json") == get_format(RELEASED)


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (["version"], 2, "version: this release reads 1"),
        (["reasonning"], {}, "reasonning: unknown field"),
        (["calls"], [], "calls: must hold"),
        (["end"], 3, "end: must be a string or a list of strings"),
        (["calls", 0, "shared"], "no", r"calls\[0\].shared: must be true or false"),
        (["calls", 0, "body", "kind"], "xml", r"calls\[0\].body.kind: must be one of literal, envelope, tagged"),
        (["calls", 0, "call", "open"], "<call {nmae}>", r"calls\[0\].call.open: cannot hold \{nmae\}"),
        (["calls", 0, "call", "open"], "<call>", r"calls\[0\].call.open: needs \{name\}"),
        (["calls", 0, "body", "argument", "open"], "<arg>", r"calls\[0\].body.argument.open: needs \{key\}"),
        (["calls", 1, "body", "dialect"], "yaml", r"calls\[1\].body.dialect: must be one of"),
    ],
)
def test_a_mistake_is_named_by_its_field(path, value, message, tmp_path):
    data = node = json.loads(RELEASED.read_text("utf-8"))
    for step in path[:-1]:
        node = node[step]
    node[path[-1]] = value
    (tmp_path / "f.json").write_text(json.dumps(data))
    with pytest.raises(FormatError, match=f"f.json: {message}"):
        get_format(tmp_path / "f.json")


@pytest.mark.parametrize(
    ("name", "message"),
    [("hermez", "Did you mean 'hermes'"), ("nowhere.json", "Cannot read"), (None, "not a NoneType")],
)
def test_an_unknown_format_is_a_clear_error(name, message):
    with pytest.raises(FormatError, match=message):
        get_format(name)
