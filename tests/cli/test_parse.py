import json
import re
import tracemalloc
from contextlib import redirect_stdout

import pytest

from tests.support.templates import trl_template
from toolwire import get_format
from toolwire.cli import inputs, jsonl, logs
from toolwire.cli.inputs import read_tools_file
from toolwire.cli.raw_output import RawOutput
from toolwire.delivery.gate import HOLD
from toolwire.errors import InputError
from toolwire.messages.tools import Tool

CALL = "<tool_call>get_weather<arg_key>city</arg_key><arg_value>007</arg_value></tool_call>"
HOSTILE = "a\x1b]0;title\x07\x9b2J\r\x08\u202e[bold]:smile:z"
RUN_ON = 'Hm.\n<function_calls>search(q="猫")</function_calls>\nResult'


def arguments(message):
    return [call["function"]["arguments"] for call in message["tool_calls"]]


def has_raw_controls(shown):
    without_ours = re.sub(r"\x1b\[[0-9;]*m|\r\n", "", shown)
    return re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]", without_ours)


@pytest.mark.parametrize("choice", [("--format", "glm47"), ("--model", trl_template("glm5"))])
def test_it_prints_the_openai_message_typed_by_the_tools(toolwire, choice):
    ran = toolwire("parse", *choice, "--tools", "tools.json", input=CALL)
    assert (ran.status, ran.err) == (0, "")
    assert json.loads(arguments(json.loads(ran.out))[0]) == {"city": "007"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_mixed_line_ends_in_an_output_stay_as_they_are(toolwire, tmp_path, encoding):
    (tmp_path / "out.txt").write_bytes("é\r\nb\rc\nd".encode(encoding))
    ran = toolwire("parse", "out.txt", "--format", "hermes", LC_ALL="C", PYTHONIOENCODING="ascii")
    assert json.loads(ran.out)["content"] == "é\r\nb\rc\nd"


@pytest.mark.parametrize("flags", [(), ("--explain",), ("--jsonl",)])
def test_no_repair_leaves_a_slip_as_it_is(toolwire, flags):
    text = "<tool_call>{'name': 'get_weather', 'arguments': {'city': 'Oslo'}}</tool_call>"
    text = json.dumps(text) if "--jsonl" in flags else text
    command = ("parse", "--format", "hermes", "--tools", "tools.json", *flags)
    repaired = toolwire(*command, input=text)
    strict = toolwire(*command, "--no-repair", input=text)
    assert "malformed_call" not in repaired.out + repaired.err
    assert "malformed_call" in strict.out + strict.err


def test_it_holds_as_much_of_a_call_as_the_gateway_does():
    assert RawOutput("", get_format("glm"), None, "", "stop").options()["hold"] == HOLD


def test_the_prompt_and_the_finish_reach_the_parser_and_problems_go_to_stderr(toolwire):
    text = f"Hm.</think>{CALL[:-25]}"
    ran = toolwire("parse", "--format", "glm", "--prompt", "<think>", "--finish", "length", input=text)
    assert json.loads(ran.out) == {"role": "assistant", "content": "", "reasoning_content": "Hm."}
    assert "truncated" in ran.err


@pytest.mark.parametrize("flags", [(), ("--explain",), ("--jsonl",), ("--jsonl", "--explain")])
def test_control_characters_never_reach_the_terminal(toolwire, flags):
    text = f"{HOSTILE}<tool_call>{HOSTILE}<arg_key>k</arg_key><arg_value>{HOSTILE}</arg_value></tool_call>"
    text = json.dumps(text + "\ud800") if "--jsonl" in flags else text
    ran = toolwire("parse", "--format", "glm", *flags, input=text, terminal=("stdout", "stderr"))
    assert ran.status == 0 and "[bold]:smile:z" in ran.out
    assert not has_raw_controls(ran.out)


def test_escaping_leaves_the_message_exact(toolwire):
    assert json.loads(toolwire("parse", "--format", "glm", input=HOSTILE).out)["content"] == HOSTILE


def test_explain_without_colour_letters_each_region_and_points_at_the_stop_and_the_problem(toolwire):
    lines = toolwire("parse", "--format", "olmo3", "--explain", input=RUN_ON).out.splitlines()
    at = lines.index('    2 | <function_calls>search(q="猫")</function_calls>↵')
    assert re.fullmatch(r"      \| -{16}n{6}[-v]{8}-{17}x", lines[at + 1])
    assert lines[at + 2 : at + 6] == [
        f"      | {' ' * 47}^ the stop fired here",
        f"      | {' ' * 47}^ dropped_text",
        "    3 | Result",
        "      | xxxxxx",
    ]


def test_explain_on_a_terminal_colours_regions_and_fits_the_width(toolwire):
    ran = toolwire("parse", "--format", "olmo3", "--explain", input=RUN_ON, terminal=("stdout",), COLUMNS="50")
    assert "\x1b[1;33msearch\x1b[0m" in ran.out
    rows = [line for line in re.sub(r"\x1b\[[0-9;]*m", "", ran.out).splitlines() if line[6:7] == "|"]
    assert len(rows) == 6 and max(map(len, rows)) == 49  # And one character is two columns wide.


def test_explaining_one_long_line_of_problems_gives_output_in_proportion(toolwire):
    text = '<tool_call>{"name": "f", "arguments": {},}</tool_call>' * 500
    shown = toolwire("parse", "--format", "hermes", "--explain", input=text).out
    assert shown.count("trailing_comma") == 1000 and len(shown) < 10 * len(text)


def test_jsonl_reads_joined_files_that_each_have_a_byte_order_mark(toolwire):
    ran = toolwire("parse", "--format", "glm", "--jsonl", input='\ufeff"a"\n\ufeff\n\ufeff"b"\n\ufeff')
    assert (ran.status, [json.loads(line)["content"] for line in ran.out.splitlines()]) == (0, ["a", "b"])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_jsonl_reports_bad_lines_by_number_and_goes_on(toolwire, encoding):
    lines = [
        json.dumps(CALL),
        "{broken",
        "",
        json.dumps({"text": CALL[:-25], "finish": "length", "id": 4}),
        json.dumps({"output": "x"}),
        json.dumps({"text": "x", "tools": [5]}),
        "[" * 100_000,
        json.dumps({"text": "a\u2028b</think>c", "prompt": "<think>"}, ensure_ascii=False),
    ]
    ran = toolwire("parse", "--format", "glm", "--jsonl", input="\r\n".join(lines).encode(encoding))
    call, cut, reasoned = map(json.loads, ran.out.splitlines())
    assert (call["toolwire"]["line"], len(call["tool_calls"])) == (1, 1)
    assert (cut["toolwire"]["line"], cut["toolwire"]["finish_reason"]) == (4, "length")
    assert reasoned["reasoning_content"] == "a\u2028b"
    assert re.findall(r"^line (\d+):", ran.err, re.MULTILINE) == ["2", "5", "6", "7"]
    assert "3 outputs, 1 call, 1 problem, 4 bad lines" in ran.err
    assert f"1  {cut['toolwire']['problems'][0]['code']}" in ran.err
    assert ran.status == 1


def test_jsonl_shows_progress_on_a_terminal_and_keeps_it_out_of_the_results(toolwire, tmp_path):
    (tmp_path / "log.jsonl").write_text('"a"\n' * 3)
    ran = toolwire("parse", "log.jsonl", "--format", "glm", "--jsonl", terminal=("stderr",))
    assert "100%" in ran.err
    assert (ran.status, [json.loads(line)["content"] for line in ran.out.splitlines()]) == (0, ["a"] * 3)


def test_jsonl_skips_a_line_that_is_undecodable_or_too_long(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(jsonl, "_LINE_LIMIT", 50)
    (tmp_path / "log").write_bytes(b'"caf\xe9"\n"' + b"x" * 200 + b'"\n"fine"\n')
    assert not logs.parse_log(str(tmp_path / "log"), RawOutput("", get_format("glm"), None, "", "stop"), explain=False)
    out, err = capsys.readouterr()
    assert json.loads(out)["toolwire"]["line"] == 3
    assert "line 1: It is not UTF-8" in err and "line 2: It is longer than" in err


def test_jsonl_holds_one_line_at_a_time(tmp_path):
    (tmp_path / "log").write_text(f"{json.dumps('word ' * 2000)}\n" * 1000)
    with open(tmp_path / "out", "w") as out, redirect_stdout(out):
        tracemalloc.start()
        logs.parse_log(str(tmp_path / "log"), RawOutput("", get_format("glm"), None, "", "stop"), explain=False)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < (tmp_path / "log").stat().st_size / 5


TOOL = {"name": "f", "inputSchema": {"type": "object"}}
READ = {"f": Tool("f", "", {"type": "object"})}


@pytest.mark.parametrize(
    "saved",
    [[TOOL], TOOL, {"model": "m", "messages": [], "tools": [TOOL]}, {"jsonrpc": "2.0", "result": {"tools": [TOOL]}}],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_a_tools_file_is_read_as_people_save_it(tmp_path, saved, encoding):
    (tmp_path / "tools").write_bytes(json.dumps(saved, indent=1).replace("\n", "\r\n").encode(encoding))
    assert read_tools_file(str(tmp_path / "tools")) == READ


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b'{"messages": []}', "holds no tools"),
        (b"[1,]", "not valid JSON"),
        (b'["\xe9"]', "not UTF-8"),
        (b"[5]", "tool"),
        (b'{"jsonrpc": "2.0", "error": {"code": -32000, "message": "No session"}}', "error.*No session"),
    ],
)
def test_a_bad_tools_file_is_named_with_the_cause(tmp_path, saved, message):
    (tmp_path / "saved").write_bytes(saved)
    with pytest.raises(InputError, match=f"saved.*{message}"):
        read_tools_file(str(tmp_path / "saved"))


def test_an_mcp_reply_is_read_from_its_event_stream_and_a_further_page_is_noted(tmp_path, capsys):
    reply = json.dumps({"jsonrpc": "2.0", "id": 1, "result": {"tools": [TOOL], "nextCursor": "2"}})
    (tmp_path / "reply").write_bytes(f"id: 0\r\ndata:\r\n\r\nevent: message\r\ndata: {reply}\r\n\r\n".encode())
    assert read_tools_file(str(tmp_path / "reply")) == READ
    assert "only one page" in capsys.readouterr().err


def test_an_endless_file_is_refused(monkeypatch):
    monkeypatch.setattr(inputs, "_SIZE_LIMIT", 1000)
    with pytest.raises(InputError, match="larger than 1,000 bytes"):
        inputs.read_input("/dev/zero")
