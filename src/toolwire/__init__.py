"""The tool-calling layer for open-weight language models. The names in `__all__` are the public interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from toolwire.errors import FormatError, InputError, ModelError, ToolwireError
from toolwire.format.registry import FormatLike as _FormatLike
from toolwire.format.registry import format_names, get_format
from toolwire.format.spec import Format
from toolwire.format.writer import write_turn as _write_turn
from toolwire.parsing.events import Arguments, CallEnd, CallStart, Content, Problem, Reasoning, ToolCall, Turn
from toolwire.parsing.parser import Parser, parse

if TYPE_CHECKING:
    from toolwire.grammar import build_grammar
    from toolwire.model import Model
    from toolwire.parsing.tokens import TokenParser

__version__ = "0.1.0"

__all__ = [
    "Arguments",
    "CallEnd",
    "CallStart",
    "Content",
    "Format",
    "FormatError",
    "InputError",
    "Model",
    "ModelError",
    "Parser",
    "Problem",
    "Reasoning",
    "TokenParser",
    "ToolCall",
    "ToolwireError",
    "Turn",
    "build_grammar",
    "format_names",
    "get_format",
    "parse",
    "write",
]

# Imported on first use, so that a program that only parses loads nothing else.
_LATE = {"Model": "toolwire.model", "TokenParser": "toolwire.parsing.tokens", "build_grammar": "toolwire.grammar"}


def write(turn: Turn, format: _FormatLike) -> str:
    """The text that a model of this format would have written, without its end-of-turn marker."""
    if not isinstance(turn, Turn):
        raise InputError(f"write takes a Turn, not a {type(turn).__name__}.")
    return _write_turn(get_format(format), turn.content, turn.reasoning, turn.tool_calls)


def __getattr__(name: str) -> Any:
    if name not in _LATE:
        raise AttributeError(f"module 'toolwire' has no attribute {name!r}")
    return getattr(import_module(_LATE[name]), name)
