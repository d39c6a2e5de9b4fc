"""Arguments as one tag each."""

from toolwire.format.markers import Marker, fill, holes
from toolwire.format.syntax import Pair, TaggedBody
from toolwire.grammar.literals import BARE_KEY, Dialect, Literals, listed_strings, scalar
from toolwire.grammar.markers import marker, spelled, stems
from toolwire.grammar.shapes import Document, Pool, Shape, key_orders, type_of
from toolwire.grammar.strings import other_key, raw
from toolwire.grammar.tree import GAP, LETTER, Node, Rule, choice, lexeme, optional, repeat, sequence

_ANY_STRING = {"type": "string"}


def attribute(body: object, text: str) -> str:
    """A name or a key as it stands in a tag."""
    escaped = isinstance(body, TaggedBody) and body.entities
    return text.replace("&", "&amp;").replace('"', "&quot;") if escaped else text


class Tags:
    def __init__(self, pool: Pool, body: TaggedBody, call: Pair) -> None:
        self._pool, self._body = pool, body
        opener, closer = body.argument.open[0], body.argument.close[0]
        self._typed = "type" in holes(opener)
        self._paired = "key" in holes(closer)
        # Next to a raw value, layout is exact.
        self._lead, self._trail = opener[len(opener.rstrip()) :], closer[: len(closer) - len(closer.lstrip())]
        self._optional_trail = optional(self._trail)
        # The parser forgives a missing closer, so what would follow one can end a value too.
        followers = stems(body.argument.open, call.close[:1], body.verbatim.open)
        self._followers = tuple(text for text in followers if len(text) > 2 or body.item)
        self._closers = stems(body.argument.close) + self._followers
        self._closer = marker(body.argument.close)
        self._plain_string = self._strings([_ANY_STRING], self._closer, self._closers)
        self._closed_values: dict[int, dict[str, Node]] = {}
        self._tags: dict[tuple[str, int, bool], Node] = {}
        self._nested: dict[int, Rule] = {}
        # Where the wire states no types, many templates print values as Python does.
        self._literals = Literals(pool, Dialect(python=not self._typed, closers=self._closers))

    def arguments(self, tool: Document) -> Node:
        return choice([self._members(shape) for shape in tool.options(tool.root)])

    def _members(self, shape: Shape) -> Node:
        required = set(shape["required"])
        tags = {key: self._member(key, value, key in required) for key, value in shape["properties"].items()}
        others: Node = ""
        # No grammar can make a closer repeat a key that the model made up.
        if shape["additionalProperties"] is not False and not self._paired:
            others = repeat(self._tag(lexeme(other_key(tags, LETTER, BARE_KEY)), shape["additionalProperties"]))
        return sequence(choice([sequence(*[tags[key] for key in keys]) for keys in key_orders(shape)]), others)

    def _member(self, key: str, shape: Shape, required: bool) -> Node:
        if (member := self._tags.get((key, id(shape), required))) is None:
            member = (
                self._tag(attribute(self._body, key), shape) if required else optional(self._member(key, shape, True))
            )
            self._tags[key, id(shape), required] = member
        return member

    def _tag(self, key: Node, shape: Shape) -> Node:
        argument = self._body.argument
        if self._paired:
            own = self._closers if self._body.item else (fill(argument.close, key=key).strip(), *self._followers)
            values = self._values(shape, marker(argument.close, {"key": key}), own)
        elif not (values := self._closed_values.get(id(shape), {})):
            values = self._closed_values[id(shape)] = self._values(shape, self._closer, self._closers)
        tags = [
            sequence(lexeme(spelled(argument.open, {"key": key, "type": name}), self._lead), value)
            for name, value in values.items()
        ]
        return sequence(GAP, choice(tags))

    def _values(self, shape: Shape, closer: Node, closers: Marker) -> dict[str, Node]:
        """Each with its closer, by what the opener says of its type."""
        body = self._body
        options = self._pool.options(shape)
        values: dict[str, list[Node]] = {}
        if strings := [option for option in options if option.get("type") == "string" or listed_strings(option)]:
            plain = _ANY_STRING in strings
            values[body.string_type] = [
                self._plain_string if plain and not self._paired else self._strings(strings, closer, closers)
            ]
            if plain and not self._typed and not body.item:
                options = []  # Every other value is a raw string too.
        # Where a container is allowed too, the parser reads an empty tag as that.
        empty_is_null = body.item and not any(option.get("type") in ("object", "array") for option in options)
        for option in options:
            if option.get("type") in ("object", "array"):
                value = sequence(self._container(option), "" if body.item else GAP, closer)
            elif option.get("type") != "string" and (bare := scalar(option, python=not self._typed)) != "":
                empty = empty_is_null and (option.get("type") == "null" or None in option.get("enum", ()))
                value = lexeme(optional(bare) if empty else bare, self._optional_trail, closer)
            else:
                continue
            for name in self._type_names(option):
                values.setdefault(name, []).append(value)
        return {name: choice(nodes) for name, nodes in values.items()}

    def _type_names(self, shape: Shape) -> list[str]:
        if not self._typed or self._body.other_type:
            return [self._body.other_type if self._typed else self._body.string_type]
        kinds = [type_of(value) for value in shape["enum"]] if "enum" in shape else [shape["type"]]
        return [kind for kind in dict.fromkeys(kinds + ["number"] * ("integer" in kinds)) if kind != "string"]

    def _strings(self, shapes: list[Shape], closer: Node, closers: Marker) -> Node:
        def inside(ends: Marker) -> Node:
            free = [raw(shape, ends) for shape in shapes if "type" in shape]
            return choice([*free, *(value for shape in shapes for value in listed_strings(shape))])

        # Free text can hold the layout before the closer itself, and then a model that leaves it out is not trapped.
        options = [sequence(inside(closers), "" if _ANY_STRING in shapes else self._trail)]
        if (verbatim := self._body.verbatim).open:
            options.append(sequence(marker(verbatim.open), inside(stems(verbatim.close)), marker(verbatim.close)))
        return lexeme(choice(options), closer)

    def _container(self, shape: Shape) -> Node:
        if not self._body.item:
            return self._literals.value(shape)
        if id(shape) not in self._nested:
            rule = self._nested[id(shape)] = Rule()
            rule.body = self._members(shape) if shape["type"] == "object" else self._items(shape)
        return self._nested[id(shape)]

    def _items(self, shape: Shape) -> Node:
        items = [self._tag(self._body.item, item) for item in shape.get("prefixItems", ())]
        if shape["items"] is False:
            return sequence(*items)
        least, most = max(shape.get("minItems", 0) - len(items), 0), shape.get("maxItems")
        return sequence(*items, repeat(self._tag(self._body.item, shape["items"]), least, most and most - len(items)))
