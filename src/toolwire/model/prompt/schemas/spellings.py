"""Other ways to write a schema that accept the same values. Each changes only its outermost level.

`nullable: true` is read as OpenAPI and our grammars read it: null is allowed too.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

from toolwire.json_schema import narrowest_type_of
from toolwire.json_text import Json, dumps
from toolwire.model.prompt.schemas.keywords import MEANINGFUL, UNIONS, stated, types_of, values_of, without

_ANNOTATIONS = {"description", "default", "examples", "deprecated"}
_FOR_ANY_TYPE = {*UNIONS, "allOf", "$ref", "not", "if"}  # These can rule out null, whatever `type` says.
# The keywords of each group depend on each other, so they cannot come from two schemas.
_GROUPS = (
    {"items", "prefixItems", "additionalItems"},
    {"if", "then", "else"},
    {"contains", "minContains", "maxContains"},
)
_FOR_OTHER_KEYS = {"properties", "patternProperties", "additionalProperties"}
_UNEVALUATED = {"unevaluatedProperties", "unevaluatedItems"}
_NULL = {"type": "null"}
_NOTHING: Json = {"not": {}}  # zod's `undefined`.
_MAX_COMPARED = 32  # Branches of a union or parts of an `allOf`, each of which is compared with each other.


def spellings(schema: Json) -> Iterator[Json]:
    """The schema itself, and then the others, from the most usual."""
    yield schema
    plain = simplified(schema)
    yield plain
    yield _with_typed_values(plain)
    if bare := _without_null(plain):
        bare = _with_typed_values(bare)
        yield bare | {"nullable": True}
        yield _with_null_listed(bare)
    elif keyword := _union_keyword(plain):
        branches = plain[keyword]
        rest = without(plain, keyword)
        if (collapsed := _as_one_schema(branches)) and (whole := merged(rest, collapsed)):
            yield whole
        if _are_disjoint(branches):
            yield rest | {"oneOf" if keyword == "anyOf" else "anyOf": branches}
        if "type" not in plain and (shared := _shared_type(branches)):
            yield plain | {"type": shared}


def spellings_of_parameters(schema: Json) -> Iterator[Json]:
    """Arguments are always an object, so it changes nothing to say so."""
    for spelling in spellings(schema):
        yield spelling
        if "type" not in spelling:
            yield {"type": "object"} | spelling


def simplified(schema: Json) -> Json:
    """With `allOf` merged away, no union directly in a union, and none of one branch, where that can be done."""
    parts = stated(schema).get("allOf")
    if parts and len(parts) <= _MAX_COMPARED:
        whole: Json | None = without(schema, "allOf")
        for part in parts:
            whole = merged(whole, simplified(part)) if whole is not None and isinstance(part, dict) else None
        schema = schema if whole is None else whole
    if keyword := _union_keyword(schema):
        branches = [each for branch in schema[keyword] for each in _branches_of(branch, keyword)]
        if len(branches) == 1 and (only := merged(without(schema, keyword), branches[0])):
            return only
        return schema | {keyword: branches or schema[keyword]}
    return schema


def merged(outer: Json, inner: Json) -> Json | None:
    """One schema for the values that fit both, if their keywords can stand together. The outer annotations win."""
    if _interfere(outer, inner) or _interfere(inner, outer):
        return None
    whole = inner | outer
    ours = stated(outer)
    for keyword, theirs in stated(inner).items():
        if keyword not in ours:
            if keyword != "default" or keyword not in outer:
                whole[keyword] = theirs
        elif keyword == "description":
            whole[keyword] = ours[keyword] if theirs in ours[keyword] else f"{ours[keyword]} {theirs}"
        elif keyword == "required":
            whole[keyword] = list({dumps(name): name for name in [*ours[keyword], *theirs]}.values())
        elif keyword == "properties":
            if any(dumps(theirs[name]) != dumps(field) for name, field in ours[keyword].items() if name in theirs):
                return None
            whole[keyword] = ours[keyword] | theirs
        elif keyword not in _ANNOTATIONS and dumps(theirs) != dumps(ours[keyword]):
            return None
    return whole


def _interfere(one: Json, other: Json) -> bool:
    """Whether a keyword of one would change its meaning beside those of the other."""
    constraints = (other.keys() & MEANINGFUL.keys()) - _ANNOTATIONS
    if one.keys() & _UNEVALUATED and constraints:
        return True
    if one.get("additionalProperties", True) is not True and constraints & _FOR_OTHER_KEYS:
        return True
    if one.get("nullable") and one.get("type") and constraints & {"type", "enum", "const"}:
        return not other.get("nullable")
    return any(one.keys() & group and constraints & group for group in _GROUPS)


def _union_keyword(schema: Json) -> str | None:
    found = [keyword for keyword in UNIONS if keyword in schema]
    branches = schema[found[0]] if len(found) == 1 else None
    if branches and isinstance(branches, list) and all(isinstance(branch, dict) for branch in branches):
        return found[0]
    return None


def _branches_of(branch: Json, outer_keyword: str) -> list[Json]:
    if branch == _NOTHING:
        return []
    branch = simplified(branch)
    keyword = _union_keyword(branch)
    if outer_keyword == "anyOf" and keyword and stated(branch).keys() == {keyword}:
        branches: list[Json] = branch[keyword]
        if keyword == "anyOf" or _are_disjoint(branches):
            return branches
    return [branch]


def _with_typed_values(schema: Json) -> Json:
    """`const` as `enum`, and one `type` where the values or a list of one imply it."""
    if "const" in schema and "enum" not in schema:
        schema = without(schema, "const") | {"enum": [schema["const"]]}
    listed = _types_of_values(schema)
    names = types_of(schema) if "type" in schema else listed
    if listed:
        names = [name for name in names if _kinds([name]) <= _kinds(listed)]
    return schema | {"type": names[0]} if len(names) == 1 else schema


def _shared_type(branches: list[Json]) -> str | None:
    name = branches[0].get("type")
    is_shared = all(branch.get("type") == name and not branch.get("nullable") for branch in branches)
    return name if is_shared and isinstance(name, str) else None


def _types_of_values(schema: Json) -> list[str]:
    return list(dict.fromkeys(map(narrowest_type_of, values_of(schema))))


def _without_null(schema: Json) -> Json | None:
    """For a schema that allows null and something else, the something else."""
    if keyword := _union_keyword(schema):
        others = [branch for branch in schema[keyword] if stated(branch) != _NULL]
        rest = without(schema, keyword)
        if len(others) == len(schema[keyword]) or rest.keys() & {*_FOR_ANY_TYPE, "type", "enum", "const"}:
            return None
        if keyword == "oneOf" and not _are_disjoint(schema[keyword]):
            return None
        other = others[0] if len(others) == 1 else _as_one_schema(others)
        if other is None or other.keys() & _FOR_ANY_TYPE or not (types_of(other) or values_of(other)):
            return None
        return merged(rest, other)

    names = types_of(schema) or _types_of_values(schema)
    values = values_of(schema)
    if "null" not in names or len(set(names)) < 2 or schema.keys() & {*_FOR_ANY_TYPE, "const"}:
        return None
    bare = schema | {"type": [name for name in names if name != "null"]}
    if not values:
        return bare
    others = [value for value in values if value is not None]
    return bare | {"enum": others} if 0 < len(others) < len(values) else None


def _with_null_listed(schema: Json) -> Json:
    listed = dict(schema)
    if names := types_of(schema):
        listed["type"] = list(dict.fromkeys([*names, "null"]))
    if values := values_of(schema):
        listed = without(listed, "const") | {"enum": values if None in values else [*values, None]}
    return listed


def _as_one_schema(branches: list[Json]) -> Json | None:
    """A union of plain types as a list of types, and one of constants as an `enum`."""
    if not branches or not _are_disjoint(branches):
        return None
    if all(stated(branch).keys() == {"type"} for branch in branches):
        return {"type": [name for branch in branches for name in types_of(branch)]}
    if all(map(_only_lists_values, branches)):
        return _with_typed_values({"enum": [value for branch in branches for value in values_of(branch)]})
    return None


def _only_lists_values(schema: Json) -> bool:
    if stated(schema).keys() - {"type"} not in ({"const"}, {"enum"}):
        return False
    return "type" not in schema or _kinds(types_of(schema)) >= _kinds(_types_of_values(schema))


def _are_disjoint(branches: list[Json]) -> bool:
    """Whether it is plain that no value fits two of them. Then `anyOf` and `oneOf` mean the same."""
    return len(branches) <= _MAX_COMPARED and all(_differ(*pair) for pair in combinations(branches, 2))


def _differ(one: Json, other: Json) -> bool:
    if one.get("nullable") or other.get("nullable"):
        return False
    ours, theirs = (_kinds(types_of(each) or _types_of_values(each)) for each in (one, other))
    if (ours and theirs and ours.isdisjoint(theirs)) or _values_differ(one, other):
        return True
    if ours != {"object"} or theirs != {"object"}:
        return False
    # A discriminator: a key that one of them requires, and whose values tell them apart.
    our_fields, their_fields = (stated(each).get("properties", {}) for each in (one, other))
    required = [*stated(one).get("required", ()), *stated(other).get("required", ())]
    return any(isinstance(key, str) and _values_differ(our_fields.get(key), their_fields.get(key)) for key in required)


def _kinds(type_names: list[str]) -> set[str]:
    return {"number" if name == "integer" else name for name in type_names}


def _values_differ(one: Any, other: Any) -> bool:
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return False
    ours, theirs = values_of(one), values_of(other)
    are_plain = all(isinstance(value, str | int | None) for value in [*ours, *theirs])
    return bool(ours and theirs) and are_plain and set(ours).isdisjoint(theirs)
