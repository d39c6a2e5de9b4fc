from tests.support.templates import trl_template
from toolwire import Model
from toolwire.generation.prompt import render_prompt
from toolwire.generation.request import GenerationRequest
from toolwire.messages.message import Message, Role
from toolwire.messages.parts import Content

ASKED = Message.of(Role.USER, "Oslo?")


def prompt(*messages, template="qwen3", **fields):
    return render_prompt(GenerationRequest(messages=messages, **fields), Model.load(trl_template(template))).text


def test_opening_instructions_become_one_and_later_ones_keep_their_place():
    opening = [Message.of(Role.SYSTEM, "One."), Message.of(Role.DEVELOPER, "Two."), ASKED]
    text = prompt(*opening, Message.of(Role.DEVELOPER, "Three."))
    assert text.startswith("<|im_start|>system\nOne.\n\nTwo.<|im_end|>")
    assert "Oslo?<|im_end|>\n<|im_start|>system\nThree." in text


def test_a_response_formats_schema_ends_the_instructions():
    text = prompt(Message.of(Role.SYSTEM, "One."), ASKED, response_schema={"title": "é"})
    assert "One.\n\nGive your final answer as JSON" in text and '{"title": "é"}<|im_end|>' in text


def test_text_parts_stand_on_their_own_lines_even_where_the_template_would_run_them_together():
    assert "One.\nTwo." in prompt(Message(Role.USER, (Content("One."), Content("Two."))), template="glm5")
