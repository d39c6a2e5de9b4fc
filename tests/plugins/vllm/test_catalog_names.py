"""vLLM's own parser reads what toolwire writes, under every name that vLLM registers."""

import json

import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.openai.parser.harmony_utils import get_encoding
from vllm.parser import ParserManager
from vllm.reasoning import _REASONING_PARSERS_TO_REGISTER
from vllm.tool_parsers import _TOOL_PARSERS_TO_REGISTER

import toolwire
from tests.support.written_calls import CALLS, TOOLS, tags, written
from toolwire.format.catalog import ALIASES, FORMATS, LEFT_OUT
from toolwire.parsing.events import Turn

NAMES = set(_TOOL_PARSERS_TO_REGISTER)
ONE_CALL_ONLY = {"gigachat3", "internlm"}
OPENED_BY_PROMPT = {"step3"}
# `granite` looks for Granite 3.2's English phrases, not for 3.3's tags. `olmo3` needs its model's real vocabulary.
REASONING_NAMES = NAMES & set(_REASONING_PARSERS_TO_REGISTER) - {*LEFT_OUT, "granite", "olmo3"}
# vLLM's parser takes only one of the spellings that the models use, or wants the prompt's last token.
RESPELLINGS = {
    "inkling": [("^", "<|message_model|>")],
    "llama3_json": [("}{", "};{")],
    "llama4_json": [("}{", "};{")],
}


def tokenizer_for(text):
    """A stand-in for the model's tokenizer: a token for each byte, and one for each tag in the text."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({character: id for id, character in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_tokens(tags(text))
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer, token_suffix=":opensource")  # Hy3 reads its suffix.


def test_every_name_is_a_format_an_alias_or_left_out():
    assert {*FORMATS, *ALIASES, *LEFT_OUT} >= NAMES


@pytest.mark.parametrize("name", sorted(NAMES - set(LEFT_OUT)))
def test_vllm_reads_the_calls_that_toolwire_writes(name):
    expected = CALLS[1:] if name in ONE_CALL_ONLY else CALLS
    text = written(name, expected, RESPELLINGS.get(name, ()))
    tokenizer, is_harmony = tokenizer_for(text), name == "openai"
    # Harmony is parsed from the ids of its own vocabulary, which comes with vLLM's `oss-harmony`.
    ids = get_encoding().encode(text + "<|call|>", allowed_special="all") if is_harmony else tokenizer.encode(text)
    request = ChatCompletionRequest(model="model", messages=[], tools=TOOLS, tool_choice="auto")
    parser_class = ParserManager.get_parser(name, enable_auto_tools=True, model_name="model", is_harmony=is_harmony)
    _, content, calls = parser_class(tokenizer, request.tools).parse(text, request, True, ids)
    assert [(call.name, json.loads(call.arguments)) for call in calls or ()] == expected
    assert not (content or "").strip()


@pytest.mark.parametrize("name", sorted(REASONING_NAMES))
def test_vllm_reads_the_reasoning_that_toolwire_writes(name):
    text = toolwire.write(Turn(content="At six.", reasoning="Easy."), name)
    tokenizer = tokenizer_for(text + written(name, CALLS) + "<assistant>")  # Laguna's parser looks for its role.
    if name in OPENED_BY_PROMPT:
        text = text.removeprefix("<think>")
    options = {"thinking": True, "enable_thinking": True, "reasoning_effort": "high"}
    request = ChatCompletionRequest(model="model", messages=[], tools=TOOLS, chat_template_kwargs=options)
    parser_class = ParserManager.get_parser(name, name, enable_auto_tools=True, model_name="model")
    parser = parser_class(tokenizer, request.tools, chat_template_kwargs=options)
    reasoning, content, _ = parser.parse(text, request, True, tokenizer.encode(text))
    assert ((reasoning or "").strip(), (content or "").strip()) == ("Easy.", "At six.")
