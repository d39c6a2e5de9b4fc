"""A Format as a `response_template`, for transformers' own parser. Only the syntax that is written is exported."""

import re
from typing import Any

from toolwire.errors import FormatError
from toolwire.format.markers import Marker, holes, is_written, leading_layout, literals, trailing_layout
from toolwire.format.response_template.patterns import any_of, write_pattern
from toolwire.format.spec import Format
from toolwire.format.syntax import EnvelopeBody, LiteralBody, Syntax, TaggedBody

_EXACT_TEXT = {"name": "text", "args": {"strip": False}}


def export_response_template(format: Format, start_anchor: str) -> dict[str, Any]:
    """`start_anchor` is the text with which the chat template opens the assistant's turn."""
    if not start_anchor:
        raise _refusal(format, "it needs the text that opens the assistant's turn")
    fields = {"tool_calls": _calls(format), "content": _content(format)}
    if _pattern(format.reasoning.open):
        fields["reasoning_content"] = {
            "open_pattern": r"\s*" + _pattern(_unambiguous(format.reasoning.open, format.reasoning.open)),
            "close_pattern": _pattern(format.reasoning.close + format.end) + r"\s*",
            "repeats": True,
            "join": "",
        }
    return {"defaults": {"role": "assistant"}, "start_anchor": start_anchor, "fields": fields}


def _refusal(format: Format, reason: str) -> FormatError:
    return FormatError(f"The format {format.name!r} cannot be exported as a response_template: {reason}.")


def _pattern(marker: Marker, *capture: str) -> str:
    # A recipient counts only if it is a declared tool, which a pattern cannot know.
    return any_of(write_pattern(spelling, capture=capture) for spelling in marker if "recipient" not in holes(spelling))


def _with_layout(spelling: str) -> str:
    before = r"\s*" if leading_layout(spelling) else ""
    after = r"\s*" if trailing_layout(spelling) else ""
    return before + write_pattern(spelling) + after


def _unambiguous(marker: Marker, others: Marker) -> Marker:
    """While it streams, transformers takes a whole match over the beginning of a longer one, so that must not arise."""
    return tuple(
        spelling
        for spelling in marker
        if spelling.strip() and not any(other != spelling and spelling in other for other in others)
    )


def _content(format: Format) -> dict[str, Any]:
    """Content takes all that is left over, so every marker that is no field's own must close it to be dropped."""
    section, content, message = format.calls[0].section, format.content, format.message
    markup = format.end + content.open + content.close + message.open + message.close + format.preamble
    longer = markup + format.calls[0].call.open[:1] + section.open[:1]
    closers = [_with_layout(spelling) for spelling in _unambiguous(markup, longer)]
    if not format.calls[0].array and (wrapper := _pattern(section.open + section.close)):
        closers.append(rf"\s*{wrapper}\s*")
    field: dict[str, Any] = {"content_args": {"strip": False}, "repeats": True, "join": ""}
    if any(closers):
        field["close_pattern"] = any_of(closers)
    return field


def _calls(format: Format) -> dict[str, Any]:
    syntax = format.calls[0]
    markers = syntax.section if syntax.array else syntax.call
    if not literals(markers.open[:1]):
        raise _refusal(format, "no marker opens each call")
    openers = _unambiguous(markers.open, markers.open)
    openers = openers[:1] + tuple(spelling for spelling in openers[1:] if not spelling.startswith(format.end))
    if format.name_in_id:
        openers = tuple(spelling.replace("{id}", format.call_id) for spelling in openers)
    closer = _pattern(markers.close)
    if not is_written(markers.close):
        following = _pattern(openers + syntax.section.close + format.message.close + format.end)
        closer = any_of((closer, f"(?={following})"))
    if not syntax.array and (separator := _pattern(syntax.separator)):
        closer += rf"(?:\s*{separator})?"
    return {
        "open_pattern": r"\s*" + _pattern(openers, "name"),
        "close_pattern": closer + r"\s*",
        "transform_each" if syntax.array else "repeats": True,
        **_body(format, syntax),
    }


def _body(format: Format, syntax: Syntax) -> dict[str, Any]:
    match syntax.body, syntax.array:
        case EnvelopeBody(name=(name, *_), arguments=(arguments, *_)), _:
            if not re.fullmatch(r"\w+", name + arguments):
                raise _refusal(format, "a transform cannot name the keys of its envelope")
            prefix = "" if syntax.array else "content."
            return _reading("json", {}, prefix + name, prefix + arguments)
        case EnvelopeBody(), _:
            raise _refusal(format, "the tool's name is a key")
        case LiteralBody(dialect="python"), True:
            return _reading("python-call-list", {}, arguments="arguments")
        case LiteralBody(dialect="python"), False:
            raise _refusal(format, "its Python calls are not in a list")
        case LiteralBody(dialect="json"), False:
            return _reading("json", {})
        case LiteralBody(dialect="braces", quote=quote), False:
            return _reading("json", {"unquoted_keys": True, "string_delims": [[quote, quote]]})
        case TaggedBody() as body, False:
            if body.item or body.verbatim.open:
                raise _refusal(format, "its values hold tags of their own")
            return _reading("xml-inline", _tags(body))
    raise _refusal(format, "its list of calls is neither JSON nor Python")


def _reading(parser: str, options: dict[str, Any], name: str = "name", arguments: str = "content") -> dict[str, Any]:
    function = {"name": f"{{{name}}}", "arguments": f"{{{arguments}}}"}
    return {"content": parser, "content_args": options, "transform": {"type": "function", "function": function}}


def _tags(body: TaggedBody) -> dict[str, Any]:
    value = "(?P<value>.*?)".join(f"(?:{re.escape(layout)})?" if layout else "" for layout in body.value_layout)
    options: dict[str, Any] = {
        "tag_pattern": _pattern(body.argument.open, "key", "type") + value + _pattern(body.argument.close),
        "value_parser": _EXACT_TEXT,
    }
    if "type" in holes(body.argument.open[0]):
        options["value_parser"] = {"name": "json", "args": {"allow_non_json": True}}
        options["value_parser_by"] = {"group": "type", "parsers": {body.string_type: _EXACT_TEXT}}
    return options
