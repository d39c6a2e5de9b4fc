"""Free text keeps out what the parser would take for a call, and nothing that an ordinary answer needs."""

import pytest

from tests.support.grammars import STRING, Constraint, tool, written
from toolwire import Format, parse
from toolwire.format.catalog import FORMATS
from toolwire.format.syntax import EnvelopeBody, LiteralBody, Pair, Syntax
from toolwire.messages.choice import Mode, ToolChoice

TOOLS = [tool("weather", {"city": STRING}), tool("clock", {})]
KEYED = Format("keyed", (Syntax(EnvelopeBody(name=(), arguments=())),))
LISTED = Format("listed", (Syntax(LiteralBody(), call=Pair(("{name}:",)), array=True),))

# Each lacks the argument `city`, so no grammar may take it as a call either.
CALLS = {
    "an orphan envelope": ("hermes", '{"name": "weather", "arguments": {}}\n</tool_call>'),
    "an orphan tag": ("qwen3_xml", "<function=weather>\n<parameter=a>\n1\n</parameter>\n</function>"),
    "the name first": ("llama3_json", '{ "name": "weather", "parameters": {}}'),
    "a list of envelopes": ("xlam", '[\n{"name": "weather", "arguments": {}}]'),
    "a list of Python calls": ("pythonic", "[ weather(a=1)]"),
    "the name as the key": (KEYED, '{ "weather": {}}'),
    "a list of named objects": (LISTED, "[weather:{}]"),
}
ANSWERS = [
    "Ask weather(city) or [clock], if a < b.",
    '{"type": "object", "parameters": {"arguments": [1, 2]}}',
    '[{"type": "city", "name": "Bern"}]',
    '```json\n{"city": "Bern"}\n```',
]


@pytest.mark.parametrize("choice", ["none", "auto"])
@pytest.mark.parametrize("case", CALLS)
def test_what_the_parser_takes_for_a_call_is_not_free_text(backend, case, choice):
    format, text = CALLS[case]
    assert [call.name for call in parse(text, format, TOOLS).tool_calls] == ["weather"]
    assert not Constraint(backend, format, TOOLS, tool_choice=choice).accepts(text)


@pytest.mark.parametrize(
    "text",
    ['{"type": "function", "name": "clock", "parameters": {}}', '{"parameters":{},"name":"clock"}'],
)
def test_a_call_whose_name_comes_late_can_be_finished_only_if_it_is_allowed(backend, text):
    assert [call.name for call in parse(text, "llama3_json", TOOLS).tool_calls] == ["clock"]
    choices = ["auto", "none", ToolChoice(Mode.AUTO, names=("weather",))]
    taken = [Constraint(backend, "llama3_json", TOOLS, tool_choice=choice).accepts(text) for choice in choices]
    assert taken == [True, False, False]


@pytest.mark.parametrize("format", [*FORMATS.values(), KEYED, LISTED], ids=lambda format: format.name)
def test_none_takes_prose_and_json_but_no_call(format):
    grammar = Constraint("lark", format, TOOLS, tool_choice="none")
    assert [answer for answer in ANSWERS if not grammar.accepts(written(format, content=answer))] == []
    assert not grammar.accepts(written(format, ("weather", {"city": "Bern"})))


def test_an_answer_may_start_like_an_envelope_where_calls_have_a_marker(backend):
    assert Constraint(backend, "hermes", TOOLS, tool_choice="auto").accepts('{"name": "weather", "arguments": {}}')


def test_a_declared_tool_that_may_not_be_called_is_not_free_text_either(backend):
    grammar = Constraint(backend, "pythonic", TOOLS, tool_choice=ToolChoice(Mode.AUTO, names=("clock",)))
    assert grammar.accepts("[clock()]")
    assert not grammar.accepts('[weather(city="Bern")]')
