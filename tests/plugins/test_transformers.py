from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaConfig, LlamaForCausalLM, LogitsProcessor

from tests.support.cases import outcome
from tests.support.replies import ASK, OBAN, TIDES
from tests.support.vocabulary import tokenizer_for
from toolwire.errors import FormatError, InputError
from toolwire.model.model import Model
from toolwire.parsing.events import Arguments, CallEnd, CallStart
from toolwire.plugins.transformers import EventStreamer, GrammarProcessor, TurnCriteria, generate, response_template

CALL = '<function_calls>tide_table(harbour="Oban")</function_calls>'
RUN_ON = "\nenvironment\n06:10\nassistant\nAt ten past six."


@pytest.fixture(scope="module")
def tokenizer():
    return tokenizer_for("olmo3", "olmo3_instruct")


@pytest.fixture(scope="module")
def model(tokenizer):
    """Random weights: `Script` decides what it writes."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    ends = {"eos_token_id": tokenizer.eos_token_id, "pad_token_id": tokenizer.pad_token_id}
    return LlamaForCausalLM(LlamaConfig(vocab_size=len(tokenizer) + 5, **sizes, **ends)).eval()


class Script(LogitsProcessor):
    """Makes each row prefer its text, and notes how far generation went."""

    def __init__(self, tokenizer, *texts):
        self.rows = [[*tokenizer.encode(text), tokenizer.eos_token_id] for text in texts]
        self.start, self.steps = None, 0

    def __call__(self, input_ids, scores):
        self.start = self.start or input_ids.shape[1]
        step = input_ids.shape[1] - self.start
        self.steps = step + 1
        for row, ids in enumerate(self.rows):
            scores[row, ids[min(step, len(ids) - 1)]] += 100
        return scores


def test_generation_stops_at_the_end_of_the_call(model, tokenizer):
    script = Script(tokenizer, CALL + RUN_ON)
    turn = generate(model, tokenizer, "Tides?", TIDES, logits_processor=[script], max_new_tokens=200)
    assert outcome(turn) == {"content": "", "reasoning": "", "calls": OBAN}
    assert script.steps == len(tokenizer.encode(CALL))


def test_each_row_of_a_batch_has_its_own_prompt_and_its_own_end(model, tokenizer):
    script = Script(tokenizer, CALL + RUN_ON, "Hm.</think>Six 🦭", CALL.replace("Oban", "Oban " * 50))
    prompts = ["Tides?", "A longer question?\n<think>", "And?"]
    turns = generate(model, tokenizer, prompts, TIDES, logits_processor=[script], max_new_tokens=40)
    assert [(outcome(turn), turn.finish_reason) for turn in turns] == [
        ({"content": "", "reasoning": "", "calls": OBAN}, "tool_calls"),
        ({"content": "Six 🦭", "reasoning": "Hm.", "calls": []}, "stop"),
        ({"content": "", "reasoning": "", "calls": []}, "length"),
    ]


@pytest.mark.parametrize("pad_token", ["<|halt|>", None])
def test_a_forced_batch_runs_though_the_tokenizer_and_the_model_disagree_on_padding(model, pad_token):
    tokenizer = tokenizer_for.__wrapped__("olmo3", "olmo3_instruct")
    tokenizer.pad_token = pad_token
    script = Script(tokenizer, CALL, CALL.replace("Oban", "Oban, then Wick"))
    settings = {"tool_choice": "required", "logits_processor": [script], "max_new_tokens": 40}
    turns = generate(model, tokenizer, ["Tides?", "And the tides?"], TIDES, **settings)
    assert [outcome(turn)["calls"][0]["arguments"]["harbour"] for turn in turns] == ["Oban", "Oban, then Wick"]


def test_stop_strings_reach_generate(model, tokenizer):
    settings = {"logits_processor": [Script(tokenizer, "One! Two.")], "stop_strings": ["!"], "max_new_tokens": 20}
    assert generate(model, tokenizer, "Count.", **settings).content == "One!"


def test_tokens_that_assisted_generation_takes_back_are_forgotten(model, tokenizer):
    script = Script(tokenizer, CALL + RUN_ON)
    prompt = "Once: " + CALL.replace("Oban", "Wick")
    settings = {"logits_processor": [script], "max_new_tokens": 99, "prompt_lookup_num_tokens": 20}
    assert outcome(generate(model, tokenizer, prompt, TIDES, **settings))["calls"] == OBAN

    criteria = TurnCriteria(tokenizer, torch.tensor([[1]]), TIDES)
    assert criteria(torch.tensor([[1, *tokenizer.encode(CALL)]])).tolist() == [True]
    assert criteria(torch.tensor([[1, *tokenizer.encode("No call")]])).tolist() == [False]


def test_beam_search_is_refused(model, tokenizer):
    with pytest.raises(InputError, match="Beam search"):
        generate(model, tokenizer, "Tides?", TIDES, num_beams=2, max_new_tokens=5)


def test_messages_in_place_of_a_prompt_are_refused(model, tokenizer):
    with pytest.raises(InputError, match="rendered text"):
        generate(model, tokenizer, ASK, TIDES)


def test_events_stream_from_another_thread(model, tokenizer):
    ids = torch.tensor([tokenizer.encode("Tides?")])
    streamer = EventStreamer(tokenizer, TIDES)
    settings = {"logits_processor": [Script(tokenizer, CALL + RUN_ON)], "max_new_tokens": 99, "streamer": streamer}
    with ThreadPoolExecutor() as pool:
        run = pool.submit(model.generate, ids, stopping_criteria=[TurnCriteria(tokenizer, ids, TIDES)], **settings)
        run.add_done_callback(lambda run: run.exception() and streamer.end())
        events = list(streamer)
    run.result()
    assert [type(events[0]), type(events[-1])] == [CallStart, CallEnd]
    assert "".join(event.text for event in events if isinstance(event, Arguments)) == '{"harbour": "Oban"}'
    assert outcome(streamer.turn)["calls"] == OBAN


def test_a_streamer_refuses_a_batch(tokenizer):
    with pytest.raises(InputError, match="one row"):
        EventStreamer(tokenizer).put(torch.tensor([[1], [2]]))


def test_the_grammar_makes_random_weights_call_in_each_row(model, tokenizer):
    schema = {"type": "object", "properties": {"bell": {"enum": ["fore", "amidships"]}}, "required": ["bell"]}
    tools = [*TIDES, {"name": "ring", "parameters": schema | {"additionalProperties": False}}]
    torch.manual_seed(0)
    settings = {"tool_choice": "ring", "parallel_calls": False, "do_sample": True, "max_new_tokens": 200}
    turns = generate(
        model, tokenizer, ["<think></think>", "Again <think></think>", "Now <think></think>"], tools, **settings
    )
    for turn in turns:
        [call] = outcome(turn)["calls"]
        assert call in [{"name": "ring", "arguments": {"bell": bell}} for bell in ("fore", "amidships")]


def test_a_choice_of_an_unknown_tool_is_refused(tokenizer):
    with pytest.raises(InputError, match="nowhere"):
        GrammarProcessor(tokenizer, torch.tensor([[1]]), TIDES, tool_choice="nowhere")


@pytest.mark.parametrize(("template", "opener"), [("qwen3", "<think>\n"), ("qwen3_thinking_2507", "")])
def test_transformers_own_parser_reads_with_the_exported_template(template, opener):
    tokenizer = tokenizer_for("hermes", template)
    prompt = tokenizer.apply_chat_template(ASK, TIDES, add_generation_prompt=True, tokenize=False)
    text = 'Hm.\n</think>\n\n<tool_call>\n{"name": "tide_table", "arguments": {"harbour": "Oban"}}\n</tool_call>'
    message = tokenizer.parse_response(opener + text, response_template(tokenizer), prefix=prompt)
    assert message["reasoning_content"].strip() == "Hm."
    assert [call["function"] for call in message["tool_calls"]] == OBAN


def test_a_format_that_no_response_template_can_express_is_refused():
    with pytest.raises(FormatError, match="cannot be exported"):
        response_template(tokenizer_for("minimax_m3"), format="minimax_m3")


def test_a_tokenizer_with_no_template_has_no_response_template():
    tokenizer = tokenizer_for.__wrapped__("hermes")
    tokenizer.chat_template = None
    with pytest.raises(FormatError, match="Give the tokenizer a template"):
        response_template(tokenizer, format="hermes")


@pytest.mark.real_model
def test_a_real_model_stops_after_its_call_with_the_end_token_suppressed():
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    schema = {"type": "object", "properties": {"harbour": {"enum": ["Oban"]}}, "required": ["harbour"]}
    tools = [{"name": "tide_table", "parameters": schema | {"additionalProperties": False}}]
    prompt = Model.load(name).render([{"role": "user", "content": "When is high water in Oban?"}], tools)
    steps = []
    turn = generate(
        model,
        tokenizer,
        prompt,
        tools,
        tool_choice="required",
        parallel_calls=False,
        suppress_tokens=[tokenizer.eos_token_id],
        max_new_tokens=120,
        logits_processor=[lambda input_ids, scores: steps.append(None) or scores],
    )
    assert (outcome(turn)["calls"], turn.finish_reason) == (OBAN, "tool_calls")
    assert len(steps) < 60
