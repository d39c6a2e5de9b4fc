"""Jinja's operations on strings, made to keep the trace of their operands.

Each gives the characters that Jinja itself would give. Those that real templates use to put their own markers round
input keep the trace exactly. The rest are `derive`d.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from jinja2 import Environment, pass_environment
from jinja2.filters import make_attrgetter
from jinja2.utils import Namespace
from markupsafe import Markup, escape

from toolwire.model.template import traced
from toolwire.model.template.jinja.budget import namespace_contents
from toolwire.model.template.traced import Traced, derive

# These give back one of their operands, or keep the trace by themselves.
_EXACT_FILTERS = frozenset(
    {
        "attr",
        "max",
        "min",
        "random",
        "trim",
        "string",
        "replace",
        "join",
        "safe",
        "from_json",
        "fromjson",
        "json_or_text",
    }
)
_EXACT_METHODS = frozenset(name for name in vars(Traced) if not name.startswith("_"))

traced.DICT_HOLDERS[Namespace] = namespace_contents


class _TracedMarkup(Traced, Markup):  # type: ignore[misc]
    """What `safe` makes of input. Jinja escapes whatever is added to it, and real templates print the result."""

    __slots__ = ()

    def __str__(self) -> str:
        return Traced._of(str.__str__(self), self._runs)


def printed(value: object) -> str:
    """`str(value)`."""
    if isinstance(value, str):
        return str(value)
    text: str = derive(str, value)
    return text


def add(left: Any, right: Any) -> Any:
    if (isinstance(left, Markup) or isinstance(right, Markup)) and isinstance(left, str) and isinstance(right, str):
        return _safe(traced.concat([_escaped(left), _escaped(right)]))
    return left + right


def run_filter(name: str, apply: Callable[..., Any], subject: Any, args: list[Any], options: Mapping[str, Any]) -> Any:
    if name in ("trim", "string", "replace") and not isinstance(subject, str):
        subject = printed(subject)  # They would print it themselves, and lose the trace.
    if name == "replace":
        args = [*map(printed, args[:2]), *args[2:]]
        options = {key: value if key == "count" else printed(value) for key, value in options.items()}
        subject = _receiving(str(subject), [*args, *options.values()])
    if name in _EXACT_FILTERS:
        return apply(subject, *args, **options)
    result = derive_call(apply, subject, args, options)
    return _safe(result) if name in ("e", "escape", "forceescape") else result


def run_method(name: str, subject: str, args: Sequence[Any], options: Mapping[str, Any]) -> Any:
    if name == "join" and not isinstance(subject, Markup):
        return traced.join(subject, *args)
    if name == "replace":
        subject = _receiving(subject, args)
    if isinstance(subject, Traced) and name in _EXACT_METHODS:
        return getattr(subject, name)(*args, **options)
    return derive_call(lambda text, /, *args, **options: getattr(text, name)(*args, **options), subject, args, options)


def derive_call(function: Callable[..., Any], subject: Any, args: Sequence[Any], options: Mapping[str, Any]) -> Any:
    if not args and not options:
        return derive(function, subject)
    return derive(lambda subject, args, options: function(subject, *args, **options), subject, args, options)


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


def _from_json(text: str) -> Any:
    if not isinstance(text, Traced):
        return json.loads(text)
    return traced.map_text(json.loads(traced.exact(text)), traced.like(text))


def _json_or_text(text: str) -> Any:
    """Jinja has no way to try `from_json`."""
    try:
        return _from_json(text)
    except (ValueError, RecursionError):
        return text


FILTERS: dict[str, Callable[..., Any]] = {
    "join": _join,
    "safe": _safe,
    "from_json": _from_json,
    "fromjson": _from_json,
    "json_or_text": _json_or_text,
}
