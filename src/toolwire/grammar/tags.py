"""Arguments as one tag each."""

from toolwire.format.spec import Pair, TaggedBody, holes
from toolwire.grammar.literals import BARE_KEY, PYTHON, Literals, listed_strings, scalar
from toolwire.grammar.markers import marker, spaced, stems
from toolwire.grammar.shapes import Document, Shape, key_orders, type_of
from toolwire.grammar.strings import other_key, raw
from toolwire.grammar.tree import GAP, LETTER, Node, Rule, choice, lexeme, optional, repeat, sequence
from toolwire.grammar.values import Compiles, json_value

_ANY_STRING = {"type": "string"}


def attribute(body: object, text: str) -> str:
    """A name or a key as it stands in a tag."""
    escaped = isinstance(body, TaggedBody) and body.entities
    return text.replace("&", "&amp;").replace('"', "&quot;") if escaped else text


class Tags:
    def __init__(self, body: TaggedBody, call: Pair, compiles: Compiles) -> None:
        self._body, self._compiles = body, compiles
        opener, closer = body.argument.open[0], body.argument.close[0]
        self._typed = "type" in holes(opener)
        self._paired = "key" in holes(closer)
        # Next to a raw value, layout is exact.
        self._lead, self._trail = opener[len(opener.rstrip()) :], closer[: len(closer) - len(closer.lstrip())]
        # The parser forgives a missing closer, so what would follow one can end a value too.
        self._closers = stems(body.argument.close, body.argument.open, call.close[:1], body.verbatim.open)
        self._closer = marker(body.argument.close)
        self._plain_string = self._strings([_ANY_STRING], self._closer)

    def arguments(self, document: Document) -> Node:
        self._document, self._literals = document, Literals(document, PYTHON)
        self._nested: dict[int, Rule] = {}
        return choice([self._members(shape) for shape in document.options(document.root)])

    def _members(self, shape: Shape) -> Node:
        tags = {key: self._tag(attribute(self._body, key), value) for key, value in shape["properties"].items()}
        tags |= {key: optional(tags[key]) for key in tags.keys() - shape["required"]}
        others: Node = ""
        # No grammar can make a closer repeat a key that the model made up.
        if shape["additionalProperties"] is not False and not self._paired:
            others = repeat(self._tag(lexeme(other_key(tags, LETTER, BARE_KEY)), shape["additionalProperties"]))
        return sequence(choice([sequence(*[tags[key] for key in keys]) for keys in key_orders(tags)]), others)

    def _tag(self, key: Node, shape: Shape) -> Node:
        body = self._body
        closer = marker(body.argument.close, {"key": key}) if self._paired else self._closer
        options = self._document.options(shape)
        values: dict[str, list[Node]] = {}  # By what the opener says of their type.
        if strings := [option for option in options if option.get("type") == "string" or listed_strings(option)]:
            plain = _ANY_STRING in strings
            values[body.string_type] = [
                self._plain_string if plain and not self._paired else self._strings(strings, closer)
            ]
            if plain and not self._typed and not body.item:
                options = []  # Every other value is a raw string too.
        for option in options:
            if option.get("type") in ("object", "array"):
                value = sequence(self._container(option), GAP, closer)
            elif option.get("type") != "string" and (bare := scalar(option, python=not self._typed)) != "":
                empty = body.item and (option.get("type") == "null" or None in option.get("enum", ()))
                value = lexeme(optional(bare) if empty else bare, optional(self._trail), closer)
            else:
                continue
            for name in self._type_names(option):
                values.setdefault(name, []).append(value)
        tags = [
            sequence(lexeme(marker(body.argument.open, {"key": key, "type": name}), self._lead), choice(nodes))
            for name, nodes in values.items()
        ]
        return spaced(choice(tags))

    def _type_names(self, shape: Shape) -> list[str]:
        if not self._typed or self._body.other_type:
            return [self._body.other_type if self._typed else self._body.string_type]
        kinds = [type_of(value) for value in shape["enum"]] if "enum" in shape else [shape["type"]]
        return [kind for kind in dict.fromkeys(kinds + ["number"] * ("integer" in kinds)) if kind != "string"]

    def _strings(self, shapes: list[Shape], closer: Node) -> Node:
        def inside(closers: tuple[str, ...]) -> Node:
            free = [raw(shape, closers) for shape in shapes if "type" in shape]
            return choice([*free, *(value for shape in shapes for value in listed_strings(shape))])

        # Free text can hold the layout before the closer itself, and then a model that leaves it out is not trapped.
        options = [sequence(inside(self._closers), "" if _ANY_STRING in shapes else self._trail)]
        if (verbatim := self._body.verbatim).open:
            options.append(sequence(marker(verbatim.open), inside(stems(verbatim.close)), marker(verbatim.close)))
        return lexeme(choice(options), closer)

    def _container(self, shape: Shape) -> Node:
        if not self._body.item:
            # Where the wire states no types, templates print containers as Python does.
            return json_value(self._document, shape, self._compiles) if self._typed else self._literals.value(shape)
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
