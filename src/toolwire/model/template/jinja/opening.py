"""Conversations that do not open with a user's question, as when an agent has compacted its history.

Templates fail on them in many ways. One raises unless some question follows, another takes the first message for a
question whatever it holds, and a third prints its tools or past reasoning only beside one. Each does so only for
certain histories, so this is decided by the render at hand, and a template that takes the conversation gets it
unchanged. The one fault that leaves no input out is probed: an assistant's turn that only a user's turn opens.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from os.path import commonprefix

from toolwire.json_text import Json
from toolwire.messages.message import INSTRUCTION_ROLES, Message, Role
from toolwire.model.template import traced
from toolwire.model.template.capabilities import FILLER
from toolwire.model.template.jinja.guessing import ProbedTemplate
from toolwire.model.template.renderer import Rejected
from toolwire.model.template.sentinels import ASK, INSTRUCTIONS, QUESTION
from toolwire.model.template.traced import Origin

Render = Callable[[Sequence[Message], list[Json]], str]


def opens_only_after_user(probed: ProbedTemplate) -> bool:
    """Whether the assistant's opener is missing after a system message alone."""

    def after_question(*, generation_prompt: bool) -> str:
        text = probed.render([INSTRUCTIONS, QUESTION], tools=False, add_generation_prompt=generation_prompt)
        return (text or "").partition(ASK)[2].rstrip()

    prompted = after_question(generation_prompt=True)
    unprompted = after_question(generation_prompt=False)
    closer = commonprefix([prompted, unprompted])  # noqa: RUF071  It is characters that are meant.
    # Where the generation prompt adds nothing, it is the end of the user's turn that calls for an answer.
    opener = prompted.removeprefix(closer) or prompted
    alone = probed.render([INSTRUCTIONS], tools=False)
    return alone is not None and not alone.rstrip().endswith(opener.lstrip())


def render_any_opening(render: Render, messages: Sequence[Message], tools: list[Json], *, needs_user: bool) -> str:
    """The render as it is, unless it `needs_user` before the dialogue, or shows more with such a turn."""
    start = next((at for at, message in enumerate(messages) if message.role not in INSTRUCTION_ROLES), len(messages))
    if tools and start and not any(message.text().strip() for message in messages[:start]):
        # A template may print the tools only inside a system message that has some text.
        text = _render_opening(render, messages, start, tools, needs_user=needs_user)
        if _lengths(_input_of([], tools)).keys() <= _lengths([text]).keys():
            return text
        return _render_opening(render, messages[start:], 0, tools, needs_user=needs_user or start == len(messages))
    return _render_opening(render, messages, start, tools, needs_user=needs_user)


def _render_opening(
    render: Render, messages: Sequence[Message], start: int, tools: list[Json], *, needs_user: bool
) -> str:
    """The dialogue begins at `start`."""
    first = messages[start] if start < len(messages) else None
    if first and _is_question(first):
        return render(messages, tools)

    asked = [*messages[:start], Message.of(Role.USER, FILLER), *messages[start:]]
    if needs_user and not (first and first.role is Role.USER):
        with suppress(Rejected):
            return render(asked, tools)
    given = _lengths(_input_of(messages, tools))
    try:
        text = render(messages, tools)
    except Rejected:
        with suppress(Rejected):
            return render(asked, tools)
        raise
    if lost := given - _lengths([text]):
        with suppress(Rejected):
            fuller = render(asked, tools)
            if given - _lengths([fuller]) < lost:
                return fuller
    return text


def _is_question(message: Message) -> bool:
    """A user's turn that is wrapped in tags may be a tool's result, which some templates do not count."""
    text = message.text().strip()
    return message.role is Role.USER and not (text.startswith("<") and text.endswith(">"))


def _input_of(messages: Sequence[Message], tools: list[Json]) -> list[str]:
    texts = [tool["function"]["name"] for tool in tools]
    for message in messages:
        texts += [message.reasoning, message.text(), *(call.name for call in message.calls)]
    return texts


def _lengths(texts: Iterable[str]) -> Counter[Origin]:
    """How much comes from each origin. A template may keep part of a text, such as what follows its reasoning."""
    lengths: Counter[Origin] = Counter()
    for text in texts:
        for start, end, origin in traced.stretches(text):
            if origin:
                lengths[origin] += end - start
    return lengths
