"""From a format and tools to a grammar: the arguments, the three steps, and the cache."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from toolwire.errors import InputError
from toolwire.format.registry import get_format
from toolwire.format.spec import Format
from toolwire.format.state import PromptState, state_after
from toolwire.grammar.backends import BACKENDS, GrammarBackend
from toolwire.grammar.readback import check_tool_name, holds_surrogate, lost_keys
from toolwire.grammar.rewind import CallSite
from toolwire.grammar.rules.calls import CallRules
from toolwire.grammar.rules.json_values import JsonRules
from toolwire.grammar.rules.triggers import call_triggers
from toolwire.grammar.rules.turn import TurnOptions, TurnRules
from toolwire.grammar.schema.definitions import ShapePool
from toolwire.grammar.schema.simplify import DEEPEST_SCHEMA, simplify_arguments, simplify_value
from toolwire.grammar.tree import EMPTY, Node
from toolwire.messages.choice import NO_TOOL_TO_CALL, Mode, ToolChoice, ToolChoiceLike, read_tool_choice
from toolwire.messages.tools import Tool, Tools, read_tools

CACHED_GRAMMARS = 32
LARGEST_CACHED = 2**17  # In characters of schema. A grammar's size follows from that.

_ANSWER_SUBJECT = "response_schema"
_TOO_DEEP = f"A schema nests deeper than {DEEPEST_SCHEMA} levels. Write it flatter."
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=dict).encode


@dataclass(frozen=True)
class Grammar:
    text: str
    unenforced: tuple[str, ...]  # Each schema keyword that the grammar does not hold the model to, and where it is.


@dataclass(frozen=True, kw_only=True)
class _Recipe:
    """All that a grammar depends on, and so the cache's key. Schemas are JSON text, which cannot change later."""

    format: Format
    backend: GrammarBackend
    state: PromptState
    declared_names: tuple[str, ...]
    callable_tools: tuple[tuple[str, str], ...]  # Each name with its schema.
    must_call: bool
    parallel_calls: bool
    answer_schema: str | None
    token_ids: tuple[tuple[str, int], ...]
    site: CallSite | None = None  # Where the grammar starts, if that is not the start of the turn.

    @property
    def size(self) -> int:
        schemas = sum(len(schema) for _, schema in self.callable_tools) + len(self.answer_schema or "")
        return schemas + sum(map(len, self.declared_names))


def build_grammar(
    format: Format | str | os.PathLike[str],
    tools: Tools,
    *,
    syntax: Literal["lark", "xgrammar", "gbnf"] = "lark",
    tool_choice: ToolChoiceLike = "required",
    parallel_calls: bool = True,
    prompt: str = "",
    response_schema: Mapping[str, Any] | None = None,
    tokens: Mapping[str, int] | None = None,
) -> Grammar:
    """A grammar for the turn that follows `prompt`, in which every call is native to the format and fits its schema.

    `tool_choice` is "auto", "required", "none", a tool's name, or an API's `tool_choice` object. `parallel_calls` alone
    decides whether several calls may come. With a `response_schema`, a turn without calls is JSON that fits it.
    `tokens` gives the ids of the model's added tokens.
    """
    _check_types(syntax, prompt, response_schema, tokens)
    format = get_format(format)
    backend = BACKENDS[syntax]
    declared = read_tools(tools) or {}
    choice = read_tool_choice(tool_choice)
    allowed = choice.allowed(declared)
    if choice.mode is Mode.REQUIRED and not allowed and response_schema is None:
        raise InputError(NO_TOOL_TO_CALL)
    if choice.mode is Mode.NONE:
        allowed = []
    try:
        recipe = _Recipe(
            format=format,
            backend=backend,
            state=state_after(format, prompt),
            declared_names=tuple(name for name in declared if not holds_surrogate(name)),
            callable_tools=_with_schemas(allowed),
            must_call=choice.mode is Mode.REQUIRED and bool(allowed),
            parallel_calls=parallel_calls,
            answer_schema=None if response_schema is None else _json_text(response_schema, _ANSWER_SUBJECT),
            token_ids=_marker_token_ids(format, tokens) if tokens and backend.needs_token_ids else (),
        )
        return _find_or_build(recipe)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None


def build_call_grammar(
    format: Format,
    tools: Mapping[str, Tool],
    site: CallSite,
    *,
    syntax: Literal["lark", "xgrammar", "gbnf"],
    tool_choice: ToolChoice,
    tokens: Mapping[str, int],
) -> Grammar:
    """A grammar for the rest of a turn, from a place where a call must begin. Further calls may follow that one."""
    backend = BACKENDS[syntax]
    try:
        recipe = _Recipe(
            format=format,
            backend=backend,
            state=PromptState.AFTER_REASONING,
            declared_names=(),  # They matter only to free text.
            callable_tools=_with_schemas(tool_choice.allowed(tools)),
            must_call=True,
            parallel_calls=tool_choice.parallel,
            answer_schema=None,
            token_ids=_marker_token_ids(format, tokens) if backend.needs_token_ids else (),
            site=site,
        )
        return _find_or_build(recipe)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None


def _check_types(syntax: str, prompt: object, response_schema: object, tokens: object) -> None:
    if syntax not in BACKENDS:
        raise InputError(f'syntax must be "lark", "xgrammar" or "gbnf", not {syntax!r}.')
    if not isinstance(prompt, str):
        raise InputError(f"prompt must be text, not a {type(prompt).__name__}.")
    if not isinstance(response_schema, Mapping | None):
        raise InputError(f"response_schema must be a JSON Schema object, not a {type(response_schema).__name__}.")
    if not isinstance(tokens, Mapping | None):
        raise InputError(f"tokens must map each added token's text to its id, not be a {type(tokens).__name__}.")


def _subject(tool_name: str) -> str:
    return f"tool {tool_name!r}"


def _with_schemas(tools: Iterable[Tool]) -> tuple[tuple[str, str], ...]:
    return tuple((tool.name, _json_text(tool.parameters, _subject(tool.name))) for tool in tools)


def _json_text(schema: object, subject: str) -> str:
    try:
        text = _encode(schema)
        text.encode()  # Fails on half of a surrogate pair.
    except (TypeError, ValueError) as error:
        raise InputError(f"{subject}: the schema is not JSON: {error}.") from None
    return text


def _marker_token_ids(format: Format, tokens: Mapping[str, int]) -> tuple[tuple[str, int], ...]:
    """The tokens that markers may hold. Words, single characters and whitespace are ordinary text to a backend."""
    description = repr(format)
    return tuple(
        (text, id)
        for text, id in tokens.items()
        if len(text) > 2 and text in description and not text[0].isalnum() and not text[0].isspace()
    )


def _build(recipe: _Recipe) -> Grammar:
    return _GrammarBuilder(recipe).build()


_build_cached = lru_cache(CACHED_GRAMMARS)(_build)


def _find_or_build(recipe: _Recipe) -> Grammar:
    return _build_cached(recipe) if recipe.size <= LARGEST_CACHED else _build(recipe)


class _GrammarBuilder:
    def __init__(self, recipe: _Recipe) -> None:
        self._recipe = recipe
        self._pool = ShapePool()
        self._unenforced: list[str] = []

    def build(self) -> Grammar:
        recipe = self._recipe
        free_text = not recipe.must_call and recipe.answer_schema is None
        options = TurnOptions(calls=self._calls(), answer=self._answer(), free_text=free_text)
        callable_names = {name for name, _ in recipe.callable_tools}
        forbidden = tuple(name for name in recipe.declared_names if name not in callable_names)
        triggers = call_triggers(recipe.format, recipe.declared_names, forbidden)
        rules = TurnRules(recipe.format, recipe.state, triggers, options)
        root = rules.rest_of_turn() if recipe.site else rules.turn()
        return Grammar(recipe.backend.print(root, dict(recipe.token_ids)), tuple(self._unenforced))

    def _calls(self) -> Node:
        recipe = self._recipe
        format = recipe.format
        if not recipe.callable_tools:
            return EMPTY
        tools = {name: simplify_arguments(text, _subject(name), self._pool) for name, text in recipe.callable_tools}
        for name, schema in tools.items():
            check_tool_name(format, name)
            self._unenforced += schema.unenforced
            for key in lost_keys(format, schema):
                self._unenforced.append(
                    f"{_subject(name)}: the key {key!r}, which the format {format.name} cannot carry"
                )
        rules = CallRules(format, tools, self._pool, recipe.backend.compiles)
        return rules.calls(recipe.site, parallel=recipe.parallel_calls)

    def _answer(self) -> Node:
        recipe = self._recipe
        if recipe.answer_schema is None or recipe.must_call:
            return EMPTY
        schema = simplify_value(recipe.answer_schema, _ANSWER_SUBJECT, self._pool)
        self._unenforced += schema.unenforced
        return JsonRules(self._pool, recipe.backend.compiles).value(schema)
