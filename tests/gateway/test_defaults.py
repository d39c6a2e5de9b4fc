"""The operator's flags fill in what a request leaves unsaid."""

import pytest

from tests.support.gateway import gateway_for
from toolwire.cli.commands import serve
from toolwire.cli.flags import build_parser

NO_THINKING = "<think>\n\n</think>\n\n"


@pytest.fixture
def serving(monkeypatch):
    def gateway_with_flags(template, *words):
        started = []
        monkeypatch.setattr(serve, "serve", started.append)
        serve.run(build_parser().parse_args(["serve", "any", *words]))
        return gateway_for(template, "vllm", defaults=started[0].defaults)

    return gateway_with_flags


def test_sampling_is_the_operators_unless_the_request_has_its_own(serving, api):
    with serving("qwen3", "--temperature=0.6", "--top-p=0.95", "--top-k=20") as gateway:
        gateway.ask(api, temperature=0)
        assert [gateway.sent[name] for name in ("temperature", "top_p", "top_k")] == [0, 0.95, 20]


@pytest.mark.parametrize("flag", ["--thinking=off", '--chat-template-kwargs={"enable_thinking": false}'])
def test_a_request_can_switch_on_the_thinking_that_a_flag_switched_off(serving, flag):
    switches = [
        ("chat", {"reasoning_effort": "high"}),
        ("chat", {"chat_template_kwargs": {"enable_thinking": True}}),
        ("messages", {"thinking": {"type": "enabled", "budget_tokens": 1024}}),
    ]
    with serving("qwen3", flag) as gateway:
        gateway.ask("messages", thinking={"type": "adaptive"})
        assert gateway.sent["prompt"].endswith(NO_THINKING)
        for api, fields in switches:
            gateway.ask(api, **fields)
            assert gateway.sent["prompt"].endswith("assistant\n"), fields


def test_the_effort_goes_to_the_template(serving):
    with serving("gptoss", "--reasoning-effort=high") as gateway:
        gateway.ask("chat")
        assert "Reasoning: high" in gateway.sent["prompt"]
        gateway.ask("chat", reasoning_effort="low")
        assert "Reasoning: low" in gateway.sent["prompt"]


@pytest.mark.parametrize(
    "flag", ["--top-p=1.5", "--temperature=nan", "--chat-template-kwargs={a: 1}", '--chat-template-kwargs={"tools": 1}']
)
def test_a_value_that_no_request_could_have_is_refused_at_the_start(flag, capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args(["serve", flag])
    assert flag.partition("=")[0] in capsys.readouterr().err
