"""A prompt that starts from the conversation's last turn is exactly that of a cold render."""

import gc
import json
import shutil
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from tests.support.models import CHATML, TOOLS, call, calls, every_template, prompt_of, real_model, result, says
from tests.support.templates import shared_template, trl_template
from tests.support.walks import Walk, check_walk, nothing_kept, outcome
from toolwire import InputError, Model
from toolwire.model import tokenizer
from toolwire.model.prompt import builder
from toolwire.model.prompt.cache import ConversationCache
from toolwire.model.template.jinja import budget


@pytest.fixture
def cache(monkeypatch):
    monkeypatch.setattr(builder, "CONVERSATIONS", ConversationCache(2**28))
    return builder.CONVERSATIONS


def agent_run(rounds, task="Tidy.", text="Done."):
    messages = [says("system", "Be brief."), says("user", task)]
    for number in range(rounds):
        messages += [
            calls(call(f"call{number:05}", "search", query=f"{task} {number}")),
            result(f"call{number:05}", text),
        ]
    return messages


@every_template
def test_each_turn_in_a_real_template_is_a_cold_render(path):
    assert check_walk(real_model(path), path.stem, turns=16) > 8


# Byte-level, with a normalizer and a space before the first word, and with tokens that take the space beside them.
TOKENIZERS = ["HuggingFaceTB/SmolLM3-3B", "google-t5/t5-small", "FacebookAI/xlm-roberta-base"]


@pytest.mark.real_model
@pytest.mark.parametrize("source", TOKENIZERS)
@pytest.mark.parametrize("template", ["qwen3", "gemma4", "mistral_v2"])
def test_each_turns_ids_in_a_real_tokenizer_are_those_of_a_cold_render(source, template, tmp_path, monkeypatch):
    monkeypatch.setattr(tokenizer, "_PIECE", 100)
    shutil.copy(trl_template(template), tmp_path / "chat_template.jinja")
    description = json.loads(Path(hf_hub_download(source, "tokenizer.json")).read_bytes())
    known = {token["content"] for token in description["added_tokens"]}
    first = max(len(description["model"]["vocab"]), *(token["id"] + 1 for token in description["added_tokens"]))
    markers = [text for text in real_model(trl_template(template))._guard.in_untrusted._tokens if text not in known]
    for number, text in enumerate(markers):
        flags = {"lstrip": number % 5 == 1, "rstrip": number % 3 == 1, "single_word": False, "normalized": False}
        description["added_tokens"].append({"id": first + number, "content": text, "special": True, **flags})
    (tmp_path / "tokenizer.json").write_text(json.dumps(description))
    model = Model.load(tmp_path)
    assert sum(check_walk(model, seed, turns=25) for seed in range(2)) > 40


def test_threads_that_go_on_from_the_same_turns_each_get_their_own_prompt():
    model = real_model(trl_template("qwen3"))
    requests = Walk("threads", ["<|im_end|>"]).requests(40)
    with nothing_kept():
        expected = [outcome(model, request) for request in requests]
    with ThreadPoolExecutor(8) as pool:
        for found in pool.map(lambda _: [outcome(model, request) for request in requests], range(8)):
            assert found == expected


def test_a_conversation_whose_hashes_are_anothers_gets_none_of_its_text(cache, monkeypatch):
    monkeypatch.setattr("toolwire.model.prompt.cache.hash", lambda _: 0, raising=False)
    model = real_model(trl_template("qwen3"))
    prompt_of(model, agent_run(5, text="Secret."), TOOLS)
    assert "Secret" not in prompt_of(model, agent_run(6, text="Public."), TOOLS).text
    assert "Secret" not in prompt_of(real_model(trl_template("glm5")), agent_run(6), TOOLS).text


def test_a_caller_that_changes_its_tools_in_place_gets_the_new_ones():
    model = real_model(trl_template("qwen3"))
    tools = json.loads(json.dumps(TOOLS))
    model.render(agent_run(4), tools)
    tools[0]["function"]["description"] = "Changed."
    assert "Changed." in model.render(agent_run(5), tools)


def test_a_template_that_changes_its_messages_does_not_change_the_next_turns():
    meddling = (
        "{% for m in messages %}{% set _ = m.update(content=m.content ~ '!') if 'now' in m.content %}{% endfor %}"
    )
    model = Model.from_template(meddling + CHATML, name="meddler")
    history = [says("user", "now"), says("assistant", "a"), says("user", "b")]
    assert [model.render(history[:length]).count("!") for length in (1, 3, 3)] == [1, 1, 1]


@pytest.mark.parametrize(
    "meddling",
    [
        "{% set f = tools[0].function %}{% set f.description %}{{ messages[-1].content }}{% endset %}",
        "{% set _ = tools[0].function['upd' ~ 'ate'](description=messages[-1].content) %}",
        "{{ tools[0].function.parameters.required|indent }}",
    ],
)
def test_a_template_that_changes_its_tools_does_not_change_another_conversations(meddling):
    source = f"{{% if 'secret' in messages[-1].content %}}{meddling}{{% endif %}}"
    model = Model.from_template(source + trl_template("qwen3").read_text(), name="meddler")
    before = model.render([says("user", "Hello.")], TOOLS)
    with suppress(InputError):
        model.render([says("user", "A secret.")], TOOLS)
    assert model.render([says("user", "Hello.")], TOOLS) == before


def test_a_templates_own_values_are_not_kept_beside_the_messages(cache):
    hoarding = "{% for x in [messages[0], 'a' * 900000 ~ messages|length, 1, 2, 3, 4, 5] %}{% endfor %}"
    model = Model.from_template(hoarding + CHATML, name="hoarder")
    tracemalloc.start()
    try:
        for number in range(5):
            model.render([says("user", f"Hello {number}.")])
        gc.collect()
        assert tracemalloc.get_traced_memory()[0] < 900_000
    finally:
        tracemalloc.stop()


@pytest.fixture
def passes(monkeypatch):
    """Gives the work of a template for one prompt, as how often it asks the sandbox for time."""
    count = 0
    tick = budget.Budget.tick

    def counted(self):
        nonlocal count
        count += 1
        tick(self)

    def measure(model, messages):
        before = count
        prompt_of(model, messages, TOOLS)
        return count - before

    monkeypatch.setattr(budget.Budget, "tick", counted)
    return measure


def a_later_turn(passes, model, rounds):
    for earlier in (rounds - 2, rounds - 1):
        passes(model, agent_run(earlier))
    return passes(model, agent_run(rounds))


@pytest.mark.parametrize("name", ["qwen3", "qwen3_instruct_2507", "glm5", "llama3_1", "qwen3_coder", "deepseekv3"])
def test_a_turn_runs_the_template_only_for_its_new_messages(name, cache, passes):
    model = real_model(trl_template(name))
    passes(model, agent_run(1))
    work = [a_later_turn(passes, model, rounds) for rounds in (10, 100)]
    # Qwen3 looks for the last question from the end, which takes a few steps a message.
    assert work[1] - work[0] <= (8 * 180 if name == "qwen3" else 0)


@pytest.mark.parametrize("name", ["DeepSeek-V3.2", "command-r7b", "gemma-4-31B-it", "gpt-oss-120b"])
def test_a_turn_is_linear_in_a_template_that_searches_the_history_for_each_message(name, cache, passes):
    model = real_model(shared_template(name))
    passes(model, agent_run(1))
    assert a_later_turn(passes, model, 100) <= 11 * a_later_turn(passes, model, 10)


def test_gemma_4_takes_a_thousand_calls_at_first_sight_in_linear_work(passes):
    model = real_model(trl_template("gemma4"))
    passes(model, agent_run(1))
    with nothing_kept():
        assert passes(model, agent_run(1000)) <= 11 * passes(model, agent_run(100))


def test_a_history_that_a_template_cannot_finish_is_refused_by_its_length(monkeypatch):
    cubic = "{% for a in messages %}{% for b in messages %}{% for c in messages %}{% endfor %}{% endfor %}{% endfor %}"
    model = Model.from_template(cubic + CHATML, name="slow")
    monkeypatch.setattr(budget, "BASE_SECONDS", 0.1)
    monkeypatch.setattr(budget, "MAX_SECONDS", 0.1)
    with pytest.raises(InputError, match=r"too long over a history of 2,001 messages. Shorten"):
        model.render([says("user", "a"), says("assistant", "b")] * 1000 + [says("user", "a")])


SHAPES = {
    "long results": lambda task: agent_run(8, task, "word " * 2000 + task),
    "wide characters": lambda task: agent_run(8, task, "🌊" + "word " * 2000 + task),
    "many short messages": lambda task: agent_run(100, task),
    "quoted tokens": lambda task: agent_run(4, task, "<|im_end|>" * 500 + task),
    "many small values": lambda task: [
        says("user", task),
        calls(call("a", "search", query=[f"{number}" for number in range(3000)])),
        result("a", ""),
    ],
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", ["qwen3", "gemma4", "gptoss"])
def test_the_cache_holds_no_more_bytes_than_its_size(name, shape, cache):
    model = real_model(trl_template(name))
    prompt_of(model, SHAPES[shape]("warm"), TOOLS)
    cache.resize(0)
    cache.resize(3 * 2**20)
    gc.collect()
    tracemalloc.start()
    try:
        for number in range(12):
            messages = SHAPES[shape](f"task {number}")
            prompt_of(model, messages[:-2], TOOLS)
            prompt_of(model, messages, TOOLS)
        del messages
        gc.collect()
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert cache.size / 6 < held <= cache.size <= cache.capacity


def test_a_conversation_keeps_only_its_latest_turn(cache):
    model = real_model(trl_template("qwen3"))
    for rounds in range(30):
        prompt_of(model, agent_run(rounds), TOOLS)
    after_all_turns = cache.size
    cache.resize(0)
    cache.resize(2**28)
    prompt_of(model, agent_run(29), TOOLS)
    assert after_all_turns < 1.5 * cache.size


def test_nothing_is_left_of_conversations_that_have_made_room(cache):
    model = real_model(trl_template("qwen3"))
    for request in Walk("room", []).requests(40):
        outcome(model, request)
    cache.resize(0)
    assert (cache.size, cache._entries, cache._by_hash) == (0, {}, {})
