"""From a request to a marked prompt, through one template."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from toolwire.errors import InputError
from toolwire.format.spec import Format
from toolwire.model.control import MARK, Marker, private_mark
from toolwire.model.conversation import Message, plain, read_conversation
from toolwire.model.habits import Data, Habits
from toolwire.model.history import History
from toolwire.model.sandbox import Rejected, Template
from toolwire.model.teaching import describe_tools
from toolwire.model.thinking import Thinking
from toolwire.parsing.tools import read_tools

_SURROGATE = re.compile("[\ud800-\udfff]")
_WORD = re.compile(r"[A-Za-z0-9]{4,24}|[^\W\d_a-zA-Z]{2,8}")
_END = private_mark()


@dataclass
class Request:
    messages: Iterable[Any]
    tools: Iterable[Any] | None = None
    thinking: bool | None = None
    effort: str | None = None
    options: Mapping[str, Any] | None = None
    notes: list[str] = field(default_factory=list)  # Filled in with whatever could not be honoured.


class Prompter:
    def __init__(self, template: Template) -> None:
        self.habits = Habits(template)

    @cached_property
    def thinking(self) -> Thinking:
        return Thinking(self.habits)

    def render(self, request: Request, format: Format | None, own: Marker | None, foreign: Marker | None) -> str:
        """`own` marks the text of the operator and the model, and `foreign` that of users and tools."""
        mark_own, mark_foreign = own or str, foreign or str
        options = self._options(request, mark_own)
        tools = plain(_chat_tools(request.tools), mark_foreign)
        given = list(request.messages) if isinstance(request.messages, Iterable) else request.messages
        given = request.messages if isinstance(request.messages, str | Mapping) else given

        def attempt(tools: list[Data], native: bool) -> str:
            notes: list[str] = []
            messages = read_conversation(given, self.habits.joiner, notes)
            for message in messages:
                _mark(message, mark_foreign if message.role in ("user", "tool") else mark_own, mark_foreign)
            prompt = self._render(messages, tools, native, format, dict(options), notes)
            request.notes += dict.fromkeys(note.replace(MARK, "") for note in notes)
            return prompt

        native = self.habits.shows_tools or format is None
        try:
            prompt = attempt(tools, native)
        except Rejected as rejection:
            # Templates that walk a schema by hand trip over a missing description, or a keyword that they do not know.
            if not (tools and native and format):
                raise
            try:
                prompt = attempt([_completed(tool) for tool in tools], native=True)
            except Rejected:
                try:
                    prompt = attempt(tools, native=False)
                except Rejected:
                    raise rejection from None
                request.notes.append("The chat template cannot print these tools, so the system prompt lists them.")
        try:
            prompt.encode()
        except UnicodeEncodeError:
            request.notes.append("Lone surrogates in the conversation were replaced by U+FFFD.")
            prompt = _SURROGATE.sub("\ufffd", prompt)
        return prompt

    def _options(self, request: Request, mark: Any) -> Data:
        if not isinstance(request.options, Mapping | None):
            raise InputError("The template's options must be an object.")
        given = plain(request.options or {}, mark)
        if taken := {"messages", "tools"} & given.keys():
            raise InputError(f"{min(taken)} cannot be given as an option of the template.")
        options = {"add_generation_prompt": not given.get("continue_final_message")}
        if request.thinking is not None or request.effort:
            options |= self.thinking.options(request.thinking, request.effort, request.notes)
        return options | given  # type: ignore[no-any-return]

    def _render(
        self,
        messages: list[Message],
        tools: list[Data],
        native: bool,
        format: Format | None,
        options: Data,
        notes: list[str],
    ) -> str:
        witnesses = [(message.role, word[0]) for message in messages if (word := _witness(message))]
        if continues := options.pop("continue_final_message", False):
            messages[-1].text += _END
        history = History(self.habits, format, notes)
        fitted = history.fit(messages, describe_tools(tools, format) if tools and format and not native else "")
        shown = tools if tools and native else plain(self.habits.no_tools)
        prompt = history.finish(self.habits.template.render(options | {"messages": fitted, "tools": shown}))
        if continues:
            if _END not in prompt:
                raise InputError("The chat template does not print the last message, so it cannot be continued.")
            prompt = prompt.rpartition(_END)[0].replace(_END, "")
        position = 0
        for role, word in witnesses:
            # Searching on from the previous message keeps this linear.
            if (found := prompt.find(word, position)) >= 0:
                position = found
            elif word not in prompt:
                notes.append(f"The chat template leaves out the text of a message with the role {role}.")
                break
        return prompt


def _witness(message: Message) -> re.Match[str] | None:
    """A word near the end of a message, where templates that strip reasoning from the content leave it alone."""
    return _WORD.search(message.text[-200:].replace(MARK, " ").rpartition(">")[2])


def _mark(message: Message, mark: Any, mark_foreign: Any) -> None:
    message.text, message.reasoning = mark(message.text), mark(message.reasoning)
    message.extra = plain(message.extra, mark) if message.extra else message.extra
    for call in message.calls:
        call.id, call.name = mark_foreign(call.id), mark_foreign(call.name)
        call.text = call.text and mark(call.text)
        if call.arguments and (marked := plain(call.arguments, mark)) != call.arguments:
            call.arguments = marked
            if call.text and not _spells(call.text, marked):  # It hides a token behind an escape such as \u003c.
                call.text = None


def _spells(text: str, value: object) -> bool:
    try:
        return bool(json.loads(text) == value)
    except ValueError:
        return False


def _chat_tools(tools: Any) -> list[Any]:
    """Tools in Chat Completions' shape stay as they are, down to the order of their keys."""
    if isinstance(tools, Iterable) and not isinstance(tools, str | Mapping):
        tools = list(tools)
    read = read_tools(tools)
    if not read:
        return []
    if isinstance(tools, list) and all(isinstance(tool, Mapping) and "function" in tool for tool in tools):
        return tools
    return [tool.to_openai() for tool in read.values()]


def _completed(tool: Data) -> Data:
    function = tool["function"]
    parameters = {"type": "object", "properties": {}} | (function.get("parameters") or {})
    if isinstance(properties := parameters["properties"], dict):
        parameters["properties"] = {
            key: schema | {"description": schema.get("description") or ""} if isinstance(schema, dict) else {}
            for key, schema in properties.items()
        }
    described = {"description": function.get("description") or "", "parameters": parameters}
    return {"type": "function", "function": function | described}
