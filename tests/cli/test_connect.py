"""`toolwire connect` without the agents themselves, which tests/agents runs."""

import json
import os
import subprocess
import tomllib

import pytest

from tests.support.gateway import gateway_for
from tests.support.upstream import Upstream
from toolwire.agents.catalog import AGENTS

MODEL = """a'b"c $HOME `id` {env:HOME} é😀"""
KEY = "secret"


@pytest.fixture(scope="module")
def gateway():
    with gateway_for(upstream=Upstream("vllm", context=40_000), api_key=KEY, served_model_name=MODEL) as client:
        yield client


@pytest.fixture
def connect(toolwire, gateway):
    def run(agent, *words, url=gateway.url, key=KEY, **env):
        return toolwire("connect", agent, "--url", url, *words, TOOLWIRE_API_KEY=key, **env)

    return run


@pytest.fixture
def path_with(tmp_path):
    """A PATH with a program of this name that prints its arguments and its model."""

    def make(name):
        program = tmp_path / name
        program.write_text('#!/bin/sh\nprintf "%s\\n" "$@" "$ANTHROPIC_MODEL"\nexit 7\n')
        program.chmod(0o700)
        return os.pathsep.join([str(tmp_path), os.defpath])

    return make


def test_the_printed_lines_do_in_a_shell_what_a_command_does(connect, path_with):
    path = path_with("claude")
    script = connect("claude").out
    pasted = subprocess.run(["sh"], input=script, env={"PATH": path}, capture_output=True, encoding="utf-8")
    ran = connect("claude", "--", "claude", PATH=path)
    assert (ran.status, ran.out) == (pasted.returncode, pasted.stdout)
    assert ran.status == 7 and ran.out.endswith(f"\n{MODEL}\n")
    assert KEY not in script + ran.out


def test_a_script_that_starts_the_agent_by_name_passes_the_settings_on(connect, path_with):
    ran = connect("codex", "--", "sh", "-c", "codex exec -- task", PATH=path_with("codex"))
    assert ran.status == 7
    assert "\nmodel_context_window=40000\n" in ran.out and "\nexec\n--\ntask\n" in ran.out


def test_a_file_has_the_real_name_and_context_length_and_no_key(connect, gateway):
    texts = {agent: connect(agent, "--config").out for agent in ("claude", "codex", "opencode", "pi")}
    codex = tomllib.loads(texts["codex"])
    assert (codex["model"], codex["model_context_window"]) == (MODEL, 40_000)
    assert codex["model_providers"]["toolwire"]["base_url"] == f"{gateway.url}/v1"
    assert json.loads(texts["opencode"])["provider"]["toolwire"]["models"][MODEL]["limit"]["context"] == 40_000
    assert "{env:" not in texts["opencode"]  # OpenCode would expand it.
    assert KEY not in "".join(texts.values())


@pytest.mark.parametrize("agent", AGENTS)
def test_no_key_is_needed_where_the_gateway_has_none(connect, agent):
    with gateway_for(dialect="vllm") as keyless:
        printed = connect(agent, url=keyless.url, key="")
        assert (printed.status, printed.err) == (0, "") and keyless.url in printed.out
        assert connect(agent, "--", "true", url=keyless.url, key="").status == 0


def test_a_context_length_that_is_not_known_is_asked_for(connect):
    with gateway_for() as bare:
        assert "--context-length" in connect("codex", url=bare.url).err
        assert "model_context_window=9000" in connect("codex", "--context-length", 9000, url=bare.url).out


@pytest.mark.parametrize(
    ("words", "key", "advice"),
    [
        (["emacs"], KEY, "The agents are: claude, codex"),
        (["codex"], "", "needs a key"),
        (["codex"], "wrong", "refused the key"),
        (["codex", "--model", "other"], KEY, "lists no model 'other'"),
        (["codex", "--"], KEY, "A command must follow"),
        (["codex", "--", "no-such-program"], KEY, "There is no program"),
        (["ai-sdk", "--config"], KEY, "has no configuration file"),
    ],
)
def test_a_mistake_is_named(connect, words, key, advice):
    ran = connect(*words, key=key)
    assert (ran.status, ran.out) == (1, "") and advice in ran.err


def test_an_engine_is_not_taken_for_a_gateway_nor_is_silence(connect):
    with Upstream("vllm") as engine:
        assert "is not a toolwire gateway" in connect("pi", url=engine.url).err
        engine.stop()
        assert "Start one with `toolwire serve`" in connect("pi", url=engine.url).err
