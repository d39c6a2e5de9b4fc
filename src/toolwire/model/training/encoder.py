"""One model's prompts, with one request's tools and options."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from toolwire.format.spec import Format
from toolwire.messages.message import Message
from toolwire.messages.tools import Tool
from toolwire.model.prompt.builder import PromptBuilder, RenderOptions
from toolwire.model.prompt.guard import Guard
from toolwire.model.prompt.prompt import Prompt
from toolwire.model.template.capabilities import Capabilities
from toolwire.model.template.sentinels import QUESTION, VALUES, probe_call, probe_round
from toolwire.model.tokenizer import Tokenizer


@dataclass(frozen=True, kw_only=True)
class ConversationEncoder:
    builder: PromptBuilder
    guard: Guard
    tokenizer: Tokenizer
    format: Format
    stop_markers: tuple[str, ...]
    tools: Sequence[Tool]
    options: RenderOptions

    @property
    def capabilities(self) -> Capabilities:
        return self.builder.capabilities

    def calls_one_at_a_time(self) -> bool:
        """Whether the template ends the turn between two calls, so that the model never writes both."""
        calling, *results = probe_round(probe_call(0), probe_call(1))
        prompt = self.builder.build([QUESTION, calling, *results], self.tools, self.options, self.guard)
        between = prompt.exact_text.rpartition(VALUES[0])[2].partition(VALUES[1])[0]
        return any(marker in between for marker in self.stop_markers)

    def prompt(self, messages: Sequence[Message], *, with_ids: bool = True) -> Prompt:
        return self.builder.build(messages, self.tools, self.options, self.guard, self.tokenizer if with_ids else None)

    def transcript(self, messages: Sequence[Message]) -> Prompt:
        """The messages with no opener for a further turn."""
        variables = {**(self.options.variables or {}), "add_generation_prompt": False}
        return self.builder.build(messages, self.tools, replace(self.options, variables=variables), self.guard)
