import pytest

from tests.support.plugin_behaviour import GLM_CALL, HERMES_CALL, PluginBehaviour
from tests.support.replies import OBAN, TIDES, case_named
from tests.support.vllm_server import chat, parser_class
from tests.support.vocabulary import tokenizer_for


class TestInsideVllm(PluginBehaviour):
    chat = staticmethod(chat)

    def asked(self, reply, name):
        return getattr(reply.params, name)

    def test_a_native_id_that_the_model_wrote_is_kept(self, monkeypatch):
        reply = self.replay(case_named("kimi-k2-section-with-think-open"), monkeypatch)
        assert reply.raw_calls[0]["id"] == "functions.tide_table:4"

    def test_a_withheld_stop_token_still_shows_a_natural_stop_in_a_stream_but_not_in_a_whole_reply(self):
        tokenizer, text = tokenizer_for("glm", "glm5"), "</think>" + GLM_CALL.removesuffix("</tool_call>")
        assert chat(tokenizer, text, tools=TIDES, step=None).calls == OBAN
        assert chat(tokenizer, text, tools=TIDES, stop=["never written"]).calls == OBAN
        assert chat(tokenizer, text, tools=TIDES, stop=["never written"], step=None).calls == []


def test_with_no_reasoning_parser_a_whole_reply_keeps_its_reasoning_in_the_content():
    text = "<think>\nHm.\n</think>\n\n" + HERMES_CALL
    reply = chat(tokenizer_for("hermes", "qwen3"), text, tools=TIDES, reasoning_parser=None, step=None)
    assert reply.parsed == {"content": "<think>\nHm.\n</think>", "reasoning": "", "calls": OBAN}


@pytest.mark.parametrize("step", [1, None])
@pytest.mark.parametrize("tools", [TIDES, None])
def test_after_one_of_vllms_reasoning_parsers_no_stop_token_reaches_the_content(step, tools):
    tokenizer = tokenizer_for("hermes", "qwen3")
    reply = chat(tokenizer, "<think>Hm.</think>Six.", tools=tools, reasoning_parser="deepseek_r1", step=step)
    assert reply.parsed == {"content": "Six.", "reasoning": "Hm.", "calls": []}


@pytest.mark.parametrize("format", ["hermes", "qwen3_xml", "deepseek_v32"])
@pytest.mark.parametrize("plain_closer", [False, True])
def test_the_engines_core_is_told_at_which_token_reasoning_ends(format, plain_closer, monkeypatch):
    monkeypatch.setenv("TOOLWIRE_FORMAT", format)
    tokenizer = tokenizer_for(format)
    reasoner = parser_class(tokenizer).reasoning_parser_cls(tokenizer=tokenizer)
    thought = tokenizer.encode("<think>Tides, then.") + tokenizer.encode("</think>", split_special_tokens=plain_closer)
    ids = thought + tokenizer.encode("At six.")
    ends = [end for end in range(1, len(ids) + 1) if reasoner.is_reasoning_end_streaming(ids[:end], ids[end - 1 : end])]
    assert ends == [len(thought)]


def test_reasoning_tokens_are_counted():
    tokenizer = tokenizer_for("glm", "glm5")
    parser = parser_class(tokenizer)(tokenizer)
    parser.set_prompt_token_ids(tokenizer.encode("<|assistant|><think>"))
    thought = tokenizer.encode("Look it up.")
    ids = thought + tokenizer.encode("</think>At six.")
    assert [parser.count_reasoning_tokens(ids[:end]) for end in (2, len(ids), len(ids))] == [2, *[len(thought)] * 2]


def test_an_unknown_format_stops_the_server_from_starting(monkeypatch):
    monkeypatch.setenv("TOOLWIRE_FORMAT", "hermse")
    with pytest.raises(TypeError, match="hermse"):
        parser_class(tokenizer_for("hermes"))
