"""In every format, a failed call is written again from where it began, and the calls before it stand."""

import json

import pytest

import toolwire
from tests.support.grammars import Constraint, tool, valid_calls, written
from toolwire.grammar.opening import call_opening
from toolwire.grammar.rewind import rewind
from toolwire.parsing.embedded import EmbeddedParser
from toolwire.parsing.events import FailedCall

TOOLS = [tool("look", {"at": {"enum": ["sky", "sea"]}}), tool("run", {"cmd": {"enum": ["ls", "pwd"]}})]
LOOK = ("look", {"at": "sky"})
RUN = ("run", {"cmd": "pwd"})

every_format = pytest.mark.parametrize("format", toolwire.format_names())
first_and_later = pytest.mark.parametrize("earlier", [[], [LOOK]], ids=["first", "later"])


def rewound(format, earlier):
    """After a model has stopped in the middle of its last call's value."""
    whole = written(format, *earlier, RUN, content="On it.\n")
    text = whole[: whole.rindex("pwd") + 2]
    parser = EmbeddedParser(format, TOOLS, failed_calls=True, hold=1024)
    (failure,) = [event for event in [*parser.feed(text), *parser.finish()] if isinstance(event, FailedCall)]
    kept, site = rewind(toolwire.get_format(format), text[: failure.offset], failure.raw, len(earlier), failure.name)
    assert whole.startswith(kept)
    return kept, site, whole.removeprefix(kept)


@every_format
@first_and_later
def test_the_opening_is_the_start_of_what_the_model_would_have_written(format, earlier):
    kept, site, rest = rewound(format, earlier)
    opening = call_opening(toolwire.get_format(format), site)
    _, name, after_name = opening.rpartition("run")
    assert name, "the opening ends before the name"
    ending = rest[rest.rindex("run") + len(name) :]
    assert ending.startswith(after_name)
    calls = valid_calls(kept + opening + ending.removeprefix(after_name), format, TOOLS)
    assert [(call.name, json.loads(call.arguments)) for call in calls] == [*earlier, RUN]


@every_format
@first_and_later
@pytest.mark.parametrize("backend", ["lark+tokens", "xgrammar", "gbnf"])
def test_the_grammar_leads_from_there_to_a_call_of_that_tool_and_the_end(format, earlier, backend):
    kept, site, rest = rewound(format, earlier)
    constraint = Constraint(backend, format, TOOLS, site=site)
    assert constraint.accepts(rest)
    for seed in range(2):
        names = [call.name for call in valid_calls(kept + constraint.walk(seed), format, TOOLS)]
        assert names[: len(earlier) + 1] == [name for name, _ in (*earlier, RUN)]


def test_a_comma_that_was_missing_before_the_failed_call_is_supplied():
    before = '<|tool_call|>[{"name": "look", "arguments": {"at": "sky"}} '
    kept, site = rewind(toolwire.get_format("granite"), before, '{"name": "run", oops', 1, "run")
    assert (kept, site.inside.array) == (before.rstrip() + ", ", True)


def test_a_wrapper_that_was_closed_is_not_taken_for_open():
    before = written("minimax_m2", LOOK) + "\n"
    _, site = rewind(toolwire.get_format("minimax_m2"), before, '<invoke name="run">oops', 1, "run")
    assert site.inside is None
