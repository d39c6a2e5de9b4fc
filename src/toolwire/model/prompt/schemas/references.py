"""`$ref`s replaced by what they point at. Those that recur, or that would multiply the schema, stay as names."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from toolwire.json_schema import is_local, resolve
from toolwire.json_text import Json, dumps
from toolwire.model.prompt.schemas.keywords import DEFINITIONS, map_subschemas, without, without_anywhere
from toolwire.model.prompt.schemas.spellings import merged

_ROOT_NAME = "Parameters"  # For "#".
_FREE_SIZE = 8000  # Characters that inlining may copy,
_SIZE_FACTOR = 2  # and this many more for each of the schema's own.
_DEEPEST = 24  # Levels of schemas, with each `$ref` as one.
_NOT_IN_A_NAME = re.compile(r"[^\w.-]")


class Inlined(NamedTuple):
    schema: Json
    named: dict[str, Any]  # What the `$ref`s that are left point at. The schema's `$defs` hold it too.
    copied: set[str]  # The names of those which also stand somewhere in full.


def references_in(root: Json) -> dict[str, Any]:
    """Each `$ref` that the schema reaches, with the schema that it points at, or None."""
    found: dict[str, Any] = {}
    waiting: list[Any] = [root]
    seen = set()
    for schema in waiting:
        if not isinstance(schema, dict) or id(schema) in seen:
            continue
        seen.add(id(schema))
        map_subschemas(schema, waiting.append)
        if isinstance(reference := schema.get("$ref"), str) and reference not in found:
            found[reference] = _pointed_at(reference, root)
            waiting.append(found[reference])
    return found


def section_of(reference: str) -> str | None:
    """`$defs` or `definitions`, if it points at one of their entries."""
    steps = reference.split("/")
    return steps[1] if len(steps) == 3 and steps[0] == "#" and steps[1] in DEFINITIONS else None


def inline(root: Json) -> Inlined:
    """All the way if that stays small, or else one level, or else not at all."""
    targets = _targets_by_reference(root)
    for levels in (_DEEPEST, 1):
        with suppress(_TooLarge):
            return _Inliner(root, targets, levels).inline()
    return _Inliner(root, targets, 0).inline()


def _pointed_at(reference: str, root: Json) -> Any:
    with suppress(LookupError):
        if is_local(reference) and isinstance(target := resolve(reference, root), dict | bool):
            return target
    return None


@dataclass(frozen=True, eq=False)
class _Target:
    """There is one for each schema that is pointed at, in however many ways its pointer is spelled."""

    name: str
    schema: Any
    is_root: bool


def _targets_by_reference(root: Json) -> dict[str, _Target | None]:
    by_identity: dict[int, _Target] = {}
    taken: set[str] = set()

    def target_for(reference: str, schema: Any) -> _Target:
        if id(schema) not in by_identity:
            name = _ROOT_NAME if schema is root else _NOT_IN_A_NAME.sub("_", reference.rpartition("/")[2])
            while not name or name in taken:
                name += f"_{len(taken)}"
            taken.add(name)
            # A title only repeats a name, and some renderers print each one.
            copy = without_anywhere(without(root, *DEFINITIONS) if schema is root else schema, "title")
            by_identity[id(schema)] = _Target(name, copy, is_root=schema is root)
        return by_identity[id(schema)]

    found = references_in(root).items()
    return {reference: None if schema is None else target_for(reference, schema) for reference, schema in found}


class _TooLarge(Exception):
    pass


class _Inliner:
    def __init__(self, root: Json, targets: dict[str, _Target | None], levels: int) -> None:
        self._root = root
        self._targets = targets
        self._levels = levels
        self._size_left = _FREE_SIZE + _SIZE_FACTOR * len(dumps(root))
        self._at_root = {target for target in targets.values() if target and target.is_root}
        self._copied: set[_Target] = set()
        self._named: list[_Target] = []
        self._names: set[str] = set()

    def inline(self) -> Inlined:
        schema = self._expand(self._followed_root(), (), 0)
        named = {}
        for target in self._named:  # It grows meanwhile.
            named[target.name] = self._with_names(target.schema)
        if None in self._targets.values():  # What we cannot follow, such as an anchor, may still lead to a definition.
            schema |= {section: self._root[section] for section in DEFINITIONS if section in self._root}
        if named:
            kept = schema.get("$defs")
            schema["$defs"] = (kept if isinstance(kept, dict) else {}) | named
        return Inlined(schema, named, {target.name for target in self._copied | self._at_root})

    def _target_of(self, schema: Json) -> _Target | None:
        reference = schema.get("$ref")
        return self._targets.get(reference) if isinstance(reference, str) else None

    def _followed_root(self) -> Json:
        """The root's own `$ref` is always followed, since templates look for the parameters nowhere else."""
        root = without(self._root, *DEFINITIONS)
        target = self._target_of(root)
        if target and isinstance(target.schema, dict) and (whole := merged(without(root, "$ref"), target.schema)):
            self._at_root.add(target)
            return whole
        return root

    def _expand(self, schema: Any, inside: tuple[_Target, ...], depth: int) -> Any:
        """`inside` are the targets that are being copied here."""
        if not isinstance(schema, dict):
            return schema
        if inside and depth > _DEEPEST:
            raise _TooLarge
        expanded = map_subschemas(schema, lambda each: self._expand(each, inside, depth + 1))
        target = self._target_of(schema)
        if target is None:
            return expanded
        if target in inside or target in self._at_root or len(inside) >= self._levels:
            return self._by_name(expanded, target)

        self._size_left -= len(dumps(target.schema))
        if self._size_left < 0:
            raise _TooLarge
        self._copied.add(target)
        siblings = without(expanded, "$ref")
        copy = self._expand(target.schema, (*inside, target), depth + 1)
        whole = merged(siblings, copy) if isinstance(copy, dict) else None
        return {"allOf": [siblings, copy]} if whole is None else whole

    def _with_names(self, schema: Any) -> Any:
        if not isinstance(schema, dict):
            return schema
        renamed = map_subschemas(schema, self._with_names)
        target = self._target_of(schema)
        return self._by_name(renamed, target) if target else renamed

    def _by_name(self, schema: Json, target: _Target) -> Json:
        """It points into `$defs`, since any other place may be rewritten, and says its type for those who stop here."""
        if target.name not in self._names:
            self._names.add(target.name)
            self._named.append(target)
        by_name = schema | {"$ref": f"#/$defs/{target.name}"}
        if isinstance(target.schema, dict) and target.schema.get("type") in ("object", "array"):
            return by_name if target.schema.get("nullable") else {"type": target.schema["type"]} | by_name
        return by_name
