"""The tool-calling layer for open-weight language models. The names in `__all__` are the public interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from toolwire.errors import FormatError, InputError, ModelError, ToolwireError

if TYPE_CHECKING:
    from toolwire.format.registry import format_names, get_format
    from toolwire.format.spec import Format
    from toolwire.format.writer import write
    from toolwire.grammar import build_grammar
    from toolwire.messages.parts import Content, Reasoning, ToolCall
    from toolwire.model.model import Model
    from toolwire.parsing.events import Arguments, CallEnd, CallStart, Problem, Turn
    from toolwire.parsing.parser import Parser, parse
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

# Each is imported on first use, so a program loads only the parts that it needs.
_HOMES = {
    "format.registry": ("format_names", "get_format"),
    "format.spec": ("Format",),
    "format.writer": ("write",),
    "grammar": ("build_grammar",),
    "messages.parts": ("Content", "Reasoning", "ToolCall"),
    "model.model": ("Model",),
    "parsing.events": ("Arguments", "CallEnd", "CallStart", "Problem", "Turn"),
    "parsing.parser": ("Parser", "parse"),
    "parsing.tokens": ("TokenParser",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(f"toolwire.{home}"), name))
    raise AttributeError(f"module 'toolwire' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
