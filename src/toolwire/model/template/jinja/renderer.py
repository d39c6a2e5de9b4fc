"""A Jinja chat template as a `Renderer`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from toolwire.json_text import Json
from toolwire.messages.message import Message
from toolwire.model.template.jinja.guessing import find_conventions
from toolwire.model.template.jinja.probing import find_capabilities
from toolwire.model.template.jinja.sandbox import Template
from toolwire.model.template.renderer import ProbeBudget, Rejected


class JinjaRenderer:
    def __init__(self, source: str, tokens: Mapping[str, str], budget: ProbeBudget) -> None:
        """`tokens` are variables of every render, such as `bos_token`."""
        self._template = Template(source, tokens)
        probed = find_conventions(self._template, budget)
        self._conventions = probed.conventions
        self.capabilities = find_capabilities(probed)
        self.source = source
        self.variables = self._template.variables

    def render(self, messages: Sequence[Message], tools: list[Json], options: Mapping[str, Any]) -> str:
        def render_with(tools: list[Json] | None) -> str:
            return self._template.render({**options, "messages": self._conventions.write(messages), "tools": tools})

        if tools or self._conventions.no_tools_as_list:
            return render_with(tools)
        try:
            return render_with(None)
        except Rejected:
            # Some templates take null for no tools only until there is a system prompt.
            with suppress(Rejected):
                return render_with([])
            raise
