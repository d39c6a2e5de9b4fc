"""What holds inside both vLLM and SGLang, across more formats and pairs of parsers than servers could be started for.

Each engine's tests inherit this, and give it their `chat`. Those on running servers are in tests/servers.
"""

import re

import pytest

from tests.support.cases import CASES
from tests.support.replies import ASK, OBAN, STEPS, TIDES, case_named
from tests.support.vocabulary import tokenizer_for
from toolwire import Model
from toolwire.delivery.handback import STAND_IN
from toolwire.format.catalog import FORMATS
from toolwire.format.writer import write_turn
from toolwire.messages.parts import ToolCall

HERMES_CALL = '<tool_call>\n{"name": "tide_table", "arguments": {"harbour": "Oban"}}\n</tool_call>'
OLMO_CALL = '<function_calls>tide_table(harbour="Oban")</function_calls>'
GLM_CALL = "<tool_call>tide_table<arg_key>harbour</arg_key><arg_value>Oban</arg_value></tool_call>"
streamed_or_not = pytest.mark.parametrize("step", [1, None])


class PluginBehaviour:
    """`chat` answers a request, and `asked` reads one of the sampling parameters from its reply."""

    def replay(self, case, monkeypatch, **options):
        monkeypatch.setenv("TOOLWIRE_FORMAT", case["format"])
        tail = {"tail": case["prompt"]}
        options = {"finish": case["finish"], "tools": case["tools"], "chat_template_kwargs": tail} | options
        return self.chat(tokenizer_for(case["format"]), case["text"], **options)

    @pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
    @pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
    def test_each_case_comes_out_right(self, case, step, monkeypatch):
        assert self.replay(case, monkeypatch, step=step).parsed == case["expect"]

    @streamed_or_not
    @pytest.mark.parametrize("format", FORMATS.values(), ids=FORMATS)
    def test_a_turn_in_each_format_crosses_both_stages(self, format, step, monkeypatch):
        monkeypatch.setenv("TOOLWIRE_FORMAT", format.name)
        turn = {"content": "On it.", "reasoning": "Hm." if format.reasoning.open else "", "calls": OBAN}
        calls = [ToolCall("call12345", "tide_table", '{"harbour": "Oban"}')]
        text = write_turn(format, turn["content"], turn["reasoning"], calls)
        assert self.chat(tokenizer_for(format.name), text, tools=TIDES, step=step).parsed == turn

    @streamed_or_not
    def test_only_newlines_after_reasoning_are_layout(self, step):
        reply = self.chat(tokenizer_for("glm", "glm5"), "Hm.\n</think>\n\n  Six.\n", tools=TIDES, step=step)
        assert reply.parsed == {"content": "  Six.\n", "reasoning": "Hm.", "calls": []}

    @streamed_or_not
    def test_a_model_may_repeat_the_opener_that_its_prompt_ends_with(self, step):
        reply = self.chat(tokenizer_for("glm", "glm5"), "<think>Hm.</think>Six.", tools=TIDES, step=step)
        assert reply.parsed == {"content": "Six.", "reasoning": "Hm.", "calls": []}

    @streamed_or_not
    def test_a_prompt_that_closes_reasoning_starts_the_answer(self, step):
        off = {"enable_thinking": False}
        reply = self.chat(tokenizer_for("glm", "glm5"), "At six.", tools=TIDES, chat_template_kwargs=off, step=step)
        assert reply.parsed == {"content": "At six.", "reasoning": "", "calls": []}

    @streamed_or_not
    def test_a_model_that_does_not_think_is_not_read_as_thinking(self, step):
        reply = self.chat(tokenizer_for("hermes", "qwen2_5"), "At six.", step=step)
        assert (reply.content, reply.reasoning) == ("At six.", "")

    def test_detection_runs_once_for_a_tokenizer(self, monkeypatch):
        runs, detect = [], Model.from_template
        monkeypatch.setattr(Model, "from_template", lambda *a, **k: runs.append(a) or detect(*a, **k))
        tokenizer = tokenizer_for.__wrapped__("hermes", "qwen3")
        assert [self.chat(tokenizer, HERMES_CALL, tools=TIDES).calls for _ in range(3)] == [OBAN] * 3
        assert len(runs) == 1

    def test_the_environment_overrides_the_template(self, monkeypatch):
        monkeypatch.setenv("TOOLWIRE_FORMAT", "glm")
        assert self.chat(tokenizer_for("glm", "qwen2_5"), GLM_CALL, tools=TIDES).calls == OBAN

    def test_special_tokens_are_kept_even_without_tools(self):
        reply = self.chat(tokenizer_for("hermes", "qwen3"), "<think>\nHm.\n</think>\n\nAt six.")
        assert not self.asked(reply, "skip_special_tokens")
        assert not self.asked(reply, "spaces_between_special_tokens")
        assert (reply.reasoning, reply.content) == ("Hm.", "At six.")

    @streamed_or_not
    @pytest.mark.parametrize("own_stop", [None, ["never written"]], ids=["stop-text-kept", "stop-text-withheld"])
    def test_an_engine_that_runs_no_stop_rule_still_stops_at_a_closer_of_one_token(self, step, own_stop):
        tokenizer = tokenizer_for("olmo3", "olmo3_instruct")
        reply = self.chat(tokenizer, OLMO_CALL + "\nenvironment\n06:10", tools=TIDES, step=step, stop=own_stop)
        assert tokenizer.convert_tokens_to_ids("</function_calls>") in self.asked(reply, "stop_token_ids")
        assert reply.parsed == {"content": "", "reasoning": "", "calls": OBAN}

    def test_a_closer_is_no_stop_token_where_more_may_follow_or_no_tool_is_offered(self):
        for tokenizer, closer, tools in [
            (tokenizer_for("hermes", "qwen3"), "</tool_call>", TIDES),
            (tokenizer_for("olmo3", "olmo3_instruct"), "</function_calls>", None),
        ]:
            reply = self.chat(tokenizer, "Hello.", tools=tools, stop_token_ids=[7])
            assert 7 in self.asked(reply, "stop_token_ids")
            assert tokenizer.convert_tokens_to_ids(closer) not in self.asked(reply, "stop_token_ids")

    @streamed_or_not
    def test_a_stop_token_that_only_the_engine_knows_stays_out_of_the_content(self, step):
        reply = self.chat(tokenizer_for("hermes", "qwen3"), "At six.<|halt|>", tools=TIDES, finish="length", step=step)
        assert reply.content == "At six."

    @streamed_or_not
    def test_a_cut_value_never_looks_whole(self, step):
        text = "Go.</think><tool_call>tide_table<arg_key>harbour</arg_key><arg_value>Ob"
        reply = self.chat(tokenizer_for("glm", "glm5"), text, tools=TIDES, finish="length", step=step)
        assert reply.parsed == {"content": "", "reasoning": "Go.", "calls": []}

    @streamed_or_not
    def test_a_stop_token_inside_a_string_is_not_content(self, step):
        text = HERMES_CALL.partition("an")[0]
        reply = self.chat(tokenizer_for("hermes", "qwen3"), text, tools=TIDES, step=step)
        assert [call["name"] for call in reply.calls] == [STAND_IN]
        assert "<|im_end|>" not in reply.content + str(reply.raw_calls)

    @streamed_or_not
    def test_ids_that_hold_the_name_are_native_and_count_on_from_the_history(self, step, monkeypatch):
        case = case_named("kimi-k2-sanitised-id")
        first = self.replay(case, monkeypatch, step=step)
        second = self.replay(case, monkeypatch, step=step, messages=[*ASK, *first.as_history()])
        assert [reply.raw_calls[0]["id"] for reply in (first, second)] == [
            "functions.tide_table:0",
            "functions.tide_table:1",
        ]

    @streamed_or_not
    def test_other_ids_are_the_nine_characters_that_mistrals_templates_demand(self, step, monkeypatch):
        reply = self.replay(case_named("mistral-prose-after-call"), monkeypatch, step=step)
        assert re.fullmatch(r"[A-Za-z0-9]{9}", reply.raw_calls[0]["id"])

    @streamed_or_not
    def test_the_tool_parser_works_alone(self, step):
        for text in HERMES_CALL, HERMES_CALL.removesuffix("</tool_call>"):
            reply = self.chat(tokenizer_for("hermes", "qwen2_5"), text, tools=TIDES, reasoning_parser=None, step=step)
            assert reply.calls == OBAN

    @pytest.mark.parametrize("step", [1, 10_000, None])
    @pytest.mark.parametrize(("template", "opener"), [("qwen3", "<think>\n"), ("qwen3_thinking_2507", "")])
    def test_the_reasoning_parser_works_alone(self, step, template, opener):
        reply = self.chat(
            tokenizer_for("hermes", template), opener + "Hm.\n</think>\n\nSix.", tool_parser=None, step=step
        )
        assert reply.parsed == {"content": "Six.", "reasoning": "Hm.", "calls": []}

    def test_a_loss_is_logged_without_the_models_text(self, monkeypatch, caplog):
        self.replay(case_named("hermes-second-call-cut"), monkeypatch)
        logged = [record.getMessage() for record in caplog.records if record.module == "relay"]
        assert len(logged) == 1
        assert logged[0].startswith("truncated_call")
        assert "Ulla" not in logged[0]
