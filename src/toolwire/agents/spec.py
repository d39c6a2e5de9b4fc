"""What an agent is, and how its settings are filled in for an endpoint.

Every string in an agent's settings, a key too, is a template for `str.format` with the blanks of `_facts`. One that is
only a blank takes the fact's own type. A setting with a blank whose fact is unknown is left out.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from string import Formatter
from typing import Any

from toolwire.agents.endpoint import KEY_VARIABLE, Endpoint
from toolwire.agents.quoting import json_text, toml_pairs

_DUMMY_KEY = "none"  # Most clients refuse to start without a key.
_MAX_OUTPUT = 32_000  # Tokens.


@dataclass(frozen=True)
class AsJson:
    """A table as one string."""

    table: Mapping[str, Any]


@dataclass(frozen=True)
class AsFlags:
    """A table as the arguments `FLAG dotted.key=value`, with each value in TOML."""

    flag: str
    table: Mapping[str, Any]


@dataclass(frozen=True)
class OrElse:
    """`otherwise` stands in where `first` would be left out."""

    first: object
    otherwise: object


@dataclass(frozen=True)
class BelowContext:
    """`value`, but only for a model whose context is shorter than `tokens`."""

    tokens: int
    value: object


@dataclass(frozen=True)
class ConfigFile:
    path: str
    write: Callable[[Mapping[str, Any]], str]
    table: Mapping[str, Any]
    key_variable: str = KEY_VARIABLE  # Where an agent that has only this file finds the key.


@dataclass(frozen=True)
class Agent:
    name: str
    title: str
    environment: Mapping[str, object]
    program: str | None = None  # A library has none.
    package: str | None = None  # By which `npx` and its like run the program.
    arguments: tuple[object, ...] = ()  # They go straight after the program.
    file: ConfigFile | None = None  # The same settings, for a user who wants to keep them.


def environment_for(agent: Agent, endpoint: Endpoint) -> dict[str, str]:
    variables = _fill(agent.environment, _facts(endpoint)) or {}
    return {name: str(value) for name, value in variables.items()}


def arguments_for(agent: Agent, endpoint: Endpoint) -> list[str]:
    facts = _facts(endpoint)
    words = []
    for argument in agent.arguments:
        if isinstance(argument, AsFlags):
            for key, value in toml_pairs(_fill(argument.table, facts)):
                words += [argument.flag, f"{key}={value}"]
        else:
            words.append(_fill(argument, facts))
    return words


def file_text(file: ConfigFile, endpoint: Endpoint) -> str:
    return file.write(_fill(file.table, _facts(endpoint)))


def _facts(endpoint: Endpoint) -> dict[str, object]:
    context = endpoint.context_length
    # Agents keep this much free for a reply. Their own defaults would take up all of a small context.
    output = min(max(context // 4, 1), _MAX_OUTPUT) if context else None
    return {
        "url": endpoint.url,
        "model": endpoint.model,
        "context": context,
        "output": output,
        "input": context - output if context and output else None,
        "key": endpoint.key,
        "key_or_dummy": endpoint.key or _DUMMY_KEY,
        "key_variable": KEY_VARIABLE if endpoint.key else None,
        "dummy_if_no_key": None if endpoint.key else _DUMMY_KEY,
        "folder": str(Path(__file__).parent),
    }


def _fill(value: object, facts: Mapping[str, object]) -> Any:
    """None for a setting that is left out."""
    match value:
        case str():
            return _fill_text(value, facts)
        case AsJson(table):
            return json_text(_fill(table, facts))
        case OrElse(first, otherwise):
            filled = _fill(first, facts)
            return _fill(otherwise, facts) if filled is None else filled
        case BelowContext(tokens, inner):
            context = facts["context"]
            return _fill(inner, facts) if isinstance(context, int) and context < tokens else None
        case list():
            return [filled for item in value if (filled := _fill(item, facts)) is not None] or None
        case Mapping():
            pairs = ((_fill(key, facts), _fill(item, facts)) for key, item in value.items())
            return {key: item for key, item in pairs if item is not None} or None
    return value


def _fill_text(template: str, facts: Mapping[str, object]) -> object:
    blanks = [name for _, name, _, _ in Formatter().parse(template) if name]
    if any(facts[name] is None for name in blanks):
        return None
    if blanks and template == f"{{{blanks[0]}}}":
        return facts[blanks[0]]
    return template.format_map(facts)
