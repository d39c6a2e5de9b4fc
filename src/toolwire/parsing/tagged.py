"""The body with one tag an argument."""

from toolwire.parsing.call import Broken, Call, unexpected
from toolwire.parsing.escaping import escape
from toolwire.parsing.limits import MAX_DEPTH
from toolwire.parsing.markers import Hit
from toolwire.parsing.plan import TaggedPlan
from toolwire.parsing.raw import ValueEnds
from toolwire.parsing.readers import EOF, Expect, Steps
from toolwire.parsing.schema import Schema, Types
from toolwire.parsing.values import NOT_STRING, STRING, RawValue

_ENTITIES = (("&quot;", '"'), ("&#39;", "'"), ("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&"))


class TaggedReader:
    __slots__ = ("_call", "_ends", "_keys", "_plan", "_source")

    def __init__(self, call: Call, plan: TaggedPlan) -> None:
        self._call, self._plan, self._source = call, plan, call.source
        self._keys: set[str] = set()
        self._ends = ValueEnds(call, plan, self._keys)

    def read(self, head: Hit) -> Steps[None]:
        call = self._call
        name = self._attribute(head, "name") or self._attribute(head, "recipient")
        hit: Hit | None = None
        if name and head.text.endswith(name):  # Only the next tag shows that the name is whole.
            hit = yield Expect(self._plan.after_argument)
            if hit.role not in ("argument", "close", "end") and (hit.role != EOF or self._source.finish == "length"):
                self._source.seek(head.end)
                raise unexpected(hit, "Its first tag")
        call.certain = True
        call.begin(name, head.holes.get("id", ""))
        call.arguments.write("{")
        hit = hit or (yield Expect(self._plan.after_argument))
        while hit.role == "argument":
            key = self._attribute(hit, "key")
            if key in self._keys:
                call.note("duplicate_key", f"Its name is {key!r}.")
            call.arguments.write(f'{"" if call.empty else ", "}"{escape(key)}": ')
            call.empty = False
            self._keys.add(key)
            hit = yield from self._value(hit, call.schema.child(key), 1)
        if hit.role == EOF and not self._is_closer(hit.text):
            raise unexpected(hit, "The rest of a tag")
        self._source.seek(hit.start)

    def _attribute(self, hit: Hit, hole: str) -> str:
        text = hit.holes.get(hole, "")
        if self._plan.body.entities and "&" in text:
            for entity, character in _ENTITIES:
                text = text.replace(entity, character)
        return text

    def _value(self, opener: Hit, schema: Schema, depth: int) -> Steps[Hit]:
        """Reads a value with its closer, and gives the tag that follows."""
        plan, source = self._plan, self._source
        if plan.body.item:
            child = yield Expect(plan.after_argument)
            if child.role == "argument":
                return (yield from self._container(opener, child, schema, depth))
            source.seek(opener.end)
        if plan.skip_framing:
            yield plan.skip_framing
        markers = plan.in_verbatim if plan.skip_verbatim and (yield plan.skip_verbatim) else plan.in_value
        start, types = source.offset, self._types(opener, schema)
        if plan.body.item and child.role == "value close" and child.start == start and (empty := _empty(types)):
            self._call.arguments.write(empty)
            source.seek(child.end)
            return (yield Expect(plan.after_argument))  # type: ignore[no-any-return]
        value = RawValue(self._call.arguments, types)
        try:
            closer, following = yield from self._ends.read(opener, markers, value)
        except Broken:
            value.flush()
            raise
        self._call.output.paint("value", start, closer.start)
        if not value.close(lambda text: self._call.mismatches.append((text, start))):
            source.seek(following.start)
            raise Broken("A long list or object turned out not to be a valid literal.")
        return following

    def _types(self, opener: Hit, schema: Schema) -> Types:
        if "type" not in opener.holes:
            return schema.types
        return STRING if opener.holes["type"] == self._plan.body.string_type else NOT_STRING

    def _is_closer(self, text: str) -> bool:
        """Whether the text at the end of the input cannot be the beginning of another argument."""
        return not text or not any(
            opener.startswith(text) or text.startswith(opener.partition("{")[0])
            for opener in self._plan.body.argument.open
        )

    def _container(self, opener: Hit, child: Hit, schema: Schema, depth: int) -> Steps[Hit]:
        if depth >= MAX_DEPTH:
            raise Broken("Its arguments are nested too deeply.")
        write, separator = self._call.arguments.write, ""
        kinds = (schema.types or NOT_STRING) & {"array", "object"}
        is_list = kinds == {"array"} or (kinds != {"object"} and child.holes["key"] == self._plan.body.item)
        write("[" if is_list else "{")
        while child.role == "argument":
            key = self._attribute(child, "key")
            write(separator if is_list else f'{separator}"{escape(key)}": ')
            child = yield from self._value(child, schema.item() if is_list else schema.child(key), depth + 1)
            separator = ", "
        if child.role != "value close" or child.holes.get("key") not in (None, opener.holes["key"]):
            raise unexpected(child, "A closing tag")
        write("]" if is_list else "}")
        return (yield Expect(self._plan.after_argument))  # type: ignore[no-any-return]


def _empty(types: Types) -> str:
    """What nested tags mean by an element with nothing in it, where that is not the empty string."""
    if not types or "string" in types:
        return ""
    return "[]" if "array" in types else "{}" if "object" in types else "null" if "null" in types else ""
