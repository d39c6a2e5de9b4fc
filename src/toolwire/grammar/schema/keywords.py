"""Reading keywords from the user's schema, and keeping the list of those that go unenforced."""

from typing import Any, NamedTuple

from toolwire.grammar.schema.regex import LARGEST_COUNT

KEYWORDS_BY_TYPE = {
    "object": ("properties", "required", "additionalProperties"),
    "array": ("items", "prefixItems", "additionalItems", "minItems", "maxItems"),
    "string": ("minLength", "maxLength", "pattern", "format"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
    "integer": (),
    "boolean": (),
    "null": (),
}
TYPE_OF_KEYWORD = {keyword: name for name, keywords in KEYWORDS_BY_TYPE.items() for keyword in keywords}
NEVER_ENFORCED = {
    *("not", "if", "contains", "uniqueItems", "multipleOf", "minProperties", "maxProperties", "patternProperties"),
    *("propertyNames", "dependencies", "dependentRequired", "dependentSchemas", "unevaluatedProperties"),
    *("unevaluatedItems", "$dynamicRef", "$recursiveRef"),
}


class Subschema(NamedTuple):
    """A piece of the user's schema, unchecked, and its JSON pointer."""

    value: Any
    path: str

    def items(self) -> list["Subschema"]:
        """The pieces of one that is a list."""
        return [Subschema(item, f"{self.path}/{index}") for index, item in enumerate(self.value)]


class KeywordReader:
    """Each method takes `parts`: subschemas that all apply to one value. What cannot be used is reported."""

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self.unenforced: dict[str, None] = {}  # In order, and each once.

    def report(self, path: str, keyword: str) -> None:
        self.unenforced[f"{self._subject}: {keyword} at {path}"] = None

    def report_value(self, value: Subschema) -> None:
        """Reports the keyword for which `read` gave this value."""
        path, _, keyword = value.path.rpartition("/")
        self.report(path, keyword)

    def report_all(self, parts: list[Subschema], *keywords: str) -> None:
        for schema, path in parts:
            for keyword in keywords:
                if keyword in schema:
                    self.report(path, keyword)

    def report_never_enforced(self, parts: list[Subschema]) -> None:
        for schema, path in parts:
            for keyword in sorted(NEVER_ENFORCED.intersection(schema)):
                if schema[keyword] is not False or keyword == "not":  # `uniqueItems: false` asks for nothing.
                    self.report(path, keyword)

    def read(self, parts: list[Subschema], keyword: str, *allowed: type) -> list[Subschema]:
        """The keyword's value in each part that has it, if it is of an allowed type."""
        found = []
        for schema, path in parts:
            value = schema.get(keyword)
            if type(value) in allowed:
                found.append(Subschema(value, f"{path}/{keyword}"))
            elif value is not None:
                self.report(path, keyword)
        return found

    def types(self, parts: list[Subschema]) -> list[str] | None:
        """The types that all of the parts allow, or None if none of them states any."""
        common = None
        for part in parts:
            stated = self._stated_types(part)
            if stated is not None:
                common = stated if common is None else [name for name in common if name in stated]
        if common and "number" in common:
            return [name for name in common if name != "integer"]
        return common

    def _stated_types(self, part: Subschema) -> list[str] | None:
        stated = part.value.get("type")
        if stated is None:
            return None
        names = list(stated) if isinstance(stated, list) else [stated]
        if not KEYWORDS_BY_TYPE.keys() >= set(map(str, names)):
            self.report(part.path, "type")
            return None
        if "number" in names:
            names.append("integer")
        if part.value.get("nullable") is True:
            names.append("null")
        return list(dict.fromkeys(names))

    def count_bounds(self, parts: list[Subschema], lower: str, upper: str) -> tuple[int, int | None]:
        """The tightest of the bounds that these two keywords put on a length."""
        return max(self._counts(parts, lower), default=0), min(self._counts(parts, upper), default=None)

    def _counts(self, parts: list[Subschema], keyword: str) -> list[int]:
        counts = []
        for count in self.read(parts, keyword, int, float):
            if 0 <= count.value <= LARGEST_COUNT:
                counts.append(int(count.value))
            else:
                self.report_value(count)
        return counts
