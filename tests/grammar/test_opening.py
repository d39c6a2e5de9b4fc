"""The prefill that forces a call where an engine takes no grammar."""

import pytest

from tests.support.grammars import tool, written
from toolwire import get_format, parse
from toolwire.format.catalog import FORMATS
from toolwire.grammar import forced_opening
from toolwire.messages.choice import Mode, ToolChoice

TOOLS = [tool("weather", {"city": {"type": "string"}}), tool("clock", {})]
WEATHER = ("weather", {"city": "Bern"})


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("choice", ["required", "weather"])
def test_the_rest_of_a_call_completes_the_forced_opening(name, choice):
    format = get_format(name)
    whole = written(format, WEATHER)
    prompts = ["", *(["<|user|>Hi\n" + format.reasoning.open[0]] if format.reasoning.open else [])]
    for prompt in prompts:
        opening = forced_opening(format, TOOLS, choice, prompt)
        if name == "glm4" and choice == "required":
            # Its calls start with the name, which is the model's to choose.
            assert opening == ("</think><|assistant|>" if prompt else "")
            continue
        assert opening.strip()
        assert ("weather" in opening) == (choice == "weather")
        turn = parse(opening + whole[_shared_end(opening, whole) :], format, TOOLS, prompt=prompt)
        assert ([call.name for call in turn.tool_calls], turn.content.strip(), turn.problems) == (["weather"], "", [])


def _shared_end(opening, whole):
    """Where in the whole call the opening stops."""
    shared = next(opening[start:] for start in range(len(opening)) if opening[start:] in whole)
    return whole.index(shared) + len(shared)


def test_nothing_is_forced_unless_a_call_is_demanded():
    assert forced_opening("glm", TOOLS, "auto", "") == forced_opening("glm", TOOLS, "none", "") == ""


def test_a_choice_of_one_among_many_tools_is_forced_past_its_name():
    assert forced_opening("glm", TOOLS, ToolChoice(Mode.REQUIRED, names=("clock",))) == "<tool_call>clock"
