"""A Jinja chat template as a `Renderer`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from operator import is_
from typing import Any, NamedTuple

from toolwire.json_text import Json
from toolwire.messages.message import Message, Role
from toolwire.model.template.jinja.guessing import find_conventions
from toolwire.model.template.jinja.last_question import drops_tools_after_question, render_keeping_tools
from toolwire.model.template.jinja.opening import Render, opens_only_after_user, render_any_opening
from toolwire.model.template.jinja.probing import find_capabilities
from toolwire.model.template.jinja.sandbox import Template
from toolwire.model.template.memo import MEMO, size_of
from toolwire.model.template.renderer import ProbeBudget, Rejected

_MESSAGE_SIZE = 600  # Bytes for a dict with its keys, and our own note of it.


class _Written(NamedTuple):
    messages: Sequence[Message]
    data: list[Json]
    size: int


_NOTHING_WRITTEN = _Written([], [], 0)


class JinjaRenderer:
    def __init__(self, source: str, tokens: Mapping[str, str], budget: ProbeBudget) -> None:
        """`tokens` are variables of every render, such as `bos_token`."""
        self._template = Template(source, tokens)
        probed = find_conventions(self._template, budget)
        self._conventions = probed.conventions
        self.capabilities = find_capabilities(probed)
        self._opens_only_after_user = opens_only_after_user(probed)
        self._drops_tools = drops_tools_after_question(probed)
        self.source = source
        self.variables = self._template.variables

    def render(self, messages: Sequence[Message], tools: list[Json], options: Mapping[str, Any]) -> str:
        is_prompt = options["add_generation_prompt"]
        render: Render = partial(self._render, options)
        if self._drops_tools:
            render = partial(render_keeping_tools, render, is_prompt=is_prompt)
        has_answer = is_prompt or any(message.role is Role.ASSISTANT for message in messages)
        return render_any_opening(render, messages, tools, needs_user=self._opens_only_after_user and has_answer)

    def _render(self, options: Mapping[str, Any], messages: Sequence[Message], tools: list[Json]) -> str:
        written = self._write(messages)

        def render_with(tools: list[Json] | None) -> str:
            return self._template.render(self._conventions.variables(written, tools, options))

        if tools or self._conventions.no_tools_as_list:
            return render_with(tools)
        try:
            return render_with(None)
        except Rejected:
            # Some templates take null for no tools only until there is a system prompt.
            with suppress(Rejected):
                return render_with([])
            raise

    def _write(self, messages: Sequence[Message]) -> list[Json]:
        """Those that were written in the last turn give the same objects, by which a loop knows its place."""
        memo = MEMO.get()
        if memo is None or not messages or not self._conventions.writes_each_alone:
            return self._conventions.write(messages)
        key = _Written, id(messages[0])
        written: _Written = memo.earlier.get(key, _NOTHING_WRITTEN)
        if len(written.messages) > len(messages) or not all(map(is_, written.messages, messages)):
            written = _NOTHING_WRITTEN
        new = self._conventions.write(messages[len(written.messages) :])
        written = _Written(messages, written.data + new, written.size + sum(map(_size_beside_text, new)))
        memo.keep(key, written, written.size)
        return written.data


def _size_beside_text(message: Json) -> int:
    """The message's own texts are not copied for it."""
    return _MESSAGE_SIZE + sum([size_of(value) for value in message.values() if not isinstance(value, str)])
