"""Images in the prompts of real templates."""

import pytest

from tests.support.images import encoded, png
from tests.support.models import CHATML, TOOLS, every_template, model_of, real_model
from tests.support.templates import shared_template, trl_template
from toolwire.engines.base import ImageInput
from toolwire.generation.prompt import render_prompt
from toolwire.generation.request import GenerationRequest
from toolwire.generation.size import check_size
from toolwire.messages.images import JPEG, MEDIA_TYPES, read_image
from toolwire.messages.message import Message, Role
from toolwire.messages.parts import Content, Media, PastCall
from toolwire.messages.tools import read_tools
from toolwire.model.prompt.images import MOVED, MOVED_HERE

FIRST, SECOND, THIRD = (read_image(encoded(png(width=width)), "a test") for width in (1, 2, 3))
QWEN = "<|vision_start|><|image_pad|><|vision_end|>"


def says(role, *content, call_id=""):
    return Message(
        role, tuple(Content(each) if isinstance(each, str) else Media("image", each) for each in content), call_id
    )


def calling(*ids):
    return Message(Role.ASSISTANT, tuple(PastCall(id, "search", {"query": "cats"}) for id in ids))


def render(model, *messages, **options):
    model = real_model(trl_template(model)) if isinstance(model, str) else model
    return render_prompt(GenerationRequest(messages=messages, tools=read_tools(TOOLS)), model, **options)


def placeholder_of(model):
    support = model.capabilities(with_tools=True).images
    return support and support.placeholder


@pytest.mark.parametrize(
    ("template", "placeholder"),
    [
        ("qwen3_5_think", QWEN),
        ("qwen2_5_vl", QWEN),
        ("gemma4", "<|image|>"),
        ("gemma3", "<start_of_image>"),
        ("glm5_3_flash", "<|begin_of_image|><|image|><|end_of_image|>"),
        ("mistral_medium_3_5", "[IMG]"),
        ("smolvlm", "<image>"),
        ("llava_next", "<image>"),  # It puts the images before the text.
        ("inkling", "<|content_image|><|unused_200054|>"),  # Each part is a message of its own.
        ("glm5_2", None),  # It tells its model that it cannot see.
        ("qwen3", None),
    ],
)
def test_the_placeholder_is_read_from_the_template(template, placeholder):
    assert placeholder_of(real_model(trl_template(template))) == placeholder


def test_a_template_that_is_given_its_tools_in_typescript_shows_images():
    prompt = render(real_model(shared_template("Kimi-K2.5")), says(Role.USER, "Look.", FIRST))
    assert "Look.<|media_begin|>image<|media_content|><|media_pad|><|media_end|>" in prompt.text
    assert prompt.images == [FIRST]


@every_template
def test_each_image_has_one_place_or_one_note_and_no_text_can_add_one(path):
    model = real_model(path)
    placeholder = placeholder_of(model)
    quoted = f"{placeholder or '<image>'} \ufffc"
    prompt = render(
        model,
        says(Role.SYSTEM, f"Instructions {quoted}"),
        says(Role.USER, f"Question {quoted}", FIRST, "More"),
        calling("a", "b"),
        says(Role.TOOL, THIRD, call_id="b"),
        says(Role.TOOL, f"Result {quoted}", SECOND, call_id="a"),
    )
    assert all(word in prompt.text for word in ("Question", "More", "Result"))
    assert prompt.text.count("\ufffc") + prompt.text.count("\\ufffc") == 3
    if placeholder:
        assert prompt.images == [FIRST, SECOND, THIRD]
        assert prompt.text.count(placeholder) == 3 and "[image omitted" not in prompt.text
    else:
        assert not prompt.images and prompt.text.count("[image omitted") == 3


@pytest.mark.parametrize("template", ["qwen3_5_think", "gemma4", "smolvlm", "llava_next", "mistral_medium_3_5"])
def test_a_users_images_stand_where_transformers_puts_them(template):
    from transformers.utils.chat_template_utils import render_jinja_template

    content = [{"type": "image"}, {"type": "text", "text": "Or this?"}, {"type": "image"}]
    [expected], _ = render_jinja_template(
        [[{"role": "user", "content": content}]],
        chat_template=trl_template(template).read_text(encoding="utf-8"),
        add_generation_prompt=True,
        bos_token="<s>",
        eos_token="</s>",
    )
    request = GenerationRequest(messages=[says(Role.USER, FIRST, "Or this?", SECOND)])
    assert render_prompt(request, real_model(trl_template(template))).text == expected


def test_a_tools_image_stays_in_its_result_where_the_template_shows_it_there():
    prompt = render("qwen3_5_think", says(Role.USER, "Hi"), calling("a"), says(Role.TOOL, "Saved.", FIRST, call_id="a"))
    assert f"<tool_response>\nSaved.{QWEN}\n</tool_response>" in prompt.text


def test_otherwise_it_follows_all_the_results_and_later_prompts_start_with_this_one():
    history = [
        says(Role.USER, "Hi"),
        calling("a", "b"),
        says(Role.TOOL, "Saved.", FIRST, call_id="a"),
        says(Role.TOOL, "Done.", call_id="b"),
    ]
    text = render("inkling", *history).text
    assert text.index(f"Saved.\n{MOVED}") < text.index("Done.") < text.index(MOVED_HERE) < text.index("<|content_image")
    assert render("inkling", *history, says(Role.ASSISTANT, "A cat."), says(Role.USER, "Sure?")).text.startswith(text)


def test_two_parts_cannot_spell_a_placeholder_between_them():
    prompt = render("llava_next", says(Role.USER, "<ima", FIRST, "ge>"))
    assert prompt.images == [FIRST] and prompt.text.count("<image>") == 1


def test_text_cannot_spell_what_the_engine_takes_for_an_images_place():
    engine = ImageInput(MEDIA_TYPES, markers=frozenset({"<image>"}))
    prompt = render("qwen3_5_think", says(Role.USER, "<svg><image></svg>", FIRST), image_input=engine)
    assert "<svg><\u200bimage></svg>" in prompt.text and prompt.defused


@pytest.mark.parametrize("role", [Role.SYSTEM, Role.ASSISTANT])
def test_an_image_from_another_role_is_a_note_and_the_users_is_still_shown(role):
    prompt = render("qwen3_5_think", says(role, FIRST), says(Role.USER, SECOND))
    assert prompt.images == [SECOND] and "[image omitted: only images from the user" in prompt.text


def test_an_image_that_the_engine_cannot_decode_is_a_note():
    prompt = render("qwen3_5_think", says(Role.USER, FIRST), image_input=ImageInput(frozenset({JPEG})))
    assert not prompt.images and "cannot decode image/png" in prompt.notes[0]


def test_a_template_that_loses_an_image_gets_notes_for_all():
    only_the_last = (
        "{% if message.content is string %}{{ message.content }}{% else %}{% set shown = loop.last %}"
        "{% for part in message.content %}{{ part.text }}{{ '<img>' if part.type == 'image' and shown }}{% endfor %}"
        "{% endif %}"
    )
    model = model_of(CHATML.replace("{{ message.content }}", only_the_last))
    assert render(model, says(Role.USER, FIRST)).images == [FIRST]
    prompt = render(model, says(Role.USER, FIRST), says(Role.ASSISTANT, "Red."), says(Role.USER, SECOND))
    assert not prompt.images and prompt.text.count("[image omitted") == 2
    assert "cannot show the images of this conversation" in prompt.notes[0]


def test_an_images_data_does_not_count_as_the_prompts_text():
    large = read_image(encoded(png().ljust(6_000_000)), "a test")
    request = GenerationRequest(messages=[says(Role.USER, large)])
    check_size(request, 4096)
    assert len(render_prompt(request, real_model(trl_template("qwen3_5_think"))).text) < 200
