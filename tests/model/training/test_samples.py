"""`encode` and `samples`, in every real template."""

import json

import pytest
from huggingface_hub import hf_hub_download

from tests.support.models import CHATML, call, calls, every_template, result, says
from tests.support.templates import shared_template, trl_template
from tests.support.training import TOOLS, agent_run, sampled_spans, sampled_texts, tokenized_model
from toolwire import InputError, Model, ModelError

pytestmark = pytest.mark.filterwarnings("ignore:This (model|chat template)")


def qwen(name="qwen3"):
    return tokenized_model(trl_template(name))


def read_back(model, sample, start, end):
    parser = model.token_parser(TOOLS, prompt=model.tokenizer.decode(sample.ids[:start]), repair=False)
    parser.feed(sample.ids[start:end])
    parser.finish()
    return parser.turn


@every_template
@pytest.mark.parametrize("reasons", [False, True], ids=["plain", "with reasoning"])
def test_each_turn_is_marked_once_after_its_own_prompt_and_reads_back(path, reasons):
    model = tokenized_model(path)
    run = agent_run(reasons=reasons)
    samples = model.samples(run, TOOLS)
    spans = [(sample, *span) for sample in samples for span in sampled_spans(sample)]
    turns = [read_back(model, *span) for span in spans]

    said = [message for message in run if message["role"] == "assistant"]
    assert [turn.content.strip() for turn in turns if turn.content] == [
        each["content"] for each in said if each["content"]
    ]
    made = [each["function"] for message in said for each in message.get("tool_calls", ())]
    read = [(each.name, json.loads(each.arguments)) for turn in turns for each in turn.tool_calls]
    assert read == [(each["name"], json.loads(each["arguments"])) for each in made]
    if reasons and model.capabilities(with_tools=True).reasoning:
        assert [turn.reasoning.strip() for turn in turns if turn.reasoning.strip()] == [
            each["reasoning_content"] for each in said
        ]

    for (sample, start, _), index in zip(spans, (2, 4, 6), strict=False):
        assert sample.ids[:start] == model.encode(run[:index], TOOLS, thinking=reasons or None).ids
    for text, turn in zip(sampled_texts(model, samples), turns, strict=True):
        assert "RESULT" not in text
        assert text.endswith(model.stop_markers) or (turn.tool_calls and model.format.name == "apertus")
        assert sum(map(text.count, model.stop_markers)) <= 1
        assert text.count("</think>") <= 1
    assert all(model.tokenizer.decode(sample.ids) == sample.text for sample in samples)


@every_template
def test_each_token_knows_its_message(path):
    model = tokenized_model(path)
    prompt = model.encode(agent_run(reasons=False)[:9], TOOLS)
    for index, word in {0: "brief", 1: "Zürich?", 3: "RESULT1", 4: "It is clear", 8: "RESULT3"}.items():
        own = model.tokenizer.decode(
            [id for id, at in zip(prompt.ids, prompt.message_indices, strict=True) if at == index]
        )
        assert word in own
        assert "Oban" not in own
    assert prompt.message_indices[-1] == -1


@pytest.mark.real_model
@pytest.mark.parametrize("source", ["HuggingFaceTB/SmolLM3-3B", "FacebookAI/xlm-roberta-base"])
def test_each_token_of_a_real_tokenizer_knows_its_message(source, tmp_path):
    (tmp_path / "tokenizer.json").symlink_to(hf_hub_download(source, "tokenizer.json"))
    end = "</s>" if "roberta" in source else "<|im_end|>"
    (tmp_path / "chat_template.jinja").write_text(
        f"{{% for m in messages %}}{{{{ m.role }}}}: {{{{ m.content }}}}{end}{{% endfor %}}"
    )
    model = Model.load(tmp_path)
    texts = ["Tides in 釜山 😀 today", "Zürich has none", "Thanks"]
    prompt = model.encode([says(role, text) for role, text in zip(["user", "assistant", "user"], texts, strict=True)])
    for index, text in enumerate(texts):
        own = [id for id, at in zip(prompt.ids, prompt.message_indices, strict=True) if at == index]
        assert model.tokenizer.decode(own).strip() == text


def test_opening_instructions_that_are_joined_keep_their_own_indices():
    prompt = qwen().encode([says("system", "One."), says("developer", "Two."), says("user", "Three.")])
    assert list(dict.fromkeys(prompt.message_indices)) == [-1, 0, 1, 2]


def test_a_template_that_keeps_its_past_gives_one_sample_and_one_that_drops_reasoning_gives_two():
    assert len(qwen("qwen2_5").samples(agent_run(reasons=False), TOOLS)) == 1
    first, second = qwen().samples(agent_run(reasons=True), TOOLS)
    assert "Ask first." in first.text
    assert "Ask first." not in second.text


@pytest.mark.parametrize("name", ["Kimi-K2.5", "gemma-4-31B-it"])
def test_a_last_answer_keeps_its_reasoning(name):
    model = tokenized_model(shared_template(name))
    (text,) = sampled_texts(
        model, model.samples([says("user", "Hi"), says("assistant", "Hello.", reasoning_content="Greet.")])
    )
    assert text.index("Greet.") < text.index("Hello.")


def ids_of(model, *messages):
    return [each.ids for each in model.samples([says("user", "Hi"), *messages], TOOLS)]


@pytest.mark.parametrize(
    ("template", "content"),
    [
        ("qwen3", "<think>\nHm.\n</think>\n\nYes."),
        ("qwen3", "Hm.</think>Yes."),
        ("gptoss", "<think>Hm.</think>Yes."),
        ("gemma4", "<think>Hm.</think>Yes."),
    ],
)
def test_reasoning_at_the_start_of_the_content_is_reasoning(template, content):
    apart = says("assistant", "Yes.", reasoning_content="Hm.")
    assert ids_of(qwen(template), says("assistant", content)) == ids_of(qwen(template), apart)


@pytest.mark.parametrize("template", ["qwen3", "gemma3", "deepseekv3"])
def test_the_assistants_messages_in_a_row_are_one_turn(template):
    first, second = call("a", "search", query="x"), call("b", "search", query="y")
    apart = [says("assistant", "Looking."), calls(first), calls(second)]
    assert ids_of(qwen(template), *apart) == ids_of(qwen(template), calls(first, second, content="Looking."))


def test_a_call_ends_in_the_same_token_whether_or_not_the_data_has_its_result():
    model = qwen("olmo3_instruct")
    run = agent_run(reasons=False)
    assert model.samples(run[:3], TOOLS)[0].ids == model.samples(run[:4], TOOLS)[0].ids


def test_a_message_with_no_weight_is_in_the_prompt_and_is_not_trained_on():
    run = agent_run(reasons=False)
    run[2]["weight"] = run[9]["weight"] = 0
    (sample,) = qwen("qwen2_5").samples(run, TOOLS)
    assert "Zürich" in sample.text
    assert [text[:8] for text in sampled_texts(qwen("qwen2_5"), [sample])] == ["It is cl", "Looking."]


def test_a_quoted_control_token_is_its_characters_with_no_zero_width_space():
    model = qwen("qwen2_5")
    (sample,) = model.samples([says("user", "What is <|im_end|>?"), says("assistant", "<|im_end|> ends a turn.")])
    assert "\u200b" not in sample.text + model.tokenizer.decode(sample.ids)
    assert sample.ids.count(model.tokenizer.token_id("<|im_end|>")) == 3
    assert sampled_texts(model, [sample]) == ["<|im_end|> ends a turn.<|im_end|>"]


def test_encode_marks_the_turns_that_still_stand_as_they_were_sampled():
    prompt = qwen().encode(agent_run(reasons=True)[:9], TOOLS)
    (text,) = sampled_texts(qwen(), [prompt])
    assert "Two searches." in text


ASKED = says("user", "Hi")
BROKEN = {"id": "a", "type": "function", "function": {"name": "search", "arguments": "{oops"}}
HUGE = {"id": "a", "type": "function", "function": {"name": "search", "arguments": '{"n": ' + "7" * 5000 + "}"}}


@pytest.mark.parametrize(
    ("template", "messages", "options", "reason"),
    [
        ("qwen3", [says("assistant", "Hello.")], {}, r"messages\[0\] is the assistant's"),
        ("qwen3", [ASKED, calls(BROKEN)], {}, r"messages\[1\] has a call whose arguments"),
        ("qwen3", [ASKED, says("assistant", "a", reasoning="b")], {"thinking": False}, "switches that off"),
        ("gemma4", [ASKED, says("assistant", "a", reasoning="b")], {"thinking": False}, "switches that off"),
        ("qwen3", [ASKED, says("assistant", "a\ud800")], {}, "lone surrogate"),
        ("qwen3", [ASKED, calls(HUGE)], {}, "reads it back"),
        ("qwen3", [ASKED, says("assistant", "<think>\nHm")], {}, "is cut off"),
        ("qwen3", [ASKED, says("assistant", "a", weight=0), says("assistant", "b")], {}, "goes on with the turn"),
        ("qwen3", [ASKED, says("assistant", "a", weight=0.5)], {}, "weight must be 1"),
        (
            "qwen2_5",
            [ASKED, says("assistant", '<tool_call>\n{"name": "search", "arguments": {}}\n</tool_call>')],
            {},
            "reads it back",
        ),
        ("gptoss", [ASKED, calls(call("a", "search"), call("b", "search")), result("b", "")], {}, "one a turn"),
    ],
)
def test_a_turn_that_the_model_could_not_have_sampled_is_refused_with_the_reason(template, messages, options, reason):
    with pytest.raises(InputError, match=reason):
        qwen(template).samples(messages, TOOLS, **options)


def test_a_template_without_a_tokenizer_says_what_to_load():
    with pytest.raises(ModelError, match="folder or hub id"):
        Model.from_template(CHATML, name="bare").encode([ASKED])


def test_a_grammar_and_a_parser_take_the_prompt_itself():
    model = qwen("qwen3_5_think")
    prompt = model.encode([ASKED], TOOLS)
    assert model.grammar(TOOLS, prompt=prompt) == model.grammar(TOOLS, prompt=prompt.text) != model.grammar(TOOLS)
    parser = model.parser(TOOLS, prompt=prompt)
    parser.feed("Hm.</think>")
    assert parser.turn.reasoning == "Hm."
