"""Jinja's operations on strings, made to keep the trace of their operands.

Each gives the characters that Jinja itself would give. Those that templates use to put their own markers round input
keep the two apart. The rest are `derive`d, so their whole result counts as input.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from jinja2 import Environment, pass_environment
from jinja2.filters import make_attrgetter
from jinja2.utils import Namespace
from markupsafe import Markup, escape

from toolwire.model.template import traced
from toolwire.model.template.traced import Traced, derive

# These give back one of their operands, or keep the trace by themselves.
_KEEP_TRACE = frozenset({"attr", "max", "min", "random", "join", "format", "safe", "from_json", "fromjson"})
_FIRST_SLOT = 0xF0000  # The first of the private-use characters that stand for a format's values.
_MAX_SLOTS = 64
_SLOT = re.compile(f"([{chr(_FIRST_SLOT)}-{chr(_FIRST_SLOT + _MAX_SLOTS)}])")


class _TracedMarkup(Traced, Markup):  # type: ignore[misc]
    """What `safe` makes of input. Jinja escapes whatever is added to it, and real templates print the result."""

    __slots__ = ()

    def __str__(self) -> str:
        return Traced._of(str.__str__(self), self._runs)


def printed(value: object) -> str:
    """`str(value)`."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Namespace):
        return "<Namespace " + printed(object.__getattribute__(value, "_Namespace__attrs")) + ">"
    text: str = derive(str, value)
    return text


def add(left: Any, right: Any) -> Any:
    if (isinstance(left, Markup) or isinstance(right, Markup)) and isinstance(left, str) and isinstance(right, str):
        return _safe(traced.concat([_escaped(left), _escaped(right)]))
    return left + right


def run_filter(name: str, apply: Callable[..., Any], subject: Any, args: list[Any], options: Mapping[str, Any]) -> Any:
    if name in _KEEP_TRACE:
        return apply(subject, *args, **options)
    if name == "replace":
        subject = _receiving(printed(subject), [*args, *options.values()])
    if args or options:
        result = derive(lambda subject, args, options: apply(subject, *args, **options), subject, args, options)
    else:
        result = derive(apply, subject)
    return _safe(result) if name in ("e", "escape", "forceescape") else result


def run_method(name: str, subject: str, args: Sequence[Any], options: Mapping[str, Any]) -> Any:
    if name == "join" and not isinstance(subject, Markup):
        return traced.join(subject, *args)
    if name == "replace":
        subject = _receiving(subject, args)
    return derive(lambda subject, args, options: getattr(subject, name)(*args, **options), subject, args, options)


def format_braces(format: Callable[..., str], pattern: str, args: Sequence[Any], options: Mapping[str, Any]) -> str:
    """`format` is the sandbox's stand-in for `pattern.format`."""
    return _formatted(lambda args, options: format(*args, **options), pattern, args, options)


def format_percent(pattern: str, values: Any) -> str:
    plain = pattern if isinstance(pattern, Markup) else traced.exact(pattern)
    if isinstance(values, dict) and "%(" in pattern:
        return _formatted(lambda _, options: plain % options, pattern, (), values)
    return _formatted(lambda args, _: plain % tuple(args), pattern, values if type(values) is tuple else (values,), {})


def _formatted(format: Callable[..., str], pattern: str, args: Sequence[Any], options: Mapping[str, Any]) -> str:
    """The format is run again with one character for each value that is input, which shows where the values go."""
    whole: str = derive(lambda args, options, _: format(args, options), args, options, pattern)
    if not isinstance(whole, Traced) or traced.origin_of(pattern) or len(args) + len(options) > _MAX_SLOTS:
        return whole
    values: dict[str, str] = {}

    def slot_for(value: Any) -> Any:
        if not traced.origin_of(value):
            return value
        slot = chr(_FIRST_SLOT + len(values))
        values[slot] = printed(value)
        return slot

    try:
        outline = format([*map(slot_for, args)], {key: slot_for(value) for key, value in options.items()})
    except Exception:  # The format does more with a value than print it.
        return whole
    if sum(outline.count(slot) * len(traced.exact(text)) for slot, text in values.items()) > len(whole):
        return whole  # It cuts a value short, and splicing could build far more than was priced.
    spliced = traced.concat([values.get(piece, piece) for piece in _SLOT.split(outline)])
    return spliced if traced.exact(spliced) == whole else whole


def _receiving(subject: str, args: Iterable[Any]) -> str:
    """The template's own text, made able to keep the trace of input that is put into it."""
    if type(subject) is str and any(isinstance(value, Traced) for value in args):
        return traced.trace(subject, None)
    return subject


def _escaped(text: str) -> str:
    if isinstance(text, Markup):
        return text
    if not isinstance(text, Traced):
        return escape(text)
    plain = str.__str__(text)
    pieces = [traced.trace(escape(plain[start:end]), origin) for start, end, origin in traced.stretches(text)]
    return traced.concat(pieces)


def _safe(value: Any) -> Markup:
    text = printed(value)
    if isinstance(text, Traced):
        return _TracedMarkup._of(text, traced.runs_of(text))
    return Markup(text)


@pass_environment
def _join(environment: Environment, value: Iterable[Any], d: str = "", attribute: str | int | None = None) -> str:
    if attribute is not None:
        value = map(make_attrgetter(environment, attribute), value)
    return traced.join(printed(d), map(printed, value))


def _format(value: Any, *args: Any, **options: Any) -> str:
    if args and options:
        raise TypeError("format takes its values by position or by name, not both")
    return format_percent(value if isinstance(value, str) else printed(value), options or args)


def _from_json(text: str) -> Any:
    if not isinstance(text, Traced):
        return json.loads(text)
    return traced.map_text(json.loads(traced.exact(text)), traced.like(text))


FILTERS: dict[str, Callable[..., Any]] = {
    "join": _join,
    "format": _format,
    "safe": _safe,
    "from_json": _from_json,
    "fromjson": _from_json,
}
