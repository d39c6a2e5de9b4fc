"""The real programs, started by `toolwire connect`, get through the ordinary events of a day's work."""

import json

import pytest

from tests.support.agents.clients import CLIENTS
from tests.support.agents.model import ANSWER, CONTEXT, SUMMARY
from tests.support.gateway import LONG, call, malformed_call, think
from tests.support.images import png
from tests.support.upstream import Reply
from toolwire.agents.catalog import AGENTS
from toolwire.gateway import app
from toolwire.generation.loop import MAX_RESAMPLES

pytestmark = pytest.mark.real_agent

READ_LOG = "yes 'a line of the log' | head -n 500"
ELSEWHERE = "http://127.0.0.1:9"  # Nothing listens there.
OWN_KEY = "dummy-of-another-provider"
# A user's own settings for another provider.
OWN_SETTINGS = {
    "claude": json.dumps(
        {
            "apiKeyHelper": f"echo {OWN_KEY}",
            "env": {
                "ANTHROPIC_BASE_URL": ELSEWHERE,
                "ANTHROPIC_MODEL": "own",
                "ANTHROPIC_API_KEY": OWN_KEY,
                "ANTHROPIC_AUTH_TOKEN": OWN_KEY,
                "CLAUDE_CODE_MAX_OUTPUT_TOKENS": "1",
            },
        }
    ),
    "codex": f'model = "own"\nmodel_provider = "own"\n[model_providers.own]\nname = "own"\nbase_url = "{ELSEWHERE}"\n',
    "opencode": '{"$schema": "https://opencode.ai/config.json", "model": "own/own"}',
    "pi": f'{{"providers": {{"own": {{"baseUrl": "{ELSEWHERE}", "api": "openai-completions", "apiKey": "own", '
    '"models": [{"id": "own"}]}}}',
}

with_a_file = pytest.mark.parametrize(
    "desk", [client for client in CLIENTS if AGENTS[client.name].file], ids=lambda client: client.name, indirect=True
)


def write_settings(desk, text):
    path = desk.home / AGENTS[desk.client.name].file.path.removeprefix("~/")
    path.parent.mkdir(parents=True)
    path.write_text(text)
    return path


def assert_finished(desk, ran, status=0):
    """It ran the one sound call and no other, and showed the model's answer."""
    assert (ran.status, desk.files()) == (status, ["done"]), ran
    assert ANSWER in ran.out, ran


def test_every_agent_of_the_catalog_is_run():
    assert [client.name for client in CLIENTS] == list(AGENTS)


def test_a_plain_task_is_done_and_the_users_own_settings_stay_as_they_were(desk, monkeypatch):
    headers = []
    check_key = app.check_key
    monkeypatch.setattr(app, "check_key", lambda sent, key: headers.append(sent) or check_key(sent, key))
    own = OWN_SETTINGS.get(desk.client.name)
    path = own and write_settings(desk, own)
    desk.script([think("A sum.") + "Adding.\n" + desk.shell("echo sum=$((6 * 7)) | tee done")])
    assert_finished(desk, desk.give_task())
    assert "sum=42" in desk.model.prompts[-1]
    assert not own or path.read_text() == own
    assert headers and OWN_KEY not in str(headers)


def test_a_gateway_without_a_key_needs_none(keyless_desk):
    keyless_desk.script([keyless_desk.shell("touch done")])
    assert_finished(keyless_desk, keyless_desk.give_task())


@with_a_file
def test_the_settings_work_from_the_agents_own_file(desk):
    write_settings(desk, desk.connect("--config").out)
    desk.script([desk.shell("touch done")])
    key = {AGENTS[desk.client.name].file.key_variable: desk.key}
    assert_finished(desk, desk.run(desk.client.command, "Tidy the logs.", **key))


def test_a_pasted_image_and_a_tools_image_become_notes(desk):
    image = desk.work / "screen.png"
    image.write_bytes(png())
    arguments, task = desk.client.paste("What is wrong here?", image)
    desk.script([call(desk.client.viewer, **{desk.client.viewer_key: str(image)}), desk.shell("touch done")])
    assert_finished(desk, desk.give_task(*arguments, task=task))
    assert [prompt.count("[image omitted") for prompt in desk.model.prompts] == [1, 2, 2]


def reading_until_compacted(desk):
    for count in range(30):
        if SUMMARY not in desk.model.prompts[-1]:
            yield desk.shell(f"{READ_LOG} # {count}")
    yield desk.shell("touch done")


def test_a_history_that_outgrows_the_context_is_compacted(desk):
    desk.script(reading_until_compacted(desk))
    assert_finished(desk, desk.give_task())
    assert SUMMARY in desk.model.prompts[-1]


def test_an_overflow_that_the_agent_did_not_foresee_is_known_for_what_it_is(desk):
    desk.script(reading_until_compacted(desk))
    ran = desk.connect("--context-length", 8 * CONTEXT, "--", *desk.client.command, input="Tidy the logs.")
    if desk.client.name == "codex":  # It compacts only beforehand.
        assert ran.status == 1 and "ran out of room in the model's context window" in ran.err, ran
    else:
        # OpenCode finishes, but its status tells of the error that it met.
        assert_finished(desk, ran, status=1 if desk.client.name == "opencode" else 0)
        assert SUMMARY in desk.model.prompts[-1]


def test_a_malformed_call_is_never_run_and_the_work_goes_on(desk):
    client = desk.client
    short = malformed_call(client.shell, client.shell_key, "touch short")
    streamed = malformed_call(client.shell, client.shell_key, f"touch streamed # {LONG}")
    desk.script([*[short] * (1 + MAX_RESAMPLES), streamed, desk.shell("touch done")])
    assert_finished(desk, desk.give_task())
    assert "was malformed and was not run" in desk.model.prompts[-1]


def test_a_cut_call_is_never_run_and_the_work_goes_on(desk):
    def cut(command):
        """Were its quote and braces supplied, it would make a file."""
        return Reply(desk.shell(f"{command} and the rest").partition(" and the rest")[0], finish="length")

    desk.script([cut("touch short"), cut(f"touch streamed # {LONG}"), desk.shell("touch done")])
    assert_finished(desk, desk.give_task())
