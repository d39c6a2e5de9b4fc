import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import openai
import pytest

import toolwire as library
from tests.support.gateway import CITY, call, tool
from tests.support.processes import TOOLWIRE, toolwire_serve
from tests.support.templates import trl_template
from tests.support.upstream import Reply, Upstream

QWEN, GLM, OLMO = map(trl_template, ("qwen2_5", "glm5", "olmo3_instruct"))
MANUAL = (Path(__file__).parents[2] / "docs/command.md").read_text(encoding="utf-8")
MESSAGES = [{"role": "user", "content": "Hi\x1b[2J"}]


def test_the_version(toolwire):
    assert toolwire("--version").out == f"toolwire {library.__version__}\n"


def test_formats_lists_the_catalog(toolwire):
    assert [line.split()[0] for line in toolwire("formats").out.splitlines()] == library.format_names()


def imported_by(*arguments, input):
    command = [sys.executable, "-X", "importtime", "-m", "toolwire", *arguments]
    log = subprocess.run(command, input=input, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_render_imports_no_server():
    imported = imported_by("render", QWEN, "-", input=json.dumps(MESSAGES))
    assert "toolwire.generation.prompt" in imported
    assert not imported & {"starlette", "uvicorn", "aiohttp", "prometheus_client", "jsonschema_rs", "rich"}


def test_parsing_by_format_imports_nothing_heavy():
    imported = imported_by("parse", "--format", "hermes", input="Hi")
    assert "toolwire.parsing.parser" in imported
    assert not imported & {"rich", "jinja2", "asyncio", "aiohttp", "pydantic", "tokenizers", "huggingface_hub", "torch"}


def test_detect_shows_the_format_the_evidence_the_losses_and_the_stop_markers(toolwire):
    template = trl_template("llama3_1")
    facts = json.loads(toolwire("detect", template, "--json").out)
    assert (facts["format"], facts["source"]) == ("llama3_json", "catalog")
    shown = toolwire("detect", template).out
    for key in ("evidence", "losses", "stop_markers"):
        assert facts[key] and all(line in shown for line in facts[key])


def test_detect_lists_what_a_template_leaves_out_of_a_schema(toolwire):
    walks_by_hand = trl_template("gemma4_v10")
    losses = json.loads(toolwire("detect", walks_by_hand, "--json").out)["schema_losses"]
    assert any("$ref" in loss for loss in losses)
    assert "$ref" in toolwire("detect", walks_by_hand).out
    assert json.loads(toolwire("detect", QWEN, "--json").out)["schema_losses"] == []


def test_a_saved_format_is_accepted_as_a_format(toolwire):
    assert toolwire("detect", QWEN, "--chat-template", GLM, "--save", "saved.json").status == 0
    ran = toolwire("parse", "--format", "saved.json", input="<tool_call>now</tool_call>")
    assert json.loads(ran.out)["tool_calls"][0]["function"]["name"] == "now"


def test_try_shows_the_raw_text_the_call_and_the_tokens_and_stops_the_model(toolwire):
    with Upstream("vllm", model=str(OLMO), key="secret") as upstream:
        pieces = ["\x1b[2J", "<function_calls>", 'get_weather(city="Paris")', "</function_calls>"]
        upstream.say(Reply(pieces, finish="stall"))
        ran = toolwire("try", "Is it warm?", "--upstream", upstream.url, TOOLWIRE_UPSTREAM_KEY="secret")
        assert upstream.exchanges[0].wait().disconnected
    assert "Is it warm?" in upstream.exchanges[0].prompt
    assert '\\x1b[2J<function_calls>get_weather(city="Paris")</function_calls>' in ran.out
    assert 'get_weather {"city":"Paris"}' in ran.out.replace(": ", ":")
    assert "11 prompt, 4 completion" in ran.out


def test_try_shows_what_the_model_writes_by_itself_even_for_a_strict_tool(toolwire, tmp_path):
    (tmp_path / "strict.json").write_text(json.dumps([tool("chat", "weather", CITY, strict=True)]))
    with Upstream("vllm", model=str(QWEN)) as upstream:
        upstream.say(call("weather", town="Oslo"))
        ran = toolwire("try", "--upstream", upstream.url, "--tools", "strict.json")
    assert ran.status == 0 and 'weather {"town": "Oslo"}' in ran.out
    assert "structured_outputs" not in upstream.exchanges[0].body


def test_serve_takes_both_keys_from_the_environment():
    env = os.environ | {"TOOLWIRE_API_KEY": "front", "TOOLWIRE_UPSTREAM_KEY": "back"}
    with Upstream(key="back") as upstream, toolwire_serve(QWEN, "--upstream", upstream.url, env=env) as url:
        upstream.say("Hello.")
        client = openai.OpenAI(base_url=f"{url}/v1", api_key="front")
        assert client.chat.completions.create(model="m", messages=MESSAGES).choices[0].message.content == "Hello."
        with pytest.raises(openai.AuthenticationError):
            client.with_options(api_key="back").models.list()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("parse",), "Give --format F or --model M"),
        (("parse", "--format", "hermez"), "Did you mean 'hermes'?"),
        (("parse", "missing.txt", "--format", "glm"), "Cannot read missing.txt"),
        (("detect", "./missing"), "no file or folder"),
        (("detect", QWEN, "--revision", "main"), "only to a hub id"),
        (("detect", QWEN, "--save", "missing/format.json"), "missing/format.json"),
        (("render", QWEN, "tools.json"), "role"),
        (("try", "--model", QWEN, "--upstream", "DEAD"), "Cannot reach the upstream"),
        (("serve", "./missing", "--upstream", "DEAD", "--port", 0), "no file or folder"),
        (("serve", "--port", 0), "Name a MODEL"),
        (("serve", QWEN, "--api-key", ""), "--api-key is empty"),
    ],
)
def test_a_mistake_gets_one_clear_line(toolwire, arguments, message):
    with Upstream() as dead:
        dead.stop()
        ran = toolwire(*(dead.url if word == "DEAD" else word for word in arguments))
    last = ran.err.splitlines()[-1]
    assert ran.status == 1 and last.startswith("error: ") and message in last


def test_an_empty_key_in_the_environment_opens_no_gateway(toolwire):
    ran = toolwire("serve", "--port", 0, TOOLWIRE_API_KEY="")
    assert ran.status == 1 and "$TOOLWIRE_API_KEY is empty" in ran.err


@pytest.mark.parametrize("before", [(), ("tools.json",)], ids=["missing", "stray"])
def test_a_files_name_neither_controls_the_terminal_nor_forges_a_line(toolwire, before):
    ran = toolwire("parse", *before, "a\x1b[2J\nb", "--format", "glm")
    assert ran.status and "a\\x1b[2J\\nb" in ran.err


@pytest.mark.parametrize("arguments", [("--vers",), ("parse", "--form", "glm")])
def test_no_flag_can_be_abbreviated(toolwire, arguments):
    assert toolwire(*arguments).status == 2


EXAMPLES = re.findall(r"```console\n\$ (.*?)\n(.*?)```", MANUAL, re.DOTALL)


@pytest.mark.parametrize(("command", "shown"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_manuals_examples_print_what_it_shows(command, shown):
    command = command.replace("toolwire", shlex.join(TOOLWIRE), 1)
    env = {"PYTHONUNBUFFERED": "1", "PYTHONPATH": str(Path(library.__file__).parents[1])}
    assert subprocess.run(f"{command} 2>&1", shell=True, env=env, capture_output=True).stdout.decode() == shown


def test_the_manual_names_every_flag(toolwire):
    commands = ("try", "serve", "connect", "parse", "detect", "render", "encode")
    helps = [toolwire().out, *(toolwire(name, "--help").out for name in commands)]
    flag = re.compile(r"(?<!-)--[a-z][a-z-]+")
    assert set(flag.findall("".join(helps))) == set(flag.findall(MANUAL))


def test_a_reader_that_leaves_early_gets_no_complaint(tmp_path):
    (tmp_path / "log").write_text('"text"\n' * 10_000)
    command = f"{shlex.join(TOOLWIRE)} parse log --format hermes --jsonl | head -1"
    done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True)
    assert (json.loads(done.stdout)["content"], done.stderr) == ("text", b"")
