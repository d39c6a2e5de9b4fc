"""From a request to a marked prompt, through one template."""

import re
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

from toolwire.errors import InputError
from toolwire.format.spec import Format
from toolwire.model.data import Data, plain, read_object
from toolwire.model.prompt.control import MARK
from toolwire.model.prompt.conversation import Message, read_conversation
from toolwire.model.prompt.history import History
from toolwire.model.prompt.teaching import describe_tools
from toolwire.model.template.habits import Habits
from toolwire.model.template.sandbox import Bottomless, Rejected, Template
from toolwire.model.template.thinking import Thinking

_SURROGATE = re.compile("[\ud800-\udfff]")
_WORD = re.compile(r"[A-Za-z0-9]{4,24}|[^\W\d_a-zA-Z]{2,8}")
_MAX_NAMES = 8  # Each costs a search of the prompt.
_END = secrets.token_hex(12)


@dataclass
class Request:
    messages: Iterable[Any]
    tools: Any = None
    thinking: bool | None = None
    effort: str | None = None
    options: Mapping[str, Any] | None = None
    notes: list[str] = field(default_factory=list)  # Filled in with whatever could not be honoured.


@dataclass(frozen=True)
class Voice:
    """How a model is spoken to."""

    format: Format
    taught: bool
    own: Callable[[str], str]  # Marks control tokens in the text of the operator and the model,
    foreign: Callable[[str], str]  # and in that of users and tools.


@dataclass(frozen=True)
class _Offer:
    """One way to tell the model about its tools: through the template, or in the system prompt."""

    tools: list[Data] | None
    instructions: str = ""
    notes: tuple[str, ...] = ()


class Prompter:
    def __init__(self, template: Template) -> None:
        self.habits = Habits(template)

    @cached_property
    def thinking(self) -> Thinking:
        return Thinking(self.habits)

    def render(self, request: Request, voice: Voice) -> str:
        options = self._options(request, voice)
        tools = plain([tool.to_openai() for tool in (request.tools or {}).values()], voice.foreign)
        given = [
            {
                **m.extra,
                "role": m.role.value,
                "content": m.text(self.habits.joiner) if len(m.parts) > len(m.calls) else None,
                "reasoning": m.reasoning,
                "tool_call_id": m.call_id,
                "tool_calls": [{"id": c.id, "name": c.name, "arguments": c.arguments} for c in m.calls],
            }
            for m in request.messages
        ]
        rejections = []
        switch = self.thinking.off_word if request.thinking is False or request.effort == "none" else ""
        for offer in self._offers(tools, voice):
            notes = list(offer.notes)
            messages = read_conversation(given, self.habits.joiner, notes, self.habits.own_roles)
            for message in messages:
                _mark(message, voice)
            if switch:
                offer = replace(offer, instructions=f"{offer.instructions}\n{switch}".lstrip())
            try:
                prompt = self._render(messages, offer, voice.format, plain(options), notes)
            except (Rejected, Bottomless) as rejection:
                rejections.append(rejection)
                continue
            request.notes += dict.fromkeys(note.replace(MARK, "") for note in notes)
            return _encodable(prompt, request.notes)
        raise type(rejections[0])(str(rejections[0]).replace(MARK, ""))

    def _offers(self, tools: list[Data], voice: Voice) -> Iterator[_Offer]:
        """Templates that walk a schema by hand trip over a missing description, or a keyword that they do not know."""
        notes: tuple[str, ...] = ()
        if not tools:
            instructions = ""
        elif voice.taught or not self.habits.shows_tools:
            instructions = describe_tools(tools, voice.format)
        else:
            yield _Offer(tools)
            yield _Offer([_completed(tool) for tool in tools])
            instructions = describe_tools(tools, voice.format)
            notes = ("The chat template cannot print these tools, so the system prompt lists them.",)
        yield _Offer(plain(self.habits.no_tools), instructions, notes)
        yield _Offer([], instructions, notes)  # Some take null for no tools only until there is a system prompt.

    def _options(self, request: Request, voice: Voice) -> Data:
        if not isinstance(request.options, Mapping | None):
            raise InputError("The template's options must be an object.")
        if not isinstance(request.thinking, bool | None):
            raise InputError("thinking must be True, False or None.")
        given: Data = plain(request.options or {}, voice.own)
        if taken := {"messages", "tools"} & given.keys():
            raise InputError(f"{min(taken)} cannot be given as an option of the template.")
        options: Data = {"add_generation_prompt": not given.get("continue_final_message")}
        if request.thinking is not None or request.effort:
            options |= self.thinking.options(request.thinking, request.effort, request.notes)
        return options | given

    def _render(self, messages: list[Message], offer: _Offer, format: Format, options: Data, notes: list[str]) -> str:
        witnesses = [(message.role, match[0]) for message in messages if (match := _witness(message))]
        if continues := options.pop("continue_final_message", False):
            messages[-1].text += _END
        history = History(self.habits, format, notes)
        fitted = history.fit(messages, offer.instructions)
        prompt = history.finish(self.habits.template.render(options | {"messages": fitted, "tools": offer.tools}))
        if continues:
            if _END not in prompt:
                raise InputError("The chat template does not print the last message, so it cannot be continued.")
            prompt = prompt.rpartition(_END)[0].replace(_END, "")
        names = {str(message.extra.get("name", "")) for message in messages if message.role == "user"}
        if any(name not in prompt for name in islice(names, _MAX_NAMES)):
            notes.append("This chat template has no place for a user's name, so it is left out.")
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


def _encodable(prompt: str, notes: list[str]) -> str:
    try:
        prompt.encode()
    except UnicodeEncodeError:
        notes.append("Lone surrogates in the conversation were replaced by U+FFFD.")
        return _SURROGATE.sub("\ufffd", prompt)
    return prompt


def _mark(message: Message, voice: Voice) -> None:
    mark = voice.own if message.role in ("system", "developer", "assistant") else voice.foreign
    message.text, message.reasoning = mark(message.text), mark(message.reasoning)
    message.extra = plain(message.extra, mark) if message.extra else message.extra
    for call in message.calls:
        call.id, call.name = voice.foreign(call.id), voice.foreign(call.name)
        call.text = call.text and mark(call.text)
        if call.arguments and (marked := plain(call.arguments, mark)) != call.arguments:
            call.arguments = marked
            if call.text and read_object(call.text) != marked:  # It hides a token behind an escape such as \u003c.
                call.text = None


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
