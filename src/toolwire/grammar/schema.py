"""A JSON Schema, cut down to the plain subset that every backend and our own rules enforce alike."""

import json
from typing import Any
from urllib.parse import unquote

from toolwire.errors import InputError
from toolwire.grammar.keywords import KEYWORDS, Keywords, Part, given
from toolwire.grammar.shapes import DEFINITIONS, Document, Pool, Shape, constant, type_of

DEEPEST = 40  # llguidance reads JSON that is 128 deep, and a level can take three.
_STEPS_A_CHARACTER = 2  # Merging can multiply a schema. The work allowed grows only with its length.

_TYPE_OF_KEYWORD = {keyword: kind for kind, keywords in KEYWORDS.items() for keyword in keywords}
_NEVER_ENFORCED = {
    *("not", "if", "contains", "uniqueItems", "multipleOf", "minProperties", "maxProperties", "patternProperties"),
    *("propertyNames", "dependencies", "dependentRequired", "dependentSchemas", "unevaluatedProperties"),
    *("unevaluatedItems", "$dynamicRef", "$recursiveRef"),
}
_APPLICATORS = {"$ref", "allOf", "anyOf", "oneOf"}
_CONSTRAINTS = {"type", "enum", "const", *_TYPE_OF_KEYWORD, *_NEVER_ENFORCED}
_BEYOND_ONE_TYPE = {*_NEVER_ENFORCED, *_APPLICATORS, "enum", "const", "nullable"}
_KEYWORDS = _CONSTRAINTS | _BEYOND_ONE_TYPE
_SCALARS: dict[str, Shape] = {kind: {"type": kind} for kind in KEYWORDS.keys() - {"object", "array"}}
_OBJECT = {"type": "object"}


def simplify(text: str, subject: str, pool: Pool, *, arguments: bool) -> Document:
    """The schema in this JSON text. `subject` names it in messages. A tool's `arguments` are always an object."""
    schema = json.loads(text)
    simplifier = _Simplifier(schema, subject, pool, 1000 + _STEPS_A_CHARACTER * len(text), arguments)
    untyped = arguments and _sole_type(schema) != "object"
    root = simplifier.meet([Part(schema, "#"), *([Part(_OBJECT, "#")] if untyped else [])], 0)
    if root is None:
        raise InputError(f"{subject}: no {'object' if arguments else 'value'} fits the schema. Correct the schema.")
    document = Document(root, simplifier.definitions, simplifier.unenforced)
    document.check_recursion(subject)
    pool.definitions |= document.definitions
    for path, branches in simplifier.exclusive:
        if not document.are_disjoint(branches):
            simplifier.report(path, "oneOf")
    return document


class _Simplifier(Keywords):
    def __init__(self, root: Any, subject: str, pool: Pool, steps: int, arguments: bool) -> None:
        super().__init__(subject)
        self.root, self.pool, self.steps = root, pool, steps
        # `properties: {}` is how a tool without arguments is declared. Anywhere else it is a free object.
        self.closed = root if arguments and ("properties" in root or not root) else None
        self.definitions: dict[str, Shape] = {}
        self.references: dict[tuple[int, ...], Shape | None] = {}
        self.exclusive: list[tuple[str, list[Shape]]] = []

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise InputError(f"{self.subject}: the schema's allOf and anyOf multiply too far. Write it flatter.")

    def meet(
        self, sources: list[Part], depth: int, parts: tuple[Part, ...] = (), unions: tuple[Part, ...] = ()
    ) -> Shape | None:
        """The values that fit all of the sources and parts, and one branch of each union. None if there are none."""
        if depth > DEEPEST:
            raise InputError(f"{self.subject}: the schema nests deeper than {DEEPEST} levels. Write it flatter.")
        if len(sources) == 1 and not parts and not unions and (kind := _sole_type(sources[0].node)):
            self.spend(1)
            return self.typed(kind, sources, depth)
        plain, open_unions = {id(part.node): part for part in parts}, {id(union.node): union for union in unions}
        seen, shared = set(), False
        for source in (queue := list(sources)):
            node = source.node
            if node is False or (isinstance(node, dict) and node.get("not") in ({}, True)):  # zod's `undefined`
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
            name = next(self.pool.names)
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

    def listed(self, parts: list[Part]) -> list[list[Any]]:
        lists = [values.node for values in self.read(parts, "enum", list)]
        return lists + [[part.node["const"]] for part in parts if "const" in part.node]

    def constants(self, lists: list[list[Any]], kinds: list[str] | None, parts: list[Part]) -> Shape | None:
        self.spend(sum(map(len, lists)))
        values = {repr(value): value for value in lists[0]}
        for others in lists[1:]:
            values = {text: values[text] for text in map(repr, others) if text in values}
        allowed = KEYWORDS if kinds is None else kinds + ["integer"] * ("number" in kinds)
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
            for key, node in properties.node.items():
                declared.setdefault(key, []).append(Part(node, f"{properties.path}/{key}"))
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
        shapes = {key: shape for key, sources in declared.items() if (shape := self.member(sources, depth)) is not None}
        if not required.keys() <= shapes.keys():
            return None
        others = None if (closed and not rests) or len(shapes) < len(declared) else self.meet(rests, depth)
        return {
            "type": "object",
            "properties": shapes,
            "required": list(required),
            "additionalProperties": False if others is None else others,
        }

    def member(self, sources: list[Part], depth: int) -> Shape | None:
        """Most arguments are just a type, or a few names to choose from. Those need none of the merging."""
        if len(sources) == 1 and type(node := sources[0].node) is dict and depth <= DEEPEST:
            self.spend(1)
            stated, kind = _KEYWORDS.intersection(node), node.get("type", "string")
            if stated == {"type"} and type(kind) is str and kind in _SCALARS:
                return _SCALARS[kind]
            if stated - {"type"} == {"enum"} and kind == "string" and type(names := node["enum"]) is list:
                self.spend(len(names))
                if set(map(type, names)) == {str}:
                    return self.pool.share({"enum": [*dict.fromkeys(names)]})
        shape = self.meet(sources, depth)
        return None if shape is None else self.pool.share(shape)

    def array(self, parts: list[Part], depth: int) -> Shape | None:
        layouts = []
        for part in parts:
            first, rest = (
                ("items", "additionalItems") if type(part.node.get("items")) is list else ("prefixItems", "items")
            )
            leading = [items.below(at) for items in self.read([part], first, list) for at in range(len(items.node))]
            layouts.append((leading, self.read([part], rest, dict, bool)))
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
        return array | given(minItems=max(least, len(prefix)) or None, maxItems=most)


def _sole_type(node: Any) -> str | None:
    """The shortcut for most of any schema: one type, with only that type's keywords."""
    if type(node) is dict and _BEYOND_ONE_TYPE.isdisjoint(node) and type(kind := node.get("type")) is str:
        return kind if kind in KEYWORDS else None
    return None


def _any_of(shapes: list[Shape]) -> Shape | None:
    return {"anyOf": shapes} if len(shapes) > 1 else shapes[0] if shapes else None
