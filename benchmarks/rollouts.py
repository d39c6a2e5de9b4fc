"""A rollout's prompts as token ids, beside the package `renderers` and transformers' `apply_chat_template`."""

import tempfile
from functools import partial
from pathlib import Path

import renderers
from transformers import AutoTokenizer

import toolwire
from benchmarks.conversations import TOKENIZER
from benchmarks.tasks import timed
from benchmarks.work import Conversation, save_model
from tests.support.templates import trl_template

TURNS = 50
ROUNDS = 5


def measure():
    with tempfile.TemporaryDirectory() as folder:
        save_model(Path(folder), trl_template("qwen3_instruct_2507"), TOKENIZER)
        model = toolwire.Model.load(folder)
        tokenizer = AutoTokenizer.from_pretrained(folder)
        tokenizer.add_tokens(["<|endoftext|>"])  # `renderers` insists on it, though no prompt has it.
        model.required_tokenizer()
    renderer = renderers.create_renderer(tokenizer, renderers.configs.Qwen3RendererConfig())
    contenders = {
        "toolwire": partial(_toolwire, model),
        "renderers": partial(_renderers, renderer),
        "transformers": partial(_transformers, tokenizer),
    }
    rounds = {name: [] for name in contenders}
    for number in range(ROUNDS):
        request = Conversation(number).request(TURNS)
        messages, tools = request["messages"], request["tools"]
        sampled = [_sampled(message, tokenizer) for message in messages[2::2]]
        last_prompts = []
        for name, run in contenders.items():
            rounds[name].append(timed(lambda: last_prompts.append(run(messages, tools, sampled))))  # noqa: B023
        if any(ids != last_prompts[0] for ids in last_prompts):
            raise SystemExit("The rollouts end in different ids.")
    return {name: min(seconds) for name, seconds in rounds.items()}


def _sampled(message, tokenizer):
    function = message["tool_calls"][0]["function"]
    turn = toolwire.Turn(tool_calls=[toolwire.ToolCall("", function["name"], function["arguments"])])
    return tokenizer.encode(toolwire.write(turn, "hermes") + "<|im_end|>", add_special_tokens=False)


def _toolwire(model, messages, tools, sampled):
    ids = model.encode(messages[:2], tools).ids
    for turn, new_ids in enumerate(sampled):
        result = 3 + 2 * turn
        ids = model.extend(ids + new_ids, messages[:result], messages[result : result + 1], tools)
    return ids


def _renderers(renderer, messages, tools, sampled):
    ids = renderer.render_ids(messages[:2], tools=tools, add_generation_prompt=True)
    for result, new_ids in zip(messages[3::2], sampled, strict=True):
        ids = renderer.bridge_to_next_turn(ids, new_ids, [result], tools=tools).token_ids
    return ids


def _transformers(tokenizer, messages, tools, sampled):
    for end in range(2, len(messages) + 1, 2):
        ids = tokenizer.apply_chat_template(messages[:end], tools, add_generation_prompt=True, return_dict=False)
    return ids
