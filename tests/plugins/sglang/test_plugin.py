import pytest
from sglang.srt.entrypoints.openai.protocol import Tool
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser

from tests.support.plugin_behaviour import GLM_CALL, HERMES_CALL, PluginBehaviour
from tests.support.replies import OBAN, TIDES, case_named
from tests.support.sglang_server import chat
from tests.support.vocabulary import tokenizer_for
from toolwire.errors import ModelError


class TestInsideSglang(PluginBehaviour):
    chat = staticmethod(chat)

    def asked(self, reply, name):
        return reply.params.sampling_params[name]


def test_with_stops_of_its_own_a_request_shows_no_natural_stop():
    tokenizer, text = tokenizer_for("glm", "glm5"), "</think>" + GLM_CALL.removesuffix("</tool_call>")
    assert chat(tokenizer, text, tools=TIDES).calls == OBAN
    assert chat(tokenizer, text, tools=TIDES, stop=["never written"]).calls == []


def test_a_call_that_was_cut_while_it_streamed_is_not_announced_as_one():
    text = HERMES_CALL.partition("Oban")[0] + "Oban " * 300
    reply = chat(tokenizer_for("hermes", "qwen3"), text, tools=TIDES, stop=["never written"], step=7)
    assert (len(reply.raw_calls), reply.calls, reply.finish_reason) == (1, [], "stop")


def test_reasoning_comes_in_one_piece_if_the_request_asks():
    reply = chat(tokenizer_for("glm", "glm5"), "Look it up, then.</think>At six.", stream_reasoning=False)
    assert [delta["reasoning_content"] for delta in reply.deltas if delta.get("reasoning_content")] == [reply.reasoning]
    assert (reply.reasoning, reply.content) == ("Look it up, then.", "At six.")


@pytest.mark.parametrize("step", [1, None])
def test_reasoning_that_is_not_separated_keeps_its_markers(step):
    text = "<think>\nHm.\n</think>\n\n" + HERMES_CALL
    reply = chat(tokenizer_for("hermes", "qwen3"), text, tools=TIDES, separate_reasoning=False, step=step)
    assert reply.parsed == {"content": "<think>Hm.</think>", "reasoning": "", "calls": OBAN}


@pytest.mark.parametrize("id", ["harmony-preamble-then-call", "glm-call-with-think-open"])
def test_outside_a_chat_request_the_reasoning_parser_leaves_calls_for_a_tool_parser(id, monkeypatch):
    case = case_named(id)
    monkeypatch.setenv("TOOLWIRE_FORMAT", case["format"])
    text = case["text"] + tokenizer_for(case["format"]).eos_token
    reasoning, rest = ReasoningParser("toolwire", prefix=case["prompt"]).parse_non_stream(text)
    content, [call] = FunctionCallParser([Tool(**tool) for tool in case["tools"]], "toolwire").parse_non_stream(rest)
    assert (reasoning, content, call.name) == (case["expect"]["reasoning"], case["expect"]["content"], "tide_table")


@pytest.mark.parametrize("step", [1, 10_000, None])
def test_reasoning_after_content_is_given_once(step, monkeypatch):
    monkeypatch.setenv("TOOLWIRE_FORMAT", "harmony")
    messages = [("analysis", "Hm."), ("commentary", "Wait."), ("analysis", "Again."), ("final", "Six.")]
    text = "<|end|><|start|>assistant".join(f"<|channel|>{channel}<|message|>{said}" for channel, said in messages)
    reply = chat(tokenizer_for("harmony"), text, tools=TIDES, step=step)
    assert (reply.reasoning, reply.content.count("Again.")) == ("Hm.", 1)


def test_with_no_tokenizer_the_environment_must_name_the_format(monkeypatch):
    tools = [Tool(**tool) for tool in TIDES]
    with pytest.raises(ModelError, match="TOOLWIRE_FORMAT"):
        FunctionCallParser(tools, "toolwire")
    monkeypatch.setenv("TOOLWIRE_FORMAT", "glm")
    _, [call] = FunctionCallParser(tools, "toolwire").parse_non_stream(GLM_CALL)
    assert (call.name, call.parameters) == ("tide_table", '{"harbour": "Oban"}')


def test_a_server_with_another_parser_is_left_as_it_was():
    reply = chat(
        tokenizer_for("hermes", "qwen2_5"), HERMES_CALL, tools=TIDES, tool_parser="qwen", reasoning_parser=None
    )
    assert reply.calls == OBAN
    assert reply.raw_calls[0]["id"].startswith("call_")
    assert not reply.params.sampling_params["no_stop_trim"]
    assert not reply.params.sampling_params["stop_token_ids"]
