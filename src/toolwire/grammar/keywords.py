"""Reading a schema's keywords: types and the bounds on scalars, and the list of those that go unenforced."""

import math
from fractions import Fraction
from typing import Any, NamedTuple

from toolwire.grammar.numbers import DECIMALS, LARGEST
from toolwire.grammar.patterns import FORMATS, LARGEST_COUNT, read_pattern
from toolwire.grammar.shapes import Shape

KEYWORDS = {
    "object": ("properties", "required", "additionalProperties"),
    "array": ("items", "prefixItems", "additionalItems", "minItems", "maxItems"),
    "string": ("minLength", "maxLength", "pattern", "format"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    "integer": (),
    "boolean": (),
    "null": (),
}


class Part(NamedTuple):
    """A piece of the user's schema, and its JSON pointer."""

    node: Any
    path: str

    def below(self, index: int) -> "Part":
        return Part(self.node[index], f"{self.path}/{index}")


class Keywords:
    """Each method takes the parts of a schema that all apply to one value. A shape of None means that none fits."""

    def __init__(self, subject: str) -> None:
        self.subject = subject
        self.unenforced: dict[str, None] = {}

    def report(self, path: str, keyword: str) -> None:
        self.unenforced[f"{self.subject}: {keyword} at {path}"] = None

    def read(self, parts: list[Part], keyword: str, *kinds: type) -> list[Part]:
        """The keyword's value in each part that has it. A malformed one is reported."""
        found = []
        for node, path in parts:
            if type(value := node.get(keyword)) in kinds:
                found.append(Part(value, f"{path}/{keyword}"))
            elif value is not None:
                self.report(path, keyword)
        return found

    def types(self, parts: list[Part]) -> list[str] | None:
        kinds = None
        for part in parts:
            if (stated := part.node.get("type")) is None:
                continue
            names = stated if isinstance(stated, list) else [stated]
            if not KEYWORDS.keys() >= set(map(str, names)):
                self.report(part.path, "type")
                continue
            names = names + ["integer"] * ("number" in names) + ["null"] * (part.node.get("nullable") is True)
            kinds = [*dict.fromkeys(names)] if kinds is None else [kind for kind in kinds if kind in names]
        return [kind for kind in kinds if kind != "integer"] if kinds and "number" in kinds else kinds

    def string(self, parts: list[Part]) -> Shape | None:
        if len(parts) == 1 and parts[0].node.keys().isdisjoint(KEYWORDS["string"]):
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
        return {"type": "string"} | given(minLength=least or None, maxLength=most)

    def number(self, kind: str, parts: list[Part]) -> Shape | None:
        if len(parts) == 1 and parts[0].node.keys().isdisjoint(KEYWORDS["number"]):
            return {"type": kind}
        scale = 10**DECIMALS if kind == "number" else 1
        # An upper bound is a lower bound on the negated value.
        low, high = self.floor(parts, "minimum", scale), self.floor(parts, "maximum", -scale)
        if low is not None and high is not None and low > -high and kind == "integer":
            return None
        if max(low or 0, high or 0) > LARGEST * scale or (low is not None and high is not None and low > -high):
            self.report_all(parts, *KEYWORDS["number"])
            return {"type": kind}
        return {"type": kind} | given(minimum=_unscaled(low, scale), maximum=_unscaled(high, -scale))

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


def given(**keywords: float | None) -> Shape:
    return {keyword: value for keyword, value in keywords.items() if value is not None}


def _unscaled(bound: int | None, scale: int) -> float | None:
    if bound is None:
        return None
    return bound / scale if bound % scale else bound // scale
