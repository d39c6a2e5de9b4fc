"""From messages and tools to a `Prompt`, through one renderer."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from toolwire.errors import InputError
from toolwire.format.spec import Format
from toolwire.json_text import Json
from toolwire.messages.data import copy_data
from toolwire.messages.message import Message, Note, Role
from toolwire.messages.tools import Tool
from toolwire.model.prompt import calls, splicing
from toolwire.model.prompt.conversation import arrange
from toolwire.model.prompt.guard import Guard
from toolwire.model.prompt.prompt import Prompt, Segment, segments_of
from toolwire.model.prompt.roles import with_fitting_roles
from toolwire.model.prompt.teaching import describe_tools
from toolwire.model.template import traced
from toolwire.model.template.renderer import EndlessRecursion, ProbeBudget, Rejected, Renderer
from toolwire.model.template.traced import ZERO_WIDTH_SPACE, Field, Origin

_SURROGATE = re.compile("[\ud800-\udfff]")
_WORD = re.compile(r"[A-Za-z0-9]{4,24}|[^\W\d_a-zA-Z]{2,8}")
_MAX_SEARCHES = 8  # For text that seems to be left out. Each reads the whole prompt.


@dataclass(frozen=True)
class RenderOptions:
    thinking: bool | None = None
    effort: str | None = None
    variables: Mapping[str, Any] | None = None  # For the template. They win over what `thinking` and `effort` set.

    def __post_init__(self) -> None:
        if not isinstance(self.variables, Mapping | None):
            raise InputError("The template's options must be an object.")
        if not isinstance(self.thinking, bool | None):
            raise InputError("thinking must be True, False or None.")
        if taken := {"messages", "tools"}.intersection(self.variables or ()):
            raise InputError(f"{min(taken)} cannot be given as an option of the template.")


@dataclass(frozen=True)
class _Offer:
    """One way to tell the model about its tools: through the renderer, or in the system prompt."""

    tools: list[Json]
    instructions: str = ""
    notes: tuple[Note, ...] = ()


class PromptBuilder:
    def __init__(self, renderer: Renderer, format: Format, budget: ProbeBudget, *, taught: bool) -> None:
        """A `taught` model learns its format from us, whatever its template says about tools."""
        self._renderer = renderer
        self._capabilities = renderer.capabilities
        self._format = format
        self._support = calls.find_format_support(renderer, format, budget)
        self._teaches = taught or not renderer.capabilities.tools

    def build(self, messages: Sequence[Message], tools: Sequence[Tool], options: RenderOptions, guard: Guard) -> Prompt:
        rejections = []
        for offer in self._offers(tools, guard):
            notes: list[Note] = []
            try:
                rendered = self._render(messages, offer, options, guard, notes)
            except (Rejected, EndlessRecursion) as rejection:
                rejections.append(rejection)
                continue
            segments = _encodable_segments(rendered, notes)
            notes += _left_out(messages, segments)
            return Prompt(segments, guard, list(dict.fromkeys(notes)))
        # The first is about the request as it came.
        raise type(rejections[0])(str(rejections[0]).replace(ZERO_WIDTH_SPACE, ""))

    def _offers(self, tools: Sequence[Tool], guard: Guard) -> Iterator[_Offer]:
        """Templates that walk a schema by hand trip over a missing description, or a keyword that they do not know."""

        def as_input(definitions: list[Any]) -> list[Json]:
            copied: list[Json] = guard.trace_data(definitions, Origin(Field.TOOLS))
            return copied

        definitions = [tool.to_openai() for tool in tools]
        if not definitions:
            yield _Offer([])
        elif self._teaches:
            yield _Offer([], describe_tools(as_input(definitions), self._format))
        else:
            yield _Offer(as_input(definitions))
            yield _Offer(as_input([_fully_described(tool) for tool in copy_data(definitions)]))
            note = "The chat template cannot print these tools, so the system prompt lists them."
            yield _Offer([], describe_tools(as_input(definitions), self._format), (note,))

    def _render(
        self, given: Sequence[Message], offer: _Offer, options: RenderOptions, guard: Guard, notes: list[Note]
    ) -> str:
        variables = self._capabilities.thinking.options(options.thinking, options.effort, notes)
        if options.variables:
            variables |= guard.trace_data(options.variables, Origin(Field.OPTIONS, trusted=True))
        continues = variables.pop("continue_final_message", False)
        variables.setdefault("add_generation_prompt", not continues)
        notes += offer.notes

        messages = arrange(given, self._capabilities, guard, notes)
        if continues:
            messages[-1] = splicing.with_cursor(messages[-1])
        fitted = self._fit(messages, self._instructions(offer, options), notes)
        fitted, remarks = splicing.without_remarks(fitted, self._capabilities, self._format)
        rendered = splicing.with_remarks(self._renderer.render(fitted, offer.tools, variables), remarks)
        return splicing.up_to_cursor(rendered, messages[-1]) if continues else rendered

    def _instructions(self, offer: _Offer, options: RenderOptions) -> str:
        wants_off = options.thinking is False or options.effort == "none"
        switch = self._capabilities.thinking.off_word if wants_off else ""
        return traced.join("\n", filter(None, (offer.instructions, switch)))

    def _fit(self, messages: list[Message], instructions: str, notes: list[Note]) -> list[Message]:
        capabilities = self._capabilities
        if capabilities.calls and not capabilities.parallel_calls:
            messages = calls.one_call_a_turn(messages)
        restart = self._support.ids_restart_each_turn
        messages = calls.with_ids(messages, capabilities, self._format, restart_each_turn=restart)
        messages = calls.with_written_turns(messages, capabilities, self._format, self._support, notes)
        return with_fitting_roles(messages, capabilities, instructions)


def _fully_described(tool: Json) -> Json:
    function = tool["function"]
    parameters = {"type": "object", "properties": {}} | (function.get("parameters") or {})
    if isinstance(properties := parameters["properties"], dict):
        parameters["properties"] = {
            key: schema | {"description": schema.get("description") or ""} if isinstance(schema, dict) else {}
            for key, schema in properties.items()
        }
    described = {"description": function.get("description") or "", "parameters": parameters}
    return {"type": "function", "function": function | described}


def _encodable_segments(rendered: str, notes: list[Note]) -> list[Segment]:
    segments = segments_of(rendered)
    try:
        rendered.encode()
    except UnicodeEncodeError:
        notes.append("Lone surrogates in the conversation were replaced by U+FFFD.")
        return [Segment(_SURROGATE.sub("\ufffd", text), origin) for text, origin in segments]
    return segments


def _left_out(messages: Sequence[Message], segments: Sequence[Segment]) -> Iterator[Note]:
    """What has no segment is also searched for, since a template that encodes several messages makes one of them."""
    shown = {(origin.field, origin.message) for origin in {origin for _, origin in segments} if origin}

    without_text = [message for index, message in enumerate(messages) if (Field.CONTENT, index) not in shown]
    without_extra = [each for index, each in enumerate(messages) if each.extra and (Field.EXTRA, index) not in shown]
    if not without_text and not without_extra:
        return

    def is_missing(text: str) -> bool:
        return not any(text in segment.text for segment in segments)

    names = (message.extra.get("name") for message in without_extra if message.role is Role.USER)
    if any(is_missing(str(name)) for name in islice(filter(None, names), _MAX_SEARCHES)):
        yield "This chat template has no place for a user's name, so it is left out."
    words = ((message.role, word) for message in without_text if (word := _last_word(message.text())))
    for role, word in islice(words, _MAX_SEARCHES):
        if is_missing(word):
            yield f"The chat template leaves out the text of a message with the role {role}."
            break


def _last_word(text: str) -> str:
    """A word near the end, where templates that strip reasoning from the content leave it alone."""
    found = _WORD.search(text[-200:].rpartition(">")[2])
    return found[0] if found else ""
