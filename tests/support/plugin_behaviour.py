"""What holds inside both vLLM and SGLang. Each engine's tests inherit this, and give it their `chat`."""

import re

import pytest
import xgrammar

from tests.support.cases import CASES
from tests.support.replies import ASK, OBAN, STEPS, TIDES, case_named
from tests.support.vocabulary import tokenizer_for
from toolwire import Model
from toolwire.delivery.gate import MAX_REPEATS
from toolwire.delivery.handback import STAND_IN
from toolwire.format.catalog import FORMATS
from toolwire.format.writer import write_turn
from toolwire.messages.parts import ToolCall

HERMES_CALL = '<tool_call>\n{"name": "tide_table", "arguments": {"harbour": "Oban"}}\n</tool_call>'
MALFORMED = HERMES_CALL.replace('"Oban"', '"Oban", "harbour": "Wick" oops')
OLMO_CALL = '<function_calls>tide_table(harbour="Oban")</function_calls>'
GLM_CALL = "<tool_call>tide_table<arg_key>harbour</arg_key><arg_value>Oban</arg_value></tool_call>"
streamed_or_not = pytest.mark.parametrize("step", [1, None])


def accepts(structural_tag, tokenizer, text):
    info = xgrammar.TokenizerInfo.from_huggingface(tokenizer)
    matcher = xgrammar.GrammarMatcher(xgrammar.GrammarCompiler(info).compile_structural_tag(structural_tag))
    ids = [*tokenizer.encode(text, add_special_tokens=False), tokenizer.eos_token_id]
    return all(matcher.accept_token(id) for id in ids)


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
    def test_the_format_and_the_open_reasoning_come_from_the_template(self, step):
        reply = self.chat(tokenizer_for("glm", "glm5"), "Look it up.</think>" + GLM_CALL, tools=TIDES, step=step)
        assert reply.parsed == {"content": "", "reasoning": "Look it up.", "calls": OBAN}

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
    def test_olmo_stops_at_its_closer_and_the_call_is_whole(self, step, own_stop):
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
    def test_an_answer_without_tools_may_end_like_the_start_of_a_marker(self, step):
        assert self.chat(tokenizer_for("hermes", "qwen3"), "Less is <", step=step).content == "Less is <"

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
    def test_a_malformed_call_is_handed_back_as_a_call_to_no_tool(self, step, caplog):
        tokenizer = tokenizer_for("hermes", "qwen3")
        reply = self.chat(tokenizer, f"On it.{MALFORMED}\n{HERMES_CALL}", tools=TIDES, step=step)
        handed_back, later = reply.calls
        assert (reply.content, handed_back["name"], [later]) == ("On it.", STAND_IN, OBAN)
        assert "tide_table" in handed_back["arguments"]["error"] and "handed_back_call" in caplog.text
        assert self.chat(tokenizer, "Sorry.", tools=TIDES, messages=[*ASK, *reply.as_history()]).content == "Sorry."

    def test_a_malformed_call_that_has_begun_to_stream_ends_with_arguments_that_break_its_schema(self):
        tokenizer = tokenizer_for("hermes", "qwen3")
        reply = self.chat(tokenizer, MALFORMED.replace("Oban", "Oban " * 300), tools=TIDES, step=7)
        (call,) = reply.calls
        assert (reply.finish_reason, call["arguments"]["harbour"]) == ("tool_calls", {"malformed": True})
        assert self.chat(tokenizer, "Sorry.", tools=TIDES, messages=[*ASK, *reply.as_history()]).content == "Sorry."

    @streamed_or_not
    def test_a_run_of_identical_calls_is_cut_off(self, step, caplog):
        reply = self.chat(tokenizer_for("hermes", "qwen3"), HERMES_CALL * 12 + "Done.", tools=TIDES, step=step)
        assert (reply.calls, reply.content) == (OBAN * MAX_REPEATS, "") and "repeated_call" in caplog.text

    @streamed_or_not
    def test_an_answer_in_json_that_looks_like_a_call_stays_the_answer(self, step):
        text = '{"name": "tide_table", "arguments": {"harbour": "Oban"}}'
        shape = {"type": "json_schema", "json_schema": {"name": "any", "schema": {"type": "object"}}}
        reply = self.chat(tokenizer_for("hermes", "qwen3"), text, tools=TIDES, response_format=shape, step=step)
        assert (reply.content, reply.raw_calls) == (text, [])

    def test_long_arguments_stream(self):
        reply = self.chat(tokenizer_for("hermes", "qwen3"), HERMES_CALL.replace("Oban", "Oban " * 300), tools=TIDES)
        assert sum(bool(delta.get("tool_calls")) for delta in reply.deltas) > 20
        assert reply.finish_reason == "tool_calls"

    @streamed_or_not
    @pytest.mark.parametrize("request_fields", [{}, {"tools": TIDES, "tool_choice": "none"}], ids=["no-tools", "none"])
    def test_a_call_that_the_request_rules_out_stays_text(self, step, request_fields):
        reply = self.chat(tokenizer_for("hermes", "qwen3"), HERMES_CALL, step=step, **request_fields)
        assert (reply.content, reply.raw_calls) == (HERMES_CALL, [])

    @pytest.mark.parametrize("choice", ["required", {"type": "function", "function": {"name": "tide_table"}}])
    def test_a_forced_choice_sends_a_grammar_in_the_models_own_format(self, choice):
        tokenizer = tokenizer_for("olmo3", "olmo3_instruct")
        for step in 1, None:
            reply = self.chat(tokenizer, OLMO_CALL, tools=TIDES, tool_choice=choice, step=step)
            assert reply.calls == OBAN
        tag = self.asked(reply, "structural_tag")
        assert accepts(tag, tokenizer, OLMO_CALL)
        assert not accepts(tag, tokenizer, "At six.")
        assert not accepts(tag, tokenizer, OLMO_CALL.replace("tide_table", "other"))

    def test_a_forced_single_call_admits_no_second(self):
        tokenizer = tokenizer_for("hermes", "qwen2_5")
        for parallel in True, False:
            reply = self.chat(tokenizer, HERMES_CALL, tools=TIDES, tool_choice="required", parallel_tool_calls=parallel)
            assert accepts(self.asked(reply, "structural_tag"), tokenizer, f"{HERMES_CALL}\n{HERMES_CALL}") == parallel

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
        logged = [record.getMessage() for record in caplog.records if record.name == "toolwire"]
        assert len(logged) == 1
        assert logged[0].startswith("truncated_call")
        assert "Ulla" not in logged[0]
