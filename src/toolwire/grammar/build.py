"""From a format and tools to a grammar."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from toolwire.errors import InputError
from toolwire.format.registry import get_format
from toolwire.format.spec import Format
from toolwire.format.syntax import TaggedBody
from toolwire.format.writer import write_turn
from toolwire.grammar import gbnf, lark, structural_tag
from toolwire.grammar.calls import Calls, triggers
from toolwire.grammar.markers import is_plain
from toolwire.grammar.schema import DEEPEST, simplify
from toolwire.grammar.shapes import Document, Pool
from toolwire.grammar.turn import Start, Turn, start_after
from toolwire.grammar.values import JsonValues
from toolwire.messages.choice import Mode, ToolChoiceLike, read_tool_choice
from toolwire.messages.parts import ToolCall
from toolwire.messages.tools import Tools, read_tools
from toolwire.parsing.parser import parse

CACHED_GRAMMARS = 32
LARGEST_CACHED = 2**17  # In characters of schema. A grammar's size follows from that.

_COMPILES = {"lark": lark.compiles, "xgrammar": structural_tag.compiles, "gbnf": gbnf.compiles}
_SURROGATE = re.compile("[\ud800-\udfff]").search
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=dict).encode


@dataclass(frozen=True)
class Grammar:
    text: str
    unenforced: tuple[str, ...]  # Each schema keyword that the grammar does not hold the model to, and where it is.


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

    `tool_choice` is "auto", "required", "none", a tool's name, or an API's `tool_choice` object. With a
    `response_schema`, a turn without calls is JSON that fits it. `tokens` gives the ids of the model's added tokens.
    """
    if syntax not in _COMPILES:
        raise InputError(f'syntax must be "lark", "xgrammar" or "gbnf", not {syntax!r}.')
    if not isinstance(prompt, str):
        raise InputError(f"prompt must be text, not a {type(prompt).__name__}.")
    if not isinstance(response_schema, Mapping | None):
        raise InputError(f"response_schema must be a JSON Schema object, not a {type(response_schema).__name__}.")
    if not isinstance(tokens, Mapping | None):
        raise InputError(f"tokens must map each added token's text to its id, not be a {type(tokens).__name__}.")
    format = get_format(format)
    choice = read_tool_choice(tool_choice)
    mode = choice.mode
    allowed = choice.allowed(read_tools(tools) or {})
    if not allowed and mode is Mode.REQUIRED and response_schema is None:
        raise InputError("tool_choice demands a call, but there are no tools. Give at least one.")
    try:
        schemas = tuple((tool.name, _text(tool.parameters, f"tool {tool.name!r}")) for tool in allowed)
        answer = None if response_schema is None else _text(response_schema, "response_schema")
        size = sum(len(name) + len(schema) for name, schema in schemas) + len(answer or "")
        markers = _marker_tokens(format, tokens) if tokens and syntax == "lark" else ()
        build = _cached if size <= LARGEST_CACHED else _build
        start = start_after(format, prompt)
        return build(format, syntax, mode if allowed else Mode.NONE, schemas, answer, parallel_calls, start, markers)
    except RecursionError:
        raise InputError(f"A schema nests deeper than {DEEPEST} levels. Write it flatter.") from None


def _text(schema: object, subject: str) -> str:
    try:
        text = _encode(schema)
        text.encode()
    except (TypeError, ValueError) as error:
        raise InputError(f"{subject}: the schema is not JSON: {error}.") from None
    return text


def _marker_tokens(format: Format, tokens: Mapping[str, int]) -> tuple[tuple[str, int], ...]:
    """The tokens that markers may hold. Words, single characters and whitespace are ordinary text to a backend."""
    description = repr(format)
    return tuple(
        (text, id)
        for text, id in tokens.items()
        if len(text) > 2 and text in description and not text[0].isalnum() and not text[0].isspace()
    )


def _check_name(format: Format, name: str) -> None:
    """A grammar must not force a call that the parser would read as another's, or not at all."""
    if is_plain(name):
        return
    text = write_turn(format, "", "", [ToolCall("", name, "{}")])
    if _SURROGATE(name) or [call.name for call in parse(text, format, [{"name": name}]).tool_calls] != [name]:
        raise InputError(f"The tool name {name!r} cannot be written in the format {format.name}. Rename the tool.")


def _lost_keys(format: Format, name: str, tool: Document) -> Iterator[str]:
    """A tag has no escapes, so the parser cannot read every key back from one."""
    if not isinstance(body := format.calls[0].body, TaggedBody):
        return
    shapes = tool.shapes() if body.item else tool.options(tool.root)
    for key in dict.fromkeys(key for shape in shapes for key in shape.get("properties", ()) if not is_plain(key)):
        calls = parse(write_turn(format, "", "", [ToolCall("", "f", _encode({key: "a"}))]), format).tool_calls
        if [json.loads(call.arguments) for call in calls] != [{key: "a"}]:
            yield f"tool {name!r}: the key {key!r}, which the format {format.name} cannot carry"


def _build(
    format: Format,
    syntax: str,
    mode: Mode,
    schemas: tuple[tuple[str, str], ...],
    answer_schema: str | None,
    parallel: bool,
    start: Start,
    tokens: tuple[tuple[str, int], ...],
) -> Grammar:
    compiles = _COMPILES[syntax]
    unenforced: list[str] = []
    pool = Pool()
    calls = answer = None
    if mode is not Mode.NONE:
        tools = {name: simplify(schema, f"tool {name!r}", pool, arguments=True) for name, schema in schemas}
        for name, tool in tools.items():
            _check_name(format, name)
            unenforced += (*tool.unenforced, *_lost_keys(format, name, tool))
        calls = Calls(format, tools, pool, parallel, compiles).node()
    if answer_schema is not None and mode is not Mode.REQUIRED:
        document = simplify(answer_schema, "response_schema", pool, arguments=False)
        unenforced += document.unenforced
        answer = JsonValues(pool, compiles).value(document)
    free = mode is not Mode.REQUIRED and answer is None
    root = Turn(format, start, triggers(format, [name for name, _ in schemas]), free=free).node(calls, answer)
    if syntax == "lark":
        text = lark.print_lark(root, dict(tokens))
    else:
        text = gbnf.print_gbnf(root) if syntax == "gbnf" else structural_tag.print_structural_tag(root)
    return Grammar(text, tuple(unenforced))


_cached = lru_cache(CACHED_GRAMMARS)(_build)
