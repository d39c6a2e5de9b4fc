"""From messages and tools to a `Prompt`, through one renderer."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

from toolwire.errors import InputError
from toolwire.format.spec import Format
from toolwire.json_text import Json
from toolwire.messages.data import copy_data
from toolwire.messages.message import Message, Note, Role
from toolwire.messages.tools import Tool
from toolwire.model.prompt import calls, splicing
from toolwire.model.prompt.cache import ConversationCache, Lookup, NotPlainData, conversation_keys, exact_key
from toolwire.model.prompt.guard import Guard
from toolwire.model.prompt.history import History, HistoryFitter
from toolwire.model.prompt.prompt import Prompt
from toolwire.model.prompt.schemas.tools import ToolFitter
from toolwire.model.prompt.teaching import describe_tools
from toolwire.model.template import traced
from toolwire.model.template.memo import MEMO, Memo, size_of
from toolwire.model.template.probing import all_capabilities
from toolwire.model.template.renderer import EndlessRecursion, NotesOnTools, ProbeBudget, Rejected, Renderer
from toolwire.model.template.traced import ZERO_WIDTH_SPACE, Field, Origin
from toolwire.model.tokenizer import Encoding, Tokenizer

_WORD = re.compile(r"[A-Za-z0-9]{4,24}|[^\W\d_a-zA-Z]{2,8}")
_MAX_SEARCHES = 8  # For text that seems to be left out. Each reads the whole prompt.
_TURN_SIZE = 4000  # Bytes, beside what grows with the conversation.
_TOOLS = Origin(Field.TOOLS)
_OPTIONS = Origin(Field.OPTIONS, trusted=True)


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


class _Offer:
    """One way to tell the model about its tools: through the renderer, or in the system prompt."""

    def __init__(self, tools: list[Json], instructions: str = "", notes: tuple[Note, ...] = ()) -> None:
        self.tools = tools
        self.instructions = instructions
        self.notes = notes
        self.size = size_of([tools, instructions, notes])


class _Turn(NamedTuple):
    """All that was made for one prompt, which the conversation's next one starts from."""

    offers: list[_Offer]  # Up to the one that the renderer took.
    history: History
    memo: Memo
    prompt: Prompt
    encoding: Encoding | None = None

    @property
    def size(self) -> int:
        parts = (*self.offers, self.history, self.memo, self.prompt, self.encoding)
        return _TURN_SIZE + sum([part.size for part in parts if part])


CONVERSATIONS: ConversationCache[_Turn] = ConversationCache(32 * 2**20)
"""For all the models of a process. The gateway sets its size."""


class PromptBuilder:
    def __init__(self, renderer: Renderer, format: Format, budget: ProbeBudget, *, taught: bool) -> None:
        """A `taught` model learns its format from us, whatever its template says about tools."""
        self._renderer = renderer
        self.capabilities = all_capabilities(renderer, budget)
        self._format = format
        support = calls.find_format_support(renderer, format, budget)
        self._history_fitter = HistoryFitter(self.capabilities, format, support)
        self._teaches = taught or not renderer.capabilities.tools
        self._tool_fitter = ToolFitter(renderer)
        self._identity = object()  # For the cache, which must not keep a model in memory.

    def schema_losses(self) -> list[str]:
        """The features of schemas, such as `$ref`, that are rewritten or put in words for this renderer."""
        return [] if self._teaches else self._tool_fitter.losses()

    def build(
        self,
        messages: Sequence[Message],
        tools: Sequence[Tool],
        options: RenderOptions,
        guard: Guard,
        tokenizer: Tokenizer | None = None,
    ) -> Prompt:
        """With a `tokenizer`, the prompt has its ids. It is the same whatever was built before it."""
        definitions = [tool.to_openai() for tool in tools]
        lookup = self._find(messages, definitions, options, guard)
        earlier = lookup.earlier if lookup else None
        turn = self._render(messages, definitions, options, guard, earlier, goes_on=bool(lookup and lookup.goes_on))
        prompt = turn.prompt
        if tokenizer:
            # To place images, an engine may turn ids back into text. A quoted token would then be a real one.
            text, quotes = (prompt.text, []) if prompt.images else (prompt.exact_text, prompt.quotes)
            encoding = tokenizer.encode_after(earlier and earlier.encoding, text, quotes)
            prompt.ids = encoding.ids
            turn = turn._replace(encoding=encoding)
        if lookup:
            CONVERSATIONS.keep(lookup, turn, turn.size)
        return prompt

    def _find(
        self, messages: Sequence[Message], definitions: Sequence[Any], options: RenderOptions, guard: Guard
    ) -> Lookup[_Turn] | None:
        """None if the turn cannot be kept."""
        if not CONVERSATIONS.capacity:
            return None
        try:
            data = exact_key([definitions, options.thinking, options.effort, options.variables])
            return CONVERSATIONS.find(conversation_keys((self._identity, guard, data), messages))
        except NotPlainData:
            return None

    def _render(
        self,
        messages: Sequence[Message],
        definitions: Sequence[Any],
        options: RenderOptions,
        guard: Guard,
        earlier: _Turn | None,
        *,
        goes_on: bool,
    ) -> _Turn:
        """With the first offer that the renderer takes. `goes_on` says that the messages start with the earlier's."""
        notes: list[Note] = []
        variables = self._variables(options, guard, notes)
        continues = bool(variables.pop("continue_final_message", False))
        variables.setdefault("add_generation_prompt", not continues)
        history = earlier.history if earlier and goes_on else None
        known = earlier.offers if earlier else []
        tried = []
        rejections = []
        for offer in chain(known, islice(self._offers(definitions, options, guard), len(known), None)):
            tried.append(offer)
            instructions = self._instructions(offer, options)
            history = self._history_fitter.fit(messages, instructions, guard, continues=continues, earlier=history)
            memo = Memo(earlier.memo.kept if earlier else {})
            try:
                rendered = self._run_renderer(history, offer, variables, memo)
            except (Rejected, EndlessRecursion) as rejection:
                rejections.append(rejection)
                continue
            notes += [*self._notes_on(offer, variables), *history.notes]
            placeholder = self.capabilities.images.placeholder if self.capabilities.images else ""
            prompt = Prompt(rendered, guard, notes, history.images, placeholder, earlier and earlier.prompt)
            prompt.notes = list(dict.fromkeys([*prompt.notes, *_left_out(messages, history, prompt)]))
            if prompt.images and prompt.text.count(placeholder) != len(prompt.images):
                raise Rejected("The chat template does not print each image once.")
            return _Turn(tried, history, memo, prompt)
        # The first is about the request as it came.
        raise type(rejections[0])(str(rejections[0]).replace(ZERO_WIDTH_SPACE, ""))

    def _offers(self, definitions: Sequence[Any], options: RenderOptions, guard: Guard) -> Iterator[_Offer]:
        """Templates that walk a schema by hand trip over a missing description, or a keyword that they do not know."""

        def as_input(definitions: Sequence[Any]) -> list[Json]:
            copied: list[Json] = guard.trace_data(definitions, _TOOLS)
            return copied

        if not definitions:
            yield _Offer([])
        elif self._teaches:
            yield _Offer([], describe_tools(as_input(definitions), self._format))
        else:
            shown = self._tool_fitter.fit(definitions, options.variables or {})
            yield _Offer(as_input(shown.definitions), notes=shown.notes)
            yield _Offer(as_input([_fully_described(tool) for tool in copy_data(shown.definitions)]), notes=shown.notes)
            note = "The chat template cannot print these tools, so the system prompt lists them."
            yield _Offer([], describe_tools(as_input(definitions), self._format), (note,))

    def _variables(self, options: RenderOptions, guard: Guard, notes: list[Note]) -> Json:
        variables = self.capabilities.thinking.options(options.thinking, options.effort, notes)
        if options.variables:
            variables |= guard.trace_data(options.variables, _OPTIONS)
        return variables

    def _instructions(self, offer: _Offer, options: RenderOptions) -> str:
        wants_off = options.thinking is False or (options.thinking is None and options.effort == "none")
        switch = self.capabilities.thinking.off_word if wants_off else ""
        return traced.join("\n", filter(None, (offer.instructions, switch)))

    def _notes_on(self, offer: _Offer, variables: Json) -> Sequence[Note]:
        if isinstance(self._renderer, NotesOnTools):
            return [*offer.notes, *self._renderer.notes_on_tools(offer.tools, variables)]
        return offer.notes

    def _run_renderer(self, history: History, offer: _Offer, variables: Json, memo: Memo) -> str:
        reset = MEMO.set(memo)
        try:
            rendered = self._renderer.render(history.messages, offer.tools, variables)
        finally:
            MEMO.reset(reset)
            memo.earlier = {}  # Or each turn would keep all those before it.
        rendered = splicing.with_remarks(rendered, history.remarks)
        return splicing.up_to_cursor(rendered, history.cursor) if history.cursor else rendered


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


def _left_out(messages: Sequence[Message], history: History, prompt: Prompt) -> Iterator[Note]:
    """What has no segment is also searched for, since a template that encodes several messages makes one of them."""
    missing = [origin for origin in history.origins - prompt.origins if origin.message is not None]

    def without(field: Field) -> list[Message]:
        return [messages[index] for index in sorted(origin.message or 0 for origin in missing if origin.field is field)]

    def is_missing(text: str) -> bool:
        return text not in prompt.exact_text

    names = (message.extra.get("name") for message in without(Field.EXTRA) if message.role is Role.USER)
    if any(is_missing(str(name)) for name in islice(filter(None, names), _MAX_SEARCHES)):
        yield "This chat template has no place for a user's name, so it is left out."
    words = ((message.role, word) for message in without(Field.CONTENT) if (word := _last_word(message.text())))
    for role, word in islice(words, _MAX_SEARCHES):
        if is_missing(word):
            yield f"The chat template leaves out the text of a message with the role {role}."
            break


def _last_word(text: str) -> str:
    """A word near the end, where templates that strip reasoning from the content leave it alone."""
    found = _WORD.search(text[-200:].rpartition(">")[2])
    return found[0] if found else ""
