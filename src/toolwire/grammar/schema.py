"""A JSON Schema, cut down to the plain subset that every backend and our own rules enforce alike."""

import json
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple
from urllib.parse import unquote

from toolwire.errors import InputError
from toolwire.grammar.numbers import DECIMALS, LARGEST
from toolwire.grammar.patterns import FORMATS, LARGEST_COUNT, read_pattern
from toolwire.grammar.shapes import DEFINITIONS, Document, Shape, constant, type_of

DEEPEST = 40  # llguidance reads JSON that is 128 deep, and a level can take three.
_STEPS_A_CHARACTER = 2  # Merging can multiply a schema. The work allowed grows only with its length.

_KEYWORDS = {
    "object": ("properties", "required", "additionalProperties"),
    "array": ("items", "prefixItems", "additionalItems", "minItems", "maxItems"),
    "string": ("minLength", "maxLength", "pattern", "format"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    "integer": (),
    "boolean": (),
    "null": (),
}
_TYPE_OF_KEYWORD = {keyword: kind for kind, keywords in _KEYWORDS.items() for keyword in keywords}
_NEVER_ENFORCED = {
    *("not", "if", "contains", "uniqueItems", "multipleOf", "minProperties", "maxProperties", "patternProperties"),
    *("propertyNames", "dependencies", "dependentRequired", "dependentSchemas", "unevaluatedProperties"),
    *("unevaluatedItems", "$dynamicRef", "$recursiveRef"),
}
_APPLICATORS = {"$ref", "allOf", "anyOf", "oneOf"}
_CONSTRAINTS = {"type", "enum", "const", *_TYPE_OF_KEYWORD, *_NEVER_ENFORCED}
_MORE_THAN_TYPE = {*_CONSTRAINTS, *_APPLICATORS, "nullable"} - {"type"}
_SCALARS = {kind: {"type": kind} for kind in ("string", "number", "integer", "boolean", "null")}
_OBJECT = {"type": "object"}


class Part(NamedTuple):
    """A piece of the user's schema, and its JSON pointer."""

    node: Any
    path: str

    def below(self, *steps: str | int) -> "Part":
        node, path = self
        for step in steps:
            node, path = node[step], f"{path}/{step}"
        return Part(node, path)


def simplify(text: str, subject: str, *, arguments: bool) -> Document:
    """The schema in this JSON text. `subject` names it in messages. A tool's `arguments` are always an object."""
    schema = json.loads(text)
    simplifier = _Simplifier(schema, subject, 1000 + _STEPS_A_CHARACTER * len(text), arguments)
    root = simplifier.meet([Part(schema, "#"), *([Part(_OBJECT, "#")] if arguments else [])], 0)
    if root is None:
        raise InputError(f"{subject}: no {'object' if arguments else 'value'} fits the schema. Correct the schema.")
    document = Document(root, simplifier.definitions, simplifier.unenforced)
    document.check_recursion(subject)
    for path, branches in simplifier.exclusive:
        if not document.are_disjoint(branches):
            simplifier.report(path, "oneOf")
    return document


class _Simplifier:
    def __init__(self, root: Any, subject: str, steps: int, arguments: bool) -> None:
        self.root, self.subject, self.steps = root, subject, steps
        # `properties: {}` is how a tool without arguments is declared. Anywhere else it is a free object.
        self.closed = root if arguments and ("properties" in root or not root) else None
        self.definitions: dict[str, Shape] = {}
        self.references: dict[tuple[int, ...], Shape | None] = {}
        self.unenforced: dict[str, None] = {}
        self.exclusive: list[tuple[str, list[Shape]]] = []

    def report(self, path: str, keyword: str) -> None:
        self.unenforced[f"{self.subject}: {keyword} at {path}"] = None

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise InputError(f"{self.subject}: the schema's allOf and anyOf multiply too far. Write it flatter.")

    def read(self, parts: list[Part], keyword: str, *kinds: type) -> Iterator[Part]:
        """The keyword's value in each part that has it. A malformed one is reported."""
        for part in parts:
            if keyword in part.node:
                if type(part.node[keyword]) in kinds:
                    yield part.below(keyword)
                elif part.node[keyword] is not None:
                    self.report(part.path, keyword)

    def meet(
        self, sources: list[Part], depth: int, parts: tuple[Part, ...] = (), unions: tuple[Part, ...] = ()
    ) -> Shape | None:
        """The values that fit all of the sources and parts, and one branch of each union. None if there are none."""
        if depth > DEEPEST:
            raise InputError(f"{self.subject}: the schema nests deeper than {DEEPEST} levels. Write it flatter.")
        if len(sources) == 1 and not parts and not unions and (bare := _bare(sources[0].node)):
            self.spend(1)
            return bare
        plain, open_unions = {id(part.node): part for part in parts}, {id(union.node): union for union in unions}
        seen, shared = set(), False
        for source in (queue := list(sources)):
            node = source.node
            if node is False:
                return None
            if not isinstance(node, dict):
                if node is not True:
                    self.report(source.path, "a value that is no schema")
                continue
            if id(node) in seen:
                continue
            seen.add(id(node))
            if not _CONSTRAINTS.isdisjoint(node):
                plain[id(node)] = source
            if _APPLICATORS.isdisjoint(node):
                continue
            for reference in self.read([source], "$ref", str):
                queue += self.resolve(reference.node, source.path)
                shared = True
            for members in self.read([source], "allOf", list):
                queue += [members.below(index) for index in range(len(members.node))]
            for union in (*self.read([source], "anyOf", list), *self.read([source], "oneOf", list)):
                open_unions[id(union.node)] = union
        self.spend(len(queue) + len(parts) + len(unions))
        if not shared:
            return self.merge(list(plain.values()), list(open_unions.values()), depth)
        key = (*sorted(plain), *sorted(open_unions))
        if key not in self.references:
            name = f"d{len(self.references)}"
            self.references[key] = {"$ref": DEFINITIONS + name}
            if (shape := self.merge(list(plain.values()), list(open_unions.values()), depth)) is None:
                self.references[key] = None
            else:
                self.definitions[name] = shape
        return self.references[key]

    def resolve(self, reference: str, path: str) -> list[Part]:
        if reference != "#" and not reference.startswith("#/"):
            self.report(path, "$ref")
            return []
        node = self.root
        try:
            for step in unquote(reference).split("/")[1:]:
                node = node[int(step) if isinstance(node, list) else step.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            raise InputError(f"{self.subject}: $ref {reference!r} at {path} points at nothing. Define it.") from None
        return [Part(node, reference)]

    def merge(self, parts: list[Part], unions: list[Part], depth: int) -> Shape | None:
        if unions:
            union, *others = unions
            branches = [
                shape
                for index in range(len(union.node))
                if (shape := self.meet([union.below(index)], depth + 1, tuple(parts), tuple(others))) is not None
            ]
            if union.path.endswith("/oneOf"):
                self.exclusive.append((union.path.removesuffix("/oneOf"), branches))
            return _any_of(branches)
        for node, path in parts:
            for keyword in sorted(_NEVER_ENFORCED.intersection(node)):
                if node[keyword] is not False or keyword == "not":
                    self.report(path, keyword)
        kinds = self.types(parts)
        if any("enum" in part.node or "const" in part.node for part in parts) and (listed := self.listed(parts)):
            return self.constants(listed, kinds, parts)
        if kinds is None:
            implied = [_TYPE_OF_KEYWORD[key] for part in parts for key in part.node if key in _TYPE_OF_KEYWORD]
            if not implied:
                return {}
            kinds = list(dict.fromkeys(implied))
        return _any_of([shape for kind in kinds if (shape := self.typed(kind, parts, depth)) is not None])

    def types(self, parts: list[Part]) -> list[str] | None:
        kinds = None
        for part in parts:
            if (stated := part.node.get("type")) is None:
                continue
            names = stated if isinstance(stated, list) else [stated]
            if not _KEYWORDS.keys() >= set(map(str, names)):
                self.report(part.path, "type")
                continue
            names = names + ["integer"] * ("number" in names) + ["null"] * (part.node.get("nullable") is True)
            kinds = [*dict.fromkeys(names)] if kinds is None else [kind for kind in kinds if kind in names]
        return [kind for kind in kinds if kind != "integer"] if kinds and "number" in kinds else kinds

    def listed(self, parts: list[Part]) -> list[list[Any]]:
        lists = [values.node for values in self.read(parts, "enum", list)]
        return lists + [[part.node["const"]] for part in parts if "const" in part.node]

    def constants(self, lists: list[list[Any]], kinds: list[str] | None, parts: list[Part]) -> Shape | None:
        self.spend(sum(map(len, lists)))
        values = {repr(value): value for value in lists[0]}
        for others in lists[1:]:
            values = {text: values[text] for text in map(repr, others) if text in values}
        allowed = _KEYWORDS if kinds is None else kinds + ["integer"] * ("number" in kinds)
        kept = [value for value in values.values() if type_of(value) in allowed]
        for node, path in parts:
            for keyword in node:
                if keyword in _TYPE_OF_KEYWORD:
                    self.report(path, keyword)
        scalars = [value for value in kept if not isinstance(value, dict | list)]
        containers = [constant(value, DEEPEST) for value in kept if isinstance(value, dict | list)]
        return _any_of([{"enum": scalars}] * bool(scalars) + containers)

    def typed(self, kind: str, parts: list[Part], depth: int) -> Shape | None:
        match kind:
            case "object":
                return self.object(parts, depth + 1)
            case "array":
                return self.array(parts, depth + 1)
            case "string":
                return self.string(parts)
            case "integer" | "number":
                return self.number(kind, parts)
        return {"type": kind}

    def object(self, parts: list[Part], depth: int) -> Shape | None:
        declared: dict[str, list[Part]] = {}
        for properties in self.read(parts, "properties", dict):
            for key in properties.node:
                declared.setdefault(key, []).append(properties.below(key))
        required = {key: None for keys in self.read(parts, "required", list) for key in keys.node if type(key) is str}
        closed = bool(declared) or any(part.node is self.closed for part in parts)
        for key in required:
            declared.setdefault(key, [])
        rests: list[Part] = []
        for part in parts:
            if "patternProperties" in part.node:
                closed = False
                continue
            for rest in self.read([part], "additionalProperties", dict, bool):
                rests.append(rest)
                own = part.node.get("properties")
                for key, sources in declared.items():
                    if not isinstance(own, dict) or key not in own:
                        sources.append(rest)
        shapes = {key: shape for key, sources in declared.items() if (shape := self.meet(sources, depth)) is not None}
        if not required.keys() <= shapes.keys():
            return None
        others = None if (closed and not rests) or len(shapes) < len(declared) else self.meet(rests, depth)
        return {
            "type": "object",
            "properties": shapes,
            "required": list(required),
            "additionalProperties": False if others is None else others,
        }

    def array(self, parts: list[Part], depth: int) -> Shape | None:
        layouts = []
        for part in parts:
            first, rest = (
                ("items", "additionalItems") if type(part.node.get("items")) is list else ("prefixItems", "items")
            )
            leading = [items.below(at) for items in self.read([part], first, list) for at in range(len(items.node))]
            layouts.append((leading, list(self.read([part], rest, dict, bool))))
        least, most = self.count(parts, "minItems", "maxItems")
        count = max(len(leading) for leading, _ in layouts)
        shapes: list[Shape] = []
        for at in range(count + 1):
            sources = [source for leading, rest in layouts for source in leading[at : at + 1] or rest]
            if at == most or (shape := self.meet(sources, depth)) is None:
                most = at
                break
            shapes.append(shape)
        if most is not None and least > most:
            return None
        array: Shape = {"type": "array", "items": shapes[count] if len(shapes) > count else False}
        if prefix := shapes[:count]:
            array["prefixItems"] = prefix
        return array | _present(minItems=max(least, len(prefix)) or None, maxItems=most)

    def string(self, parts: list[Part]) -> Shape | None:
        if all(part.node.keys().isdisjoint(_KEYWORDS["string"]) for part in parts):
            return {"type": "string"}
        pattern = None
        for keyword in ("pattern", "format"):
            for value, path in self.read(parts, keyword, str):
                stated = value if keyword == "pattern" else FORMATS.get(value)
                if stated is not None and pattern in (None, stated) and read_pattern(stated) is not None:
                    pattern = stated
                else:
                    self.report(path.removesuffix("/" + keyword), keyword)
        if pattern is not None:
            self.report_all(parts, "minLength", "maxLength")
            return {"type": "string", "pattern": pattern}
        least, most = self.count(parts, "minLength", "maxLength")
        if most is not None and least > most:
            return None
        return {"type": "string"} | _present(minLength=least or None, maxLength=most)

    def number(self, kind: str, parts: list[Part]) -> Shape | None:
        if all(part.node.keys().isdisjoint(_KEYWORDS["number"]) for part in parts):
            return {"type": kind}
        scale = 10**DECIMALS if kind == "number" else 1
        # An upper bound is a lower bound on the negated value.
        low, high = self.floor(parts, "minimum", scale), self.floor(parts, "maximum", -scale)
        if low is not None and high is not None and low > -high and kind == "integer":
            return None
        if max(low or 0, high or 0) > LARGEST * scale or (low is not None and high is not None and low > -high):
            self.report_all(parts, *_KEYWORDS["number"])
            return {"type": kind}
        return {"type": kind} | _present(minimum=_unscaled(low, scale), maximum=_unscaled(high, -scale))

    def floor(self, parts: list[Part], keyword: str, scale: int) -> int | None:
        """The least whole number that the value times `scale` may be."""
        exclusive, floors = "exclusive" + keyword.title(), []
        for part in parts:
            for bound, path in (
                *self.read([part], keyword, int, float),
                *self.read([part], exclusive, int, float, bool),
            ):
                if type(bound) is not bool:
                    scaled = (bound if type(bound) is int else Fraction(str(bound))) * scale
                    strict = path.endswith(exclusive) or part.node.get(exclusive) is True
                    floors.append(math.floor(scaled) + 1 if strict else math.ceil(scaled))
        return max(*floors, -LARGEST * abs(scale)) if floors else None

    def count(self, parts: list[Part], lower: str, upper: str) -> tuple[int, int | None]:
        found: dict[str, list[int]] = {lower: [], upper: []}
        for keyword, counts in found.items():
            for value, path in self.read(parts, keyword, int, float):
                if 0 <= value <= LARGEST_COUNT:
                    counts.append(int(value))
                else:
                    self.report(path.removesuffix("/" + keyword), keyword)
        return max(found[lower], default=0), min(found[upper], default=None)

    def report_all(self, parts: list[Part], *keywords: str) -> None:
        for node, path in parts:
            for keyword in keywords:
                if keyword in node:
                    self.report(path, keyword)


def _bare(node: Any) -> Shape | None:
    """The shortcut for most of any schema: a scalar's type and nothing more."""
    if type(node) is dict and _MORE_THAN_TYPE.isdisjoint(node) and type(kind := node.get("type")) is str:
        return _SCALARS.get(kind)
    return None


def _any_of(shapes: list[Shape]) -> Shape | None:
    return {"anyOf": shapes} if len(shapes) > 1 else shapes[0] if shapes else None


def _present(**keywords: float | None) -> Shape:
    return {keyword: value for keyword, value in keywords.items() if value is not None}


def _unscaled(bound: int | None, scale: int) -> float | None:
    if bound is None:
        return None
    return bound / scale if bound % scale else bound // scale
