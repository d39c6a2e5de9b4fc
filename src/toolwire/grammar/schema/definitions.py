"""What a shape's `$ref` stands for: in one simplified schema, and in all the schemas of a grammar."""

from collections.abc import Iterator
from itertools import count

from toolwire.grammar.schema.shapes import ANY_VALUE, Shape

_PREFIX = "#/$defs/"


def reference_to(name: str) -> Shape:
    return {"$ref": _PREFIX + name}


def referenced_name(reference: Shape) -> str:
    pointer: str = reference["$ref"]
    return pointer.removeprefix(_PREFIX)


class Definitions:
    def __init__(self, definitions: dict[str, Shape]) -> None:
        self.definitions = definitions

    def target(self, reference: Shape) -> Shape:
        return self.definitions[referenced_name(reference)]

    def options(self, shape: Shape) -> list[Shape]:
        """The shapes that this one stands for. Each has a `type` or an `enum`."""
        if "type" in shape or "enum" in shape:
            return [shape]
        found = []
        seen = set()
        queue = [shape]
        for current in queue:
            if id(current) in seen:
                continue
            seen.add(id(current))
            if "$ref" in current:
                queue.append(self.target(current))
            elif "anyOf" in current:
                queue += current["anyOf"]
            elif current:
                found.append(current)
            else:
                found += ANY_VALUE
        return found


class SimplifiedSchema(Definitions):
    """One tool's parameters, or the schema of an answer."""

    def __init__(self, root: Shape, definitions: dict[str, Shape]) -> None:
        super().__init__(definitions)
        self.root = root
        self.unenforced: list[str] = []

    def root_options(self) -> list[Shape]:
        return self.options(self.root)

    def shapes(self) -> Iterator[Shape]:
        """Every shape in the schema, at any depth."""
        queue = [self.root, *self.definitions.values()]
        for shape in queue:
            yield shape
            if len(shape) > 1 or "anyOf" in shape:  # Most shapes are a lone type, with nothing below.
                queue += shape.get("anyOf", ())
                queue += shape.get("prefixItems", ())
                queue += shape.get("properties", {}).values()
                queue += filter(None, (shape.get("items"), shape.get("additionalProperties")))


class ShapePool(Definitions):
    """What one grammar's schemas have in common. Equal shapes are one object, so each is lowered and printed once."""

    def __init__(self) -> None:
        super().__init__({})
        self._numbers = count()
        self._shapes: dict[str, Shape] = {}

    def new_name(self) -> str:
        """No two definitions in a grammar share a name, so equal references always mean the same."""
        return f"d{next(self._numbers)}"

    def share(self, shape: Shape) -> Shape:
        # By `repr`, since 1 == True.
        return self._shapes.setdefault(repr(shape), shape)
