"""SGLang's own parser reads what toolwire writes, under every name that SGLang registers."""

import json

import pytest
from sglang.srt.entrypoints.openai.protocol import Tool
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser

import toolwire
from tests.support.written_calls import CALLS, TOOLS, tags, written
from toolwire.format.catalog import ALIASES, FORMATS, LEFT_OUT
from toolwire.parsing.events import Turn

NAMES = set(FunctionCallParser.ToolCallParserEnum)
ONE_CALL_ONLY = {"gigachat3", "gpt-oss"}
OPENED_BY_PROMPT = {"gigachat4", "qwen4"}
# SGLang's parser takes only one of the spellings that the models use, or wants the prompt's last token.
RESPELLINGS = {
    "glm": [("(get_[a-z]+)<", r"\1\n<")],
    "gpt-oss": [
        (r"^( to=[\w.]+).*json", r"<|start|>assistant<|channel|>commentary\1 <|constrain|>json"),
        ("$", "<|call|>"),
    ],
    "inkling": [("^", "<|message_model|>")],
    "inkling2": [("^", "<|message_model|>")],
    "interns1": [(r"<\|plugin", " <|plugin")],
    "llama3": [("}{", "};{")],
}


class Vocabulary:
    """The one thing that a parser asks of its tokenizer here: how this checkpoint spells its tags."""

    def __init__(self, text):
        self.tokens = tags(text)

    def get_vocab(self):
        return {token: id for id, token in enumerate(self.tokens)}


def test_every_name_is_a_format_an_alias_or_left_out():
    assert {*FORMATS, *ALIASES, *LEFT_OUT} >= NAMES


@pytest.mark.parametrize("name", sorted(NAMES - set(LEFT_OUT)))
def test_sglang_reads_the_calls_that_toolwire_writes(name):
    expected = CALLS[1:] if name in ONE_CALL_ONLY else CALLS
    text = written(name, expected, RESPELLINGS.get(name, ()))
    parser = FunctionCallParser([Tool(**tool) for tool in TOOLS], name, tokenizer=Vocabulary(text))
    content, calls = parser.parse_non_stream(text)
    assert [(call.name, json.loads(call.parameters)) for call in calls] == expected
    assert not content.strip()


@pytest.mark.parametrize("name", sorted(NAMES & set(ReasoningParser.DetectorMap) - set(LEFT_OUT)))
def test_sglang_reads_the_reasoning_that_toolwire_writes(name):
    text = toolwire.write(Turn(content="At six.", reasoning="Easy."), name)
    if name in OPENED_BY_PROMPT:
        text = text.removeprefix("<think>")
    parser = ReasoningParser(name, force_reasoning=name in OPENED_BY_PROMPT or None, tokenizer=Vocabulary(text))
    assert [part.strip() for part in parser.parse_non_stream(text)] == ["Easy.", "At six."]
