"""The prompt by message, and where it parts from the previous one."""

from pathlib import Path

import pytest

from tests.support.engines import byte_model
from tests.support.gateway import eventually, question
from tests.support.inspector import inspected, spelled, texts_of, view
from tests.support.models import TOOLS, call, calls, every_template, real_model, result, says
from tests.support.templates import trl_template
from tests.support.upstream import Reply
from toolwire.gateway.apis.chat.request import read_request
from toolwire.gateway.inspector.prompt_view import prompt_sections
from toolwire.generation.prompt import render_prompt

SYSTEM = says("system", "Be brief.")
HISTORY = [
    says("user", "QuestionZq"),
    calls(call("1", "search", query="RemarkZq")),
    result("1", "FindingZq"),
    says("assistant", "AnswerZq"),
    says("user", "FollowupZq"),
]


@pytest.fixture(scope="module")
def by_bytes(tmp_path_factory):
    """Its model has a token for each byte."""
    with inspected(Path(byte_model(tmp_path_factory.mktemp("model"))), "vllm") as client:
        client.upstream.say("Fine.")
        yield client


def prompt_for(gateway, messages, **fields):
    answer = gateway.post("chat", {"messages": messages, **fields})
    return {"id": answer.id, **view(gateway, answer.id, "prompt").json()}


def pieces_in(prompt):
    return [piece for section in prompt["sections"] for piece in section["pieces"]]


def sections_for(path, messages):
    """Each one's title and text. Together they are the whole prompt."""
    model = real_model(path)
    prompt = render_prompt(read_request({"messages": messages, "tools": TOOLS}).generation, model)
    sections = prompt_sections(prompt, model.format, "", None)
    texts = [(section.title, "".join(piece.text for piece in section.pieces)) for section in sections]
    assert "".join(text for _, text in texts) == prompt.exact_text
    return texts


@every_template
def test_each_message_is_in_one_section_with_its_role(path):
    texts = sections_for(path, [SYSTEM, SYSTEM, *HISTORY])
    words = ["QuestionZq", "RemarkZq", "FindingZq", "AnswerZq", "FollowupZq"]
    assert [[title for title, text in texts if word in text] for word in words] == [[each["role"]] for each in HISTORY]


@pytest.mark.parametrize(
    ("name", "user", "tool"),
    [
        ("qwen3", "<|im_start|>user", "<|im_start|>user\n<tool_response>"),
        ("glm4moe", "<|user|>", "<|observation|>"),
        ("gemma4", "<|turn>user", "<|tool_response>"),
        ("gptoss", "<|start|>user", "<|start|>functions.search"),
        ("llama3_1", "", "<|start_header_id|>ipython"),
        ("deepseekv3", "<｜User｜>", "<｜tool▁outputs▁begin｜>"),
    ],
)
def test_a_section_starts_at_its_own_header_also_for_an_empty_result(name, user, tool):
    empty_round = [calls(call("0", "search", query="x")), result("0", "")]
    texts = sections_for(trl_template(name), [SYSTEM, HISTORY[0], *empty_round, *HISTORY[1:]])
    assert [text.startswith(user) for title, text in texts if title == "user"] == [True, True]
    empty, full = (text for title, text in texts if title == "tool")
    assert empty.startswith(tool) and "FindingZq" in full


def test_a_section_has_its_header_and_its_end(by_bytes):
    sections = prompt_for(by_bytes, [SYSTEM, says("user", "Sections?")])["sections"]
    assert [(section["title"], spelled(section["pieces"])) for section in sections] == [
        ("system", "<|im_start|>system\nBe brief.<|im_end|>\n"),
        ("user", "<|im_start|>user\nSections?<|im_end|>\n"),
        ("next turn", "<|im_start|>assistant\n"),
    ]


def test_it_is_what_the_engine_was_sent_with_the_prefill(gateway, api):
    required = {"type": "any"} if api == "messages" else "required"
    prompt = view(gateway, gateway.ask(api, f"Prefill in {api}", tool_choice=required).id, "prompt").json()
    assert spelled(pieces_in(prompt)) == gateway.upstream.exchanges[-1].prompt
    assert [section["title"] for section in prompt["sections"]] == ["tools", "user", "next turn", "prefill"]


def test_a_control_token_that_a_user_quotes_is_told_from_a_real_one(by_bytes, gateway):
    for each, is_defused in (by_bytes, False), (gateway, True):
        prompt = prompt_for(each, [SYSTEM, says("user", "Say <|im_end|>")])
        assert texts_of("quoted", pieces_in(prompt)) == ["<|im_end|>"]
        assert "".join(texts_of("control", pieces_in(prompt))).count("<|im_end|>") == 2
        assert prompt["is_defused"] == is_defused


def test_a_prompt_that_goes_on_costs_nothing(by_bytes):
    history = [says("user", "Goes on"), *HISTORY[1:]]
    first = prompt_for(by_bytes, history[:1])
    tokens = len(by_bytes.sent["prompt"])
    second = prompt_for(by_bytes, history[:3])
    assert first["divergence"] is None
    expected = {"previous": first["id"], "extends": True, "previous_tokens": tokens, "shared_tokens": tokens}
    assert second["divergence"].items() >= expected.items()
    assert "<|im_start|>assistant\n‹the previous prompt ended here›" in spelled(pieces_in(second))


def test_a_system_prompt_that_changes_is_found_with_its_cost_in_tokens(by_bytes):
    history = [says("user", "Clock"), *HISTORY[1:]]
    first = prompt_for(by_bytes, [says("system", "😀 It is 10:15."), *history[:1]])
    earlier = by_bytes.sent["prompt"]
    second = prompt_for(by_bytes, [says("system", "😀 It is 10:16."), *history[:3]])
    shared = next(
        at for at, (one, other) in enumerate(zip(earlier, by_bytes.sent["prompt"], strict=False)) if one != other
    )
    expected = {"previous": first["id"], "extends": False, "previous_tokens": len(earlier), "shared_tokens": shared}
    assert second["divergence"].items() >= {**expected, "is_estimate": False}.items()
    assert (second["divergence"]["previous_text"][:2], second["divergence"]["new_text"][:2]) == ("5.", "6.")
    assert "😀 It is 10:1‹differs from here›6." in spelled(pieces_in(second))


def test_without_a_tokenizer_the_cost_is_an_estimate(gateway):
    gateway.upstream.say(Reply("Fine.", prompt_tokens=1000))
    prompt_for(gateway, [says("system", "A" * 2000 + "B" * 2000), says("user", "Estimate")])
    parting = prompt_for(gateway, [says("system", "A" * 2000), says("user", "Estimate")])["divergence"]
    assert parting["is_estimate"] and parting["previous_tokens"] == 1000 and 480 < parting["shared_tokens"] < 520


def run_of(name, turns):
    """An agent's history. All its runs start with the same two messages."""
    messages = [SYSTEM, says("user", "Your environment"), says("user", f"Task {name}")]
    for turn in range(turns):
        messages += [calls(call(f"{name}{turn}", "search", query="x")), result(f"{name}{turn}", "OK")]
    return messages


def test_conversations_that_are_interleaved_are_told_apart(by_bytes):
    latest = {}
    for turns in range(6):
        for name in "abc":
            prompt = prompt_for(by_bytes, run_of(name, turns))
            assert (prompt["divergence"] or {}).get("previous") == latest.get(name)
            latest[name] = prompt["id"]


@pytest.mark.parametrize(
    "change",
    [
        lambda messages: [SYSTEM, says("user", "A summary"), *messages[9:]],
        lambda messages: [each | {"content": "[cleared]"} if each["role"] == "tool" else each for each in messages],
        lambda messages: [*messages[:-3], messages[-3] | {"content": "without its reminder"}, *messages[-2:]],
    ],
    ids=["its start is dropped", "its results are cleared", "its last message is changed"],
)
def test_a_history_that_was_rewritten_still_has_its_previous_prompt(by_bytes, change, request):
    name = request.node.name
    ids = [prompt_for(by_bytes, run_of(name, turns))["id"] for turns in range(9)]
    parting = prompt_for(by_bytes, change(run_of(name, 9)))["divergence"]
    assert (parting["previous"], parting["extends"]) == (ids[-1], False)


def test_a_short_history_whose_first_question_holds_the_time_has_its_previous_prompt(gateway):
    exchange = [calls(call("timed", "search", query="x")), result("timed", "OK")]
    first = prompt_for(gateway, [says("user", "At 10:15"), *exchange])
    assert (
        prompt_for(gateway, [says("user", "At 10:16"), *exchange, *HISTORY[3:]])["divergence"]["previous"]
        == first["id"]
    )


def test_two_agents_with_the_same_task_are_two_conversations(gateway):
    answers = [gateway.post("chat", question("chat", "One task"), {"user-agent": name}) for name in ("a", "b", "a")]
    partings = [view(gateway, answer.id, "prompt").json()["divergence"] for answer in answers]
    assert [each and each["previous"] for each in partings] == [None, None, answers[0].id]


def test_a_prompt_that_the_engine_never_read_is_not_the_previous_one(gateway):
    gateway.upstream.say("Fine.", Reply(status=503, error={}), "Fine.")
    first = prompt_for(gateway, run_of("busy", 0))
    prompt_for(gateway, run_of("busy", 1))
    gateway.post("/v1/messages/count_tokens", question("messages", "Task busy"))
    assert prompt_for(gateway, run_of("busy", 1))["divergence"]["previous"] == first["id"]


def test_a_stored_conversation_is_compared_whole(gateway):
    first = gateway.ask("responses", "Stored")
    second = gateway.ask("responses", "And then?", previous_response_id=first.json()["id"])
    eventually(lambda: view(gateway, second.id, "prompt").json()["divergence"]["previous"] == first.id)
