"""A checkpoint's `response_template` as a Format. Whatever a Format cannot say is refused by its field's name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from toolwire.format.markers import Marker
from toolwire.format.response_template.patterns import read_pattern, refusal
from toolwire.format.spec import Format, check_format
from toolwire.format.syntax import Body, EnvelopeBody, LiteralBody, Pair, Syntax, TaggedBody

_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")
_VALUE = "\0"  # Stands for the value while a tag's pattern is read.


@dataclass(frozen=True)
class _Node:
    """An object in the template, with the path that names it in a refusal."""

    data: Mapping[str, Any]
    path: str

    def child(self, key: str) -> "_Node":
        path = f"{self.path}.{key}".lstrip(".")
        value = self.data.get(key) or {}
        if not isinstance(value, Mapping):
            raise refusal(path, "is not an object")
        return _Node(value, path)

    def pattern(self, key: str, holes: Mapping[str, str]) -> Marker:
        if not isinstance(self.data.get(key), str):
            raise refusal(f"{self.path}.{key}", "is not a string")
        return read_pattern(self.data[key], holes, f"{self.path}.{key}")

    def marker(self, side: str, holes: Mapping[str, str]) -> Marker:
        literals = self.data.get(side, [])
        if f"{side}_pattern" in self.data:
            literals = [spelling.strip() for spelling in self.pattern(f"{side}_pattern", holes)]
        elif isinstance(literals, str):
            literals = [literals]
        if not isinstance(literals, list) or not all(isinstance(literal, str) for literal in literals):
            raise refusal(f"{self.path}.{side}", "is neither a string nor a list of strings")
        return tuple(dict.fromkeys(literal for literal in literals if literal.strip()))

    def pair(self, holes: Mapping[str, str] | None = None) -> Pair:
        return Pair(self.marker("open", holes or {}), self.marker("close", holes or {}))

    def text_pair(self) -> Pair:
        if self.data.get("content", "text") != "text" or self.data.get("transform"):
            raise refusal(self.path, "is not plain text")
        return self.pair()


def import_response_template(spec: Mapping[str, Any]) -> Format:
    """The format that `spec` describes. Whether the chat template agrees with it is the caller's to check."""
    if not isinstance(spec, Mapping):
        raise refusal("it", "is not an object")
    if spec.get("version", 1) != 1:
        raise refusal("version", "is not 1")
    fields = _Node(spec, "").child("fields")
    for key in fields.data:
        if key not in ("content", "tool_calls", *_REASONING_FIELDS):
            raise refusal(f"fields[{key!r}]", "is not content, reasoning or tool_calls")
    if not fields.data.get("tool_calls"):
        raise refusal("fields.tool_calls", "is missing")

    reasoning = next((fields.child(key).text_pair() for key in _REASONING_FIELDS if key in fields.data), Pair())
    content, end = fields.child("content").text_pair(), Marker()
    if not content.open:
        content, end = Pair(), content.close
    calls = _calls(fields.child("tool_calls"), end)
    format = Format("response_template", (calls,), reasoning=reasoning, content=content, end=end)
    check_format(format)
    return format


def _calls(field: _Node, end: Marker) -> Syntax:
    sources = _sources(field)
    markers = field.pair({group: f"{{{part}}}" for part, group in sources.items() if part != "arguments"})
    # The turn's end is not the call's, even where one pattern holds both.
    closers = [min((closer.removesuffix(marker) for marker in ("", *end)), key=len) for closer in markers.close]
    markers = replace(markers, close=tuple(filter(None, closers)))

    parser = field.data.get("content", "text")
    if parser == "python-call-list":
        body: Body = LiteralBody("python", python_constants=True)
        return Syntax(body, Pair(("{name}",)), markers, separator=(", ",), array=True)
    if parser not in ("json", "xml-inline"):
        raise refusal(f"{field.path}.content", f"is {parser!r}, not json, xml-inline or python-call-list")
    if parser == "json" and field.data.get("transform_each"):
        return Syntax(_envelope(field, sources, ""), section=markers, separator=(", ",), array=True)

    if sources["arguments"] == "content":
        if not markers.open or not all("{name}" in spelling for spelling in markers.open):
            raise refusal(f"{field.path}.open_pattern", "does not capture the tool's name")
        options = field.child("content_args")
        body = _literal(options) if parser == "json" else _tagged(options)
    elif parser == "json":
        body = _envelope(field, sources, "content.")
    else:
        raise refusal(f"{field.path}.transform", "does not take the tags as the arguments")
    return _with_section(body, markers)


def _sources(field: _Node) -> dict[str, str]:
    """The placeholder from which the transform takes the name, the arguments and, if it has one, the id."""
    transform = field.data.get("transform") or "{content}"
    outer = transform if isinstance(transform, Mapping) else {}
    function = outer.get("function", transform)
    if function == "{content}":
        function = {"name": "{content.name}", "arguments": "{content.arguments}"}
    parts = {"id": outer.get("id"), **function} if isinstance(function, Mapping) else {}
    sources = {
        part: placeholder[1]
        for part in ("name", "arguments", "id")
        if isinstance(parts.get(part), str) and (placeholder := re.fullmatch(r"\{([\w.]+)\}", parts[part]))
    }
    if not sources.keys() >= {"name", "arguments"}:
        raise refusal(f"{field.path}.transform", "does not give a function's name and arguments")
    return sources


def _envelope(field: _Node, sources: Mapping[str, str], prefix: str) -> EnvelopeBody:
    if _literal(field.child("content_args")) != LiteralBody():
        raise refusal(f"{field.path}.content_args", "asks for a JSON dialect round the tool's name")
    keys = {part: source.removeprefix(prefix) for part, source in sources.items() if source.startswith(prefix)}
    if not keys.keys() >= {"name", "arguments"} or any("." in key for key in keys.values()):
        raise refusal(f"{field.path}.transform", "does not take the name and the arguments from one object")
    return EnvelopeBody((keys["name"],), (keys["arguments"],), (keys["id"],) if "id" in keys else ())


def _literal(options: _Node) -> LiteralBody:
    match options.data.get("string_delims") or [], bool(options.data.get("unquoted_keys")):
        case [], False:
            return LiteralBody()
        case [[str(quote), closer]], True if quote == closer:
            return LiteralBody("braces", quote=quote)
    raise refusal(options.path, "is neither plain JSON nor unquoted keys with one string delimiter")


def _tagged(options: _Node) -> TaggedBody:
    if options.data.get("merge_duplicates"):
        raise refusal(f"{options.path}.merge_duplicates", "makes a list of repeated tags")
    typing = options.child("value_parser_by")
    holes = {str(typing.data.get("group")): "{type}", "key": "{key}", "value": _VALUE}
    tags = [tag.split(_VALUE) for tag in options.pattern("tag_pattern", holes)]
    if not all(len(tag) == 2 and "{key}" in tag[0] and tag[1] for tag in tags):
        raise refusal(f"{options.path}.tag_pattern", "is not a key, a value and a closer, in that order")
    body = TaggedBody(Pair(*(tuple(dict.fromkeys(side)) for side in zip(*tags, strict=True))))
    if not typing.data:
        return body

    parsers = typing.child("parsers")
    strings = [word for word in parsers.data if parsers.child(word).data.get("name", "text") == "text"]
    others = [word for word in parsers.data if word not in strings]
    if len(strings) != 1:
        raise refusal(parsers.path, "does not have exactly one type for strings")
    return replace(body, string_type=strings[0], other_type=others[0] if len(others) == 1 else "")


def _with_section(body: Body, markers: Pair) -> Syntax:
    """What may stand before a call's opener and after its closer is the section round all the calls."""
    match markers:
        case Pair((first, opener), (last, closer)) if first.endswith(opener) and last.startswith(closer):
            section = Pair((first.removesuffix(opener),), (last.removeprefix(closer),))
            return Syntax(body, Pair((opener,), (closer,)), section)
    return Syntax(body, markers)
