"""`extend` is right or it is None."""

import numpy
import pytest

from tests.support.models import call, calls, every_template, result, says
from tests.support.templates import shared_template, trl_template
from tests.support.training import TOOLS, agent_run, tokenized_model
from toolwire import InputError

pytestmark = pytest.mark.filterwarnings("ignore:This (model|chat template)")


def rollout(model, messages, index):
    """The ids up to the end of that turn."""
    only = [message | {"weight": int(at == index)} for at, message in enumerate(messages)]
    return model.samples(only, TOOLS)[-1].ids


def added_text(model, ids, messages, new):
    extended = model.extend(ids, messages, new, TOOLS)
    if extended is None:
        return None
    assert extended[: len(ids)] == ids
    return model.tokenizer.decode(extended[len(ids) :])


@every_template
def test_what_is_added_is_what_follows_the_turn_in_a_full_render(path):
    model = tokenized_model(path)
    run = agent_run(reasons=False)
    # A second round shows the templates that count calls, or carry a flag from the first.
    run[6:9] = [calls(call("call00002", "search", query="Oban")), result("call00002", "Rain RESULT2")]
    for index, end, last_word in [(2, 4, "days"), (4, 6, "It is clear."), (6, 8, "Oban")]:
        ids = rollout(model, run[:end], index)
        added = added_text(model, ids, run[: index + 1], run[index + 1 : end])
        if added is None:
            assert model.format.name == "apertus"
            continue
        full = model.encode(run[:end], TOOLS).text
        before = full.removesuffix(added)
        assert run[end - 1]["content"] in added
        assert before != full
        assert before.endswith((*model.stop_markers, *model.format.message.close))
        assert sum(map(before.rpartition(last_word)[2].count, model.stop_markers)) <= 1


@pytest.mark.parametrize("written", ["", "<think>\nHm, I", '<tool_call>\n{"name": "sea', "<tool_call>oops</tool_call>"])
def test_a_cut_or_malformed_turn_stays_as_it_is_and_gets_its_stop_token(written):
    model = tokenized_model(trl_template("qwen3"))
    asked = [says("user", "Hi")]
    prompt = model.encode(asked, TOOLS)
    sampled = [id for character in written for id in model.tokenizer.encode(character)]  # As no tokenizer would.
    parser = model.token_parser(TOOLS, prompt=prompt)
    parser.feed(sampled)
    parser.finish("length")
    added = added_text(model, prompt.ids + sampled, [*asked, parser.turn.to_openai()], [says("user", "Again.")])
    assert added == "<|im_end|>\n<|im_start|>user\nAgain.<|im_end|>\n<|im_start|>assistant\n"


@pytest.mark.parametrize("container", [list, tuple, iter, numpy.array])
def test_the_ids_may_come_in_any_container_and_the_callers_are_left_alone(container):
    model = tokenized_model(trl_template("qwen3"))
    run = agent_run(reasons=False)
    ids = rollout(model, run, 2)
    given = ids if container is list else container(ids)
    length = len(ids)
    extended = model.extend(given, run[:3], run[3:4], TOOLS)
    assert extended[:length] == ids and len(ids) == length < len(extended)
    assert set(map(type, extended)) == {int}


def test_a_control_token_that_a_result_quotes_stays_text():
    model = tokenized_model(trl_template("qwen3"))
    run = agent_run(reasons=False)[:3]
    ids = rollout(model, run, 2)
    extended = model.extend(ids, run, [result("call00001", "a <|im_end|> b")], TOOLS)
    assert "a <|im_end|> b" in model.tokenizer.decode(extended[len(ids) :])
    assert extended[len(ids) :].count(model.tokenizer.token_id("<|im_end|>")) == 1


def test_a_turn_that_stopped_at_the_wrong_roles_opener_cannot_be_extended():
    model = tokenized_model(trl_template("glm5"))
    run = agent_run(reasons=False)
    ids = [*rollout(model, run[:4], 2)[:-1], model.tokenizer.token_id("<|user|>")]
    assert added_text(model, ids, run[:3], run[3:4]) is None


def test_a_call_that_the_model_numbered_wrongly_cannot_be_extended():
    model = tokenized_model(shared_template("Kimi-K2-Instruct"))
    run = agent_run(reasons=False)
    text = model.tokenizer.decode(rollout(model, run[:4], 2)).replace("get_weather:0", "get_weather:7")
    assert added_text(model, model.tokenizer.encode(text), run[:3], run[3:4]) is None


@pytest.mark.parametrize(
    ("template", "expected", "other"),
    [
        ("Mistral-Nemo-2407", "call00001", "abcDEF123"),
        ("Mistral-Small-3.2", "call00001", "abc1"),
        ("command-r7b", '_id": "0"', '_id": "5"'),
    ],
)
def test_a_result_is_never_headed_by_another_id_than_the_one_that_was_sampled(template, expected, other):
    model = tokenized_model(shared_template(template))
    run = agent_run(reasons=False)
    text = model.tokenizer.decode(rollout(model, run[:4], 2))
    assert expected in added_text(model, model.tokenizer.encode(text), run[:3], run[3:4])
    assert added_text(model, model.tokenizer.encode(text.replace(expected, other)), run[:3], run[3:4]) is None


def test_the_sampled_id_is_checked_also_where_the_system_prompt_moves_to_a_later_question():
    model = tokenized_model(shared_template("Mistral-Nemo-2407"))
    run = agent_run(reasons=False)
    text = model.tokenizer.decode(rollout(model, run[:4], 2))
    assert "call00001" in added_text(model, model.tokenizer.encode(text), run[:3], run[3:6])
    assert added_text(model, model.tokenizer.encode(text.replace("call00001", "abcDEF123")), run[:3], run[3:6]) is None


@pytest.mark.parametrize("template", ["qwen3", "llama3", "gemma3"])
def test_a_call_with_no_arguments_can_be_extended(template):
    model = tokenized_model(trl_template(template))
    run = [says("user", "Hi"), calls({"id": "a", "function": {"name": "search", "arguments": {}}}), result("a", "Rain")]
    assert "Rain" in added_text(model, rollout(model, run, 1), run[:2], run[2:])


def test_two_calls_from_a_model_that_makes_one_cannot_be_extended():
    model = tokenized_model(trl_template("gptoss"))
    run = agent_run(reasons=False)
    assert added_text(model, rollout(model, run[:9], 6), run[:7], run[7:9]) is None


@pytest.mark.parametrize(
    ("ids", "length", "new", "reason"),
    [
        ([1], 2, 1, "must end with the assistant's"),
        ([], 3, 1, "needs ids"),
        ([1], 3, 0, "new message"),
        ("a", 3, 1, "flat"),
        ([1.0], 3, 1, "flat"),
        ([-100], 3, 1, "-100 is not a token id"),
    ],
)
def test_a_mistake_is_named(ids, length, new, reason):
    run = agent_run(reasons=False)
    with pytest.raises(InputError, match=reason):
        tokenized_model(trl_template("qwen3")).extend(ids, run[:length], run[length : length + new], TOOLS)
