"""What a renderer shows of one schema at one place in a tool.

The schema is cut down to an outline: its own keywords, with a mark for each value and a stub for each subschema. Most
schemas share a few outlines, so the answers are kept. A keyword is shown if its mark comes out. One that can hold no
mark, such as `type`, is shown if the render changes without it.
"""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from toolwire.json_text import Json, dumps
from toolwire.messages.data import copy_data
from toolwire.model.prompt.schemas.keywords import DEFINITIONS, MEANINGFUL, UNIONS, stated, types_of, without
from toolwire.model.prompt.schemas.references import section_of
from toolwire.model.template.renderer import EndlessRecursion, NotesOnTools, Rejected, Renderer
from toolwire.model.template.sentinels import ABOUT, KEYS, NAMES, QUESTION

_FIELD, _OTHER_FIELD = KEYS
_DEFINITION = "Zqdefined"
_STUB = "Zqstub"
_WORDS = {keyword: f"zq{number}z" for number, keyword in enumerate(MEANINGFUL)}
_NUMBERS = {keyword: 86700 + number for number, keyword in enumerate(MEANINGFUL)}
_TYPES = ("string", "integer", "number", "boolean", "null", "array", "object")
_QUOTED_WORD = re.compile(r"""["']([\w$]+)(?=["'])""")
_KEPT_STEPS = 4  # At each end of a place. Templates recur long before, and a probe's cost must not grow with depth.
_KEPT_ANSWERS = 4096
_SOUGHT_WORDS = 50  # The last ones, since it is the end that is cut off. Each search reads the whole render.


class Step(NamedTuple):
    """From a schema to one inside it."""

    keyword: str
    name: str = _FIELD  # Of a property.
    position: int | None = None  # In a list of schemas. 1 stands for any but the first.


Place = tuple[Step, ...]  # From a tool's parameters.


def inside(place: Place, step: Step) -> Place:
    return (*place[:_KEPT_STEPS], *(*place[_KEPT_STEPS:], step)[-_KEPT_STEPS:])


class SchemaProbe:
    """Its renders are made when a request first needs them, each within the limits of any render."""

    def __init__(self, renderer: Renderer) -> None:
        self._renderer = renderer
        # A template can treat a property specially only if it spells the name.
        self._known_names = {*MEANINGFUL, *_QUOTED_WORD.findall(renderer.source)}
        self._render_outline = lru_cache(_KEPT_ANSWERS)(self._render_json)
        self._lost_of_outline = lru_cache(_KEPT_ANSWERS)(self._find_lost)

    def step_to(self, name: str) -> Step:
        return Step("properties", name if name in self._known_names else _FIELD)

    def lost(self, schema: Json, place: Place) -> frozenset[str] | None:
        """Its keywords that are not shown, with `description` if one would not be. None if it is rejected."""
        return self._lost_of_outline(place, json.dumps(_outline(schema), sort_keys=True))

    def shows_field(self, place: Place, step: Step) -> bool:
        absent = self._render_stub(place, _object({_OTHER_FIELD: _stub()}))
        present = self._render_stub(place, _object({step.name: _stub()}))
        return present.count(step.name.lower()) > absent.count(step.name.lower())

    def shows_target(self, reference: str) -> bool:
        """Whether a `$ref` of this kind leads to something that the model can see."""
        if section := section_of(reference):
            return self.shows_definitions(section)

        def pointing_at(target: str) -> str:
            pointer = {"$ref": target, "description": _STUB}
            return self._render_stub((), _object({_FIELD: _stub(), _OTHER_FIELD: _stub("boolean"), "zq": pointer}))

        text = pointing_at("#" if reference == "#" else f"#/properties/{_FIELD}")
        return text not in ("", pointing_at(f"#/properties/{_OTHER_FIELD}"))

    def shows_definitions(self, section: str) -> bool:
        return _OTHER_FIELD in self._render_stub((Step(section),), _object({_OTHER_FIELD: _stub()}))

    def shows_tool_description(self) -> bool:
        return ABOUT.lower() in self._render_stub((), _object({}))

    def takes_keywords_for_fields(self, place: Place) -> bool:
        """Some templates, given an object with no `properties`, print its other keywords as if they were that."""
        bare = _stub("object") | {"title": _FIELD}
        return len(self._render_stub(place, bare)) > len(self._render_stub(place, bare | {"properties": {}})) > 0

    def cuts_short(self, schema: Json, place: Place, keyword: str, words: list[str]) -> bool:
        """Whether the keyword, whose outline is shown, loses these words at its real size."""
        bare = _outline({"type": schema.get("type")})
        text = self._render(place, bare | {keyword: schema[keyword]})
        if not text:
            return False
        return any(word.lower() not in text for word in words[-_SOUGHT_WORDS:]) or text == self._render_stub(
            place, bare
        )

    def drops_null(self, schema: Json, place: Place) -> bool:
        """Harmony takes the word anywhere inside a type as a sign that it has said so already."""
        rest = without(schema, "nullable")
        if schema.get("nullable") is not True or "null" not in dumps(rest):
            return False
        return self._render(place, schema) == self._render(place, rest)

    def shows_texts(self, schema: Json, place: Place, texts: list[str]) -> bool:
        """Whether the schema, just as it is, brings these out."""
        rendered = self._render(place, schema)
        return all(text.lower() in rendered for text in texts)

    def _find_lost(self, place: Place, outline_text: str) -> frozenset[str] | None:
        outline = json.loads(outline_text)
        text = self._render(place, outline)
        if not text:
            return None

        def is_shown(keyword: str) -> bool:
            if keyword == "type" and _is_nullable_as_python(outline[keyword], text):
                return False
            value = json.dumps(outline[keyword])
            if marks := [mark for mark in (_WORDS[keyword], str(_NUMBERS[keyword])) if mark in value]:
                return all(mark in text for mark in marks)
            return all(self._render(place, other) != text for other in _lesser(outline, keyword))

        return frozenset(keyword for keyword in stated(outline) if not is_shown(keyword))

    def _render_stub(self, place: Place, schema: Json) -> str:
        return self._render_outline(place, json.dumps(schema))

    def _render_json(self, place: Place, schema: str) -> str:
        return self._render(place, json.loads(schema))

    def _render(self, place: Place, schema: Json) -> str:
        return _render(self._renderer, _parameters(place, copy_data(schema)), {})


def prints_whole(renderer: Renderer, options: Mapping[str, Any]) -> bool:
    """Whether every keyword comes out at every level, even one that does not exist. It takes one render."""
    marks: list[str] = []

    def mark() -> str:
        marks.append(f"zq{len(marks)}z")
        return marks[-1]

    def marked(type: str | list[str], **keywords: Any) -> Json:
        return {"type": type, "description": mark(), "x-unknown": mark(), **keywords}

    def scalar() -> Json:
        texts = ("const", "default", "pattern", "format", "minimum", "maximum", "minLength", "maxLength")
        return marked("string", enum=[mark()], examples=[mark()], **{keyword: mark() for keyword in texts})

    def fields(**more: Json) -> Json:
        return {mark(): scalar(), "type": marked("string"), "description": marked("string"), **more}

    def nested() -> Json:
        return marked("object", properties=fields(), required=[mark()])

    union = {"description": mark(), **{keyword: [nested()] for keyword in (*UNIONS, "allOf")}}
    reference = {"description": mark(), "$ref": f"#/$defs/{_DEFINITION}"}
    properties = fields(a=nested(), b=marked("array", items=nested()), c=union, d=reference)
    properties["e"] = marked(["string", "null"])  # Some templates fail on it, though they print all else.
    definitions = {section: {_DEFINITION: nested()} for section in DEFINITIONS}
    text = _render(renderer, marked("object", properties=properties, required=[mark()], **definitions), options)
    return all(each in text for each in marks)


def falls_back(renderer: Renderer, parameters: Json, options: Mapping[str, Any]) -> bool:
    """Whether the renderer would give up the declarations that the model knows. Probes take that for a rejection."""
    return isinstance(renderer, NotesOnTools) and bool(renderer.notes_on_tools([_tool(parameters)], options))


def _tool(parameters: Json) -> Json:
    return {"type": "function", "function": {"name": NAMES[0], "description": ABOUT, "parameters": parameters}}


def _render(renderer: Renderer, parameters: Json, options: Mapping[str, Any]) -> str:
    """In lower case, since some templates change the case of what they print. Empty if it is rejected."""
    if falls_back(renderer, parameters, options):
        return ""
    try:
        return str.lower(renderer.render([QUESTION], [_tool(parameters)], {**options, "add_generation_prompt": True}))
    except (Rejected, EndlessRecursion):
        return ""


def _stub(type: str = "string") -> Json:
    return {"type": type, "description": _STUB}


def _object(properties: Json) -> Json:
    return _stub("object") | {"properties": properties, "required": []}


def _parameters(place: Place, schema: Json) -> Json:
    """The least parameters that hold the schema at this place."""
    definitions: Json = {"$defs": {_DEFINITION: _object({_FIELD: _stub()})}}
    for step in reversed(place):
        if step.keyword in DEFINITIONS:
            definitions[step.keyword] = definitions.get(step.keyword, {}) | {"Zqheld": schema}
            schema = _object({_FIELD: {"$ref": f"#/{step.keyword}/Zqheld", "description": _STUB}})
        elif step.keyword == "properties":
            schema = _object({step.name: schema})
        elif step.keyword in (*UNIONS, "allOf"):
            other = {"type": "boolean"}
            schema = {"description": _STUB, step.keyword: [other, schema] if step.position else [schema, other]}
        else:
            holder = _stub("object" if step.keyword == "additionalProperties" else "array")
            listed = [_stub(), schema] if step.position else [schema]
            schema = holder | {step.keyword: schema if step.position is None else listed}
    return {"properties": {}, "required": []} | schema | definitions


def _outline(schema: Json) -> Json:
    outline = {keyword: _outline_of(keyword, value) for keyword, value in stated(schema).items()}
    if "default" in schema:  # Even a null one can make a template fail.
        outline["default"] = _marked("default", schema["default"])
    if schema.get("properties") == {}:
        outline["properties"] = {}
    return outline | {"description": _WORDS["description"]}


def _outline_of(keyword: str, value: Any) -> Any:
    if keyword == "type":
        return value if value in _TYPES else [name for name in _TYPES if name in types_of({"type": value})]
    if keyword == "$ref":
        return f"#/$defs/{_DEFINITION}"
    if keyword == "properties":
        return {_WORDS[keyword]: _stub()}
    if keyword == "required":
        return [_WORDS["properties"]]
    if keyword in (*UNIONS, "allOf"):
        names = [branch.get("type") for branch in value if isinstance(branch, dict)]
        return [{"type": name} for name in _TYPES if name in names] or [{"type": "string"}, {"type": "boolean"}]
    if keyword in ("items", "prefixItems", "additionalProperties"):
        return [{"type": "string"}] if isinstance(value, list) else {"type": "string"}
    if isinstance(value, list) and keyword != "default":
        kinds = {repr(mark): mark for mark in (_mark_of_type(keyword, each) for each in value)}
        return [kinds[key] for key in sorted(kinds)]
    return _marked(keyword, value)


def _marked(keyword: str, value: Any) -> Any:
    """An empty value or a zero stays as it is, since templates take it for none."""
    return _mark_of_type(keyword, value) if value else value


def _mark_of_type(keyword: str, value: Any) -> Any:
    if isinstance(value, bool | None):
        return value
    if isinstance(value, str):
        return _WORDS[keyword]
    if isinstance(value, list):
        return [_WORDS[keyword]]
    return {_WORDS[keyword]: {}} if isinstance(value, dict) else _NUMBERS[keyword]


def _is_nullable_as_python(type: object, text: str) -> bool:
    """A template that prints `['string', 'null']` expected one name, and its model knows `nullable` better."""
    return isinstance(type, list) and len(type) == 2 and "null" in type and repr(type) in text


def _lesser(outline: Json, keyword: str) -> list[Json]:
    """Outlines that say less by this keyword. A renderer that shows it tells each from the outline."""
    value = outline[keyword]
    if keyword == "required":
        return [outline | {keyword: []}]
    lesser = [without(outline, keyword)]
    if keyword in ("type", *UNIONS) and isinstance(value, list) and len(value) > 1:
        lesser.append(outline | {keyword: value[:1]})
    return lesser
