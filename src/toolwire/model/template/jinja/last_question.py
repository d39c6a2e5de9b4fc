"""Templates that print the tools only beside a question that ends the conversation.

After its first call the model would have no tools. So they are put back where it saw them, which also keeps the
engine's cache.
"""

from collections.abc import Sequence
from os.path import commonprefix

from toolwire.json_text import Json
from toolwire.messages.message import Message, Role
from toolwire.model.template import traced
from toolwire.model.template.jinja.guessing import ProbedTemplate, shows_tools
from toolwire.model.template.jinja.opening import Render
from toolwire.model.template.renderer import Rejected
from toolwire.model.template.sentinels import NAMES, QUESTION, REPLY


def drops_tools_after_question(probed: ProbedTemplate) -> bool:
    answered = probed.render([QUESTION, REPLY])
    return shows_tools(probed) and answered is not None and NAMES[1] not in answered


def render_keeping_tools(render: Render, messages: Sequence[Message], tools: list[Json], *, is_prompt: bool) -> str:
    """If their place cannot be found, a render that `is_prompt` is rejected, so that they are offered otherwise."""
    end = max((count for count, message in enumerate(messages, 1) if message.role is Role.USER), default=0)
    if not tools or end in (0, len(messages)):
        return render(messages, tools)
    with_tools = render(messages[:end], tools)
    without_tools = render(messages[:end], [])
    backwards = [str.__str__(text)[::-1] for text in (with_tools, without_tools)]
    shared_end = len(commonprefix(backwards))  # noqa: RUF071  It is characters that are meant.
    replaced = len(without_tools) - shared_end
    whole = render(messages, [])
    if whole.startswith(without_tools[:replaced]):
        return traced.concat([with_tools[: len(with_tools) - shared_end], whole[replaced:]])
    if is_prompt:
        raise Rejected("The chat template prints tools only beside a question that ends the conversation.")
    return whole
