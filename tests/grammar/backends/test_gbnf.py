"""GBNF in a real llama-server, which answers 200 with unconstrained text when it cannot use a grammar.

The model has never seen these formats and is asked for a story, so a valid call can only have come from the grammar.
"""

import pytest

from tests.support.grammars import tool, valid_calls
from tests.support.llama import ask, llama_server
from toolwire import build_grammar, get_format
from toolwire.format.catalog import FORMATS

pytestmark = pytest.mark.real_model

PROMPT = "Once upon a time"
SHORT = {"type": "string", "maxLength": 4}
TOOLS = [tool("f", {"a": {"type": "integer", "minimum": -5, "maximum": 12}, "b": SHORT | {"minLength": 1}})]
# Never called, but a fault in its rules would make the server drop the whole grammar.
RICH = tool(
    "g",
    {
        "text": {"type": "string"},
        "long": {"type": "string", "minLength": 1, "maxLength": 1024},
        "odd": {"enum": ['"\\\b\f\x00\x7f', "é😀", None]},
        "ratio": {"type": "number", "exclusiveMinimum": 0},
        "when": {"type": "string", "format": "date-time"},
        "code": {"type": "string", "pattern": r"^([^\]\-^]{2,30}-?){1,40}\S"},
        "many": {"type": "array", "items": {"type": "array", "maxItems": 1024}, "minItems": 1000},
        "again": {"$ref": "#"},
        "free": {"type": "object"},
    },
    [],
    additionalProperties=True,
)


@pytest.fixture(scope="module")
def generate():
    with llama_server("135M") as url:
        blanks = [[text, -20] for text in (" ", "\n", "\t", "  ", "\n\n")]

        def generate(grammar, prompt=PROMPT, tokens=300):
            body = {"prompt": prompt, "grammar": grammar, "n_predict": tokens, "seed": 1, "logit_bias": blanks}
            return ask(f"{url}/completion", body)["content"]

        yield generate


def no_reasoning(format):
    """A prompt after which no reasoning may come, since this model would never close it."""
    return "" if format.message.open else "".join(format.reasoning.close[:1])


def test_a_grammar_that_is_ignored_would_be_noticed(generate):
    text = generate(build_grammar("glm", TOOLS, syntax="gbnf").text + 'broken ::= ("', tokens=8)
    assert text
    assert not text.lstrip().startswith("<")


@pytest.mark.parametrize(
    "name", ["hermes", "kimi_k2", "mistral", "olmo3", "gemma4", "glm", "qwen3_xml", "deepseek_v32"]
)
def test_a_model_that_knows_no_format_makes_a_valid_call(generate, name):
    grammar = build_grammar(name, TOOLS, syntax="gbnf", parallel_calls=False, prompt=no_reasoning(get_format(name)))
    assert len(valid_calls(generate(grammar.text), name, TOOLS)) == 1


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_is_loaded_with_every_kind_of_rule(generate, name):
    """The server checks all rules, used or not. So each grammar is put behind a word that only it can force."""
    for choice in ("required", "auto"):
        text = build_grammar(name, [*TOOLS, RICH], syntax="gbnf", tool_choice=choice).text
        assert generate('root ::= "Q" "Z" turn\n' + text.replace("root ::=", "turn ::=", 1), tokens=1).startswith("Q")
