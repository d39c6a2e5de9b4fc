"""Messages and `tool_choice`, read once."""

import pytest

from toolwire import Content, InputError, Reasoning
from toolwire.messages.choice import Mode, ToolChoice, read_tool_choice
from toolwire.messages.message import Message, Role
from toolwire.messages.parts import Media, PastCall
from toolwire.messages.reading import read_messages
from toolwire.messages.tools import read_tools


def read(**message):
    return read_messages([message])[0]


def test_an_assistants_message_is_its_parts_in_order():
    made = [{"id": "a", "function": {"name": "f", "arguments": "{}"}}, {"name": "g", "arguments": {"x": 1}}]
    assert read(role="assistant", content="Hi", reasoning="Hm", tool_calls=made, name="bot") == Message(
        Role.ASSISTANT,
        (Reasoning("Hm"), Content("Hi"), PastCall("a", "f", "{}"), PastCall("", "g", {"x": 1})),
        extra={"name": "bot"},
    )


def test_null_content_is_no_part_and_blank_content_is_an_empty_one():
    assert [read(role="assistant", content=content).parts for content in (None, "")] == [(), (Content(""),)]


def test_reasoning_that_comes_both_as_a_field_and_as_a_part_counts_once():
    assert read(role="assistant", thinking="Hm", content=[{"type": "thinking", "thinking": "Hm"}]).reasoning == "Hm"


@pytest.mark.parametrize("kind", ["image", "image_url", "input_image"])
def test_an_image_is_refused_from_a_user_and_noted_from_a_tool(kind):
    assert read(role="tool", content=[{"type": kind}]).parts == (Media("image"),)
    with pytest.raises(InputError, match=r"messages\[0\] holds content of type 'image'"):
        read(role="user", content=[{"type": kind}])


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("auto", ToolChoice(Mode.AUTO)),
        ({"type": "any"}, ToolChoice(Mode.REQUIRED)),
        ({"type": "none"}, ToolChoice(Mode.NONE)),
        ("f", ToolChoice.named("f")),
        ({"type": "tool", "name": "f"}, ToolChoice.named("f")),
        ({"type": "function", "function": {"name": "f"}}, ToolChoice.named("f")),
        ({"type": "allowed_tools", "mode": "auto", "tools": [{"name": "f"}]}, ToolChoice(Mode.AUTO, ("f",))),
        ({"allowed_tools": {"mode": "required", "tools": [{"name": "f"}]}}, ToolChoice(Mode.REQUIRED, ("f",))),
    ],
)
def test_tool_choice_reads_the_same_in_each_apis_shape(given, expected):
    assert read_tool_choice(given) == expected


def test_a_choice_of_an_undeclared_tool_names_it():
    with pytest.raises(InputError, match="'g'"):
        ToolChoice.named("g").allowed(read_tools([{"name": "f"}]))
