"""Every catalog format, in the real llguidance and xgrammar."""

from functools import lru_cache

import pytest

from tests.support.grammars import BACKENDS, Constraint, tool, written
from toolwire.format.catalog import FORMATS

TOOLS = [
    tool(
        "get_weather",
        {"city": {"type": "string"}, "days": {"type": "integer"}, "unit": {"enum": ["c", "f"]}},
        ["city", "days"],
    ),
    tool(
        "search",
        {
            "q": {"type": "string"},
            "exact": {"type": "boolean"},
            "opts": {
                "type": "object",
                "properties": {
                    "tags": {"type": "array", "items": {"type": "string"}},
                    "limit": {"type": ["number", "null"]},
                },
            },
        },
        ["q"],
    ),
    tool("get", {}),
]
WEATHER = ("get_weather", {"city": "Zürich", "days": 3})
SEARCH = ("search", {"q": 'a "b"\n<c> \\', "exact": True, "opts": {"tags": ["x", "y z"], "limit": None}})
SORTED = ("search", {"exact": False, "opts": {"limit": -1.5e-7, "tags": []}, "q": ""})


@pytest.fixture(scope="module", params=[(name, backend) for name in FORMATS for backend in BACKENDS], ids="-".join)
def constrain(request):
    name, backend = request.param
    return lru_cache(lambda **options: Constraint(backend, name, TOOLS, **options))


def test_a_forced_turn_takes_what_the_writer_writes(constrain):
    grammar = constrain()
    format = grammar.format
    for calls in ([WEATHER], [SEARCH], [SORTED], [("get", {})], [WEATHER, ("get", {}), SEARCH]):
        assert grammar.accepts(written(format, *calls)), written(format, *calls)
    assert grammar.accepts(written(format, WEATHER) + "\n")
    if format.reasoning.open:
        assert grammar.accepts(written(format, WEATHER, reasoning=f"Perhaps this:\n{WEATHER}\nYes, a < b."))


def test_a_forced_turn_refuses_all_but_valid_calls(constrain):
    grammar = constrain()
    format, call = grammar.format, written(grammar.format, WEATHER)
    refused = [
        "",
        written(format, content="It is sunny."),
        written(format, ("get_weather2", WEATHER[1])),
        written(format, ("get_weather", {"city": "Bern"})),
        written(format, ("get_weather", {"city": "Bern", "days": "three"})),
        written(format, ("get_weather", {"city": "Bern", "days": 1.5})),
        written(format, ("get_weather", WEATHER[1] | {"unit": "k"})),
        written(format, ("get", {"city": "Bern"})),
        call + "\nIt is sunny.",
        call + "\n" * 40,
        *(f'{call}{marker}{{"temperature": 20}}' for marker in format.run_on + format.end),
    ]
    assert [text for text in refused if grammar.accepts(text)] == []


def test_auto_takes_text_and_valid_calls_only(constrain):
    grammar = constrain(tool_choice="auto")
    format = grammar.format
    thought = "Let me see." if format.reasoning.open else ""
    taken = [
        written(format, content="If a < b, then [a] is {less}.\n\nBye <"),
        written(format, content="Sunny.", reasoning=thought),
        written(format, WEATHER),
        written(format, SEARCH, WEATHER, content="I will look: 1 < 2", reasoning=thought),
    ]
    assert [text for text in taken if not grammar.accepts(text)] == []
    refused = [
        written(format, ("get_weather", {"city": "Bern"})),
        written(format, ("get_weather", {"days": 3}), content="I will look."),
        written(format, WEATHER, content="I will look.") + "\nIt is sunny.",
    ]
    assert [text for text in refused if grammar.accepts(text)] == []


def test_random_walks_parse_into_valid_calls(constrain):
    for seed in range(5):
        assert constrain().walked_calls(seed), constrain().walk(seed)
        constrain(tool_choice="auto").walked_calls(seed)
