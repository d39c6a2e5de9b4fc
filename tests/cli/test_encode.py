import json

import pytest

from tests.support.models import says
from tests.support.templates import trl_template
from tests.support.training import TOOLS, agent_run, folder_of, tokenized_model

QWEN = trl_template("qwen3")
CHAT = {"messages": [says("user", "Hi\x1b[2J"), says("assistant", "Hello.")]}


@pytest.fixture
def data(tmp_path):
    def save(*lines, encoding="utf-8", end="\n"):
        texts = (line if isinstance(line, str) else json.dumps(line) for line in lines)
        (tmp_path / "data.jsonl").write_bytes("".join(text + end for text in texts).encode(encoding))
        return tmp_path / "data.jsonl"

    return save


def rows_of(text):
    return [json.loads(line) for line in text.splitlines()]


def test_each_sample_is_a_row_of_ids_and_labels(toolwire, data):
    run = agent_run(reasons=True)
    ran = toolwire("encode", folder_of(QWEN), data({"messages": json.dumps(run), "tools": json.dumps(TOOLS)}))
    samples = tokenized_model(QWEN).samples(run, TOOLS)
    assert [row["input_ids"] for row in rows_of(ran.out)] == [sample.ids for sample in samples]
    assert [[label != -100 for label in row["labels"]] for row in rows_of(ran.out)] == [
        each.sampled for each in samples
    ]
    assert "1 conversation, 2 samples" in ran.err


def test_a_bad_line_is_reported_and_the_rest_go_on_in_order_in_several_workers(toolwire, data, tmp_path):
    lines = [[says("user", f"Say {number}."), says("assistant", str(number))] for number in range(200)]
    lines[3:3] = ["{oops", "", {"text": "a"}, {"messages": [says("user", "Hi")]}]
    output = tmp_path / "out.jsonl"
    ran = toolwire("encode", folder_of(QWEN), data(*lines), "--workers", "2", "--output", output)
    assert ran.status == 1
    assert [line.partition(":")[0] for line in ran.err.splitlines()[:3]] == ["line 4", "line 6", "line 7"]
    texts = [tokenized_model(QWEN).tokenizer.decode(row["input_ids"]) for row in rows_of(output.read_text())]
    assert [text.partition("Say ")[2].partition(".")[0] for text in texts] == [str(number) for number in range(200)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_gives_the_same(toolwire, data, encoding):
    clean = toolwire("encode", folder_of(QWEN), data(CHAT, CHAT)).out
    assert toolwire("encode", folder_of(QWEN), data(CHAT, CHAT, encoding=encoding, end="\r\n")).out == clean


def test_one_line_is_shown_with_its_mask_and_no_terminal_escape(toolwire, data):
    shown = toolwire("encode", folder_of(QWEN), data("{oops", CHAT), "--show", "2").out
    assert "Hello.<|im_end|>⟧" in shown
    assert "Hi\\x1b[2J" in shown


def test_the_data_is_not_overwritten(toolwire, data):
    path = data(CHAT)
    assert "own file" in toolwire("encode", folder_of(QWEN), path, "--output", path).err
    assert json.loads(path.read_text()) == CHAT


def test_a_bare_template_is_refused_before_any_line(toolwire, data):
    assert "token ids need one" in toolwire("encode", QWEN, data(CHAT)).err
