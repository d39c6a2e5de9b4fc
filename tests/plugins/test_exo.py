"""exo needs Python 3.13 and a fork of mlx-lm, so its few types and its loop have stand-ins here."""

import copy
import json
import sys
from collections import deque
from types import SimpleNamespace
from typing import Any

import pytest
from pydantic import BaseModel

from tests.support.encoders import INVENTED, add_encoder
from tests.support.models import CHATML
from tests.support.vocabulary import tokenizer_for
from toolwire.delivery.gate import MAX_REPEATS
from toolwire.format.registry import get_format
from toolwire.format.writer import write_turn
from toolwire.messages.parts import ToolCall
from toolwire.plugins.exo import parse_responses

_PARAMETERS = {
    "type": "object",
    "$defs": {"Place": {"type": "object"}},
    "properties": {
        "copies": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        "place": {"$ref": "#/$defs/Place"},
        "code": {"type": "string"},
    },
}
SAVE = [{"type": "function", "function": {"name": "save", "parameters": _PARAMETERS}}]
ARGUMENTS = {"copies": 3, "place": {"port": "青岛"}, "code": "12345"}
CALL = ToolCall("1", "save", json.dumps(ARGUMENTS))


class GenerationResponse(BaseModel):
    text: str
    token: int
    logprob: float | None = None
    top_logprobs: Any = None
    finish_reason: str | None = None
    stats: Any = None
    usage: Any
    is_thinking: bool = False


class ToolCallResponse(SimpleNamespace):
    finish_reason = "tool_calls"


@pytest.fixture(autouse=True)
def exo_types(monkeypatch):
    names = ("ToolCallItem", "Usage", "PromptTokensDetails", "CompletionTokensDetails")
    monkeypatch.setitem(sys.modules, "exo.api.types", SimpleNamespace(**dict.fromkeys(names, SimpleNamespace)))
    responses = SimpleNamespace(ToolCallResponse=ToolCallResponse)
    monkeypatch.setitem(sys.modules, "exo.shared.types.worker.runner_response", responses)


def generate(tokenizer, text, tools=SAVE, *, prompt="Hi", finish="stop", last_text=None):
    """As exo does, push one token and draw until None. `last_text` is what a stop string left of the last token."""
    ids = tokenizer.encode(text, add_special_tokens=False)
    if finish == "stop" and last_text is None:
        ids.append(tokenizer.eos_token_id)
    pushed = [GenerationResponse(text=tokenizer.decode([id]), token=id, logprob=-1.0, usage=None) for id in ids]
    ending = {"finish_reason": finish, "usage": "exo's usage", "stats": "exo's stats"}
    pushed[-1] = pushed[-1].model_copy(update=ending | ({} if last_text is None else {"text": last_text}))

    queue = deque()
    stage = parse_responses(iter(lambda: queue.popleft() if queue else None, ...), prompt, tokenizer, tools)
    drawn = []
    tokens = 0
    while not (drawn and drawn[-1].finish_reason):
        queue.append(pushed[tokens])
        tokens += 1
        drawn += iter(lambda: next(stage, None), None)
    *prose, last = drawn
    assert not any(each.finish_reason or each.usage for each in prose)
    return SimpleNamespace(
        reasoning="".join(each.text for each in prose if each.is_thinking),
        content="".join(each.text for each in prose if not each.is_thinking),
        calls=[(call.name, json.loads(call.arguments)) for call in getattr(last, "tool_calls", ())],
        prose=prose,
        last=last,
        tokens=tokens,
    )


@pytest.mark.parametrize(
    ("format", "template"),
    [("glm", "glm5"), ("hermes", "qwen3"), ("harmony", "gptoss"), ("deepseek_v41", "deepseekv4_1_flash")],
)
def test_reasoning_and_a_call_come_with_the_schemas_types(format, template):
    reply = generate(tokenizer_for(format, template), write_turn(get_format(format), "", "Três.", [CALL]))
    assert (reply.reasoning, reply.content, reply.calls) == ("Três.", "", [("save", ARGUMENTS)])
    assert (reply.last.usage, reply.last.stats) == ("exo's usage", "exo's stats")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("has_encoder", [True, False], ids=["its encoder", "its vocabulary"])
@pytest.mark.parametrize("template", [None, CHATML], ids=["no template", "a template without tools"])
def test_a_model_whose_prompts_exo_encodes_itself_is_known_without_a_template(tmp_path, template, has_encoder):
    tokenizer = copy.deepcopy(tokenizer_for("deepseek_v4"))
    tokenizer.chat_template = template
    tokenizer.name_or_path = str(add_encoder(tmp_path, INVENTED) if has_encoder else tmp_path)
    text = "So.</think>" + write_turn(get_format("deepseek_v4"), "", "", [CALL, CALL])
    reply = generate(tokenizer, text, prompt="Hi<｜Assistant｜><think>")
    assert (reply.reasoning, reply.calls) == ("So.", [("save", ARGUMENTS)] * 2)


def test_a_model_that_runs_on_is_stopped_a_token_after_its_calls_and_counted():
    tokenizer = tokenizer_for("olmo3", "olmo3_instruct")
    real = "<function_calls>save(copies=1)</function_calls>"
    reply = generate(tokenizer, f"{real}\nenvironment\nSaved.\n<function_calls>save(copies=2)</function_calls>")
    assert reply.calls == [("save", {"copies": 1})]
    assert reply.tokens == reply.last.usage.completion_tokens == len(tokenizer.encode(real)) + 1
    assert reply.last.usage.prompt_tokens == len(tokenizer.encode("Hi"))


def test_a_run_of_repeats_is_cut_off():
    tokenizer = tokenizer_for("hermes", "qwen3")
    text = write_turn(get_format("hermes"), "", "", [CALL] * 30)
    reply = generate(tokenizer, text)
    assert len(reply.calls) == MAX_REPEATS
    assert reply.tokens < len(tokenizer.encode(text)) / 2


def test_a_malformed_call_is_handed_back(caplog):
    text = '<tool_call>\n{"name": "save", "arguments": {"code": "a", "code": "b" oops}}\n</tool_call>'
    [(name, _)] = generate(tokenizer_for("hermes", "qwen3"), text).calls
    assert name == "malformed_tool_call"
    assert "handed_back_call" in caplog.text


@pytest.mark.parametrize("cut", [{"finish": "length"}, {"last_text": ""}], ids=["token limit", "stop string"])
def test_a_cut_call_is_not_delivered(cut):
    text = "<tool_call>save<arg_key>code</arg_key><arg_value>rm</arg_value><arg_key>"
    text = text if "last_text" in cut else text.removesuffix("<arg_key>")
    reply = generate(tokenizer_for("glm", "glm5"), text, **cut)
    assert (reply.calls, reply.last.finish_reason) == ([], cut.get("finish", "stop"))


def test_a_stop_string_is_not_put_back_into_the_text():
    reply = generate(tokenizer_for("hermes", "qwen3"), "Ask<|halt|>", last_text="<|ha")
    assert (reply.content, reply.last.finish_reason) == ("Ask<|ha", "stop")


def test_with_no_tools_a_call_is_text_and_keeps_its_logprobs():
    text = write_turn(get_format("hermes"), "", "", [CALL])
    reply = generate(tokenizer_for("hermes", "qwen3"), text, tools=None)
    assert (reply.content, reply.calls, reply.last.finish_reason) == (text, [], "stop")
    assert reply.prose[0].logprob == -1.0


def test_bad_tools_fail_only_their_request():
    reply = generate(tokenizer_for("hermes", "qwen3"), "Hello", tools=[{"type": "function", "function": {}}])
    assert reply.last.finish_reason == "error"
    assert "name" in reply.last.text
