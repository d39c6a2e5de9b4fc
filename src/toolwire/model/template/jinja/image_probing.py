"""Finding what a template prints for an image, and where it takes one."""

from toolwire.format.tokens import TAG
from toolwire.json_text import Json
from toolwire.model.template.capabilities import ImageSupport
from toolwire.model.template.jinja.guessing import ProbedTemplate
from toolwire.model.template.sentinels import ASK, QUESTION, RESULT, probe_round

_IMAGE = {"type": "image"}


def find_image_support(probed: ProbedTemplate) -> ImageSupport | None:
    if "image" not in probed.template.strings:
        return None

    def render_question(images: int) -> str:
        return probed.render_data([{"role": "user", "content": _content(ASK, images)}], tools=False) or ""

    placeholder = _new_tokens(render_question(1), render_question(0))
    # Words between the tokens are a template's own way to say that its model cannot see.
    if not placeholder or " " in placeholder or render_question(2).count(placeholder) != 2:
        return None
    return ImageSupport(placeholder, in_results=_shows_in_result(probed, placeholder))


def _content(text: str, images: int) -> list[Json]:
    return [{"type": "text", "text": text}, *[_IMAGE] * images]


def _new_tokens(text: str, without: str) -> str:
    """From the first token that only `text` has to the last."""
    new = [token for token in TAG.finditer(text) if token[0] not in without]
    return text[new[0].start() : new[-1].end()] if new and ASK in text and ASK in without else ""


def _shows_in_result(probed: ProbedTemplate, placeholder: str) -> bool:
    messages = probed.conventions.write([QUESTION, *probe_round()])
    messages[-1]["content"] = _content(RESULT, 1)
    text = probed.render_data(messages) or ""
    return RESULT in text and text.count(placeholder) == 1
