"""The walk over one tool's schema: each subschema takes its best spelling, and what is still lost is put in words."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any, NamedTuple

from toolwire.json_text import Json
from toolwire.model.prompt.schemas import wording
from toolwire.model.prompt.schemas.keywords import UNIONS, stated, values_of, without, without_anywhere
from toolwire.model.prompt.schemas.probing import Place, SchemaProbe, Step, inside
from toolwire.model.prompt.schemas.references import inline, references_in, section_of
from toolwire.model.prompt.schemas.spellings import spellings, spellings_of_parameters

_NEVER_ESCAPED = re.compile(r"\w+", re.ASCII)
# What it costs to lose a keyword. A union hides all that is in it, and `nullable` is two words.
_COSTS = {**dict.fromkeys(wording.STRUCTURE, 100), **dict.fromkeys((*UNIONS, "allOf"), 300), "nullable": 1}
_USUAL_COST = 10


class Aside(NamedTuple):
    """Words that still need a description to stand in."""

    text: str
    path: str = ""  # To what they are about, such as `.stops[].city`.

    def in_full(self) -> str:
        subject = "each item" if self.path == "[]" else self.path.removeprefix(".")
        return f"{subject}: {self.text}" if subject else self.text


@dataclass
class Fitted:
    schema: Any
    asides: list[Aside] = field(default_factory=list)
    words: list[str] = field(default_factory=list)  # The names and values that should now come out.
    is_rejected: bool = False  # The renderer fails on a part of it, in any spelling.

    def take_up(self, inner: "Fitted", path: str) -> Any:
        self.asides += [Aside(aside.text, path + aside.path) for aside in inner.asides]
        self.words += inner.words
        self.is_rejected |= inner.is_rejected
        return inner.schema


class _Choice(NamedTuple):
    spelling: Json
    lost: frozenset[str]  # Of the keywords that it states.
    shows_description: bool
    left_out: tuple[str, ...] = ()  # Lost, and also what the renderer fails on.

    def cost(self) -> int:
        losses = sum(_COSTS.get(keyword, _USUAL_COST) for keyword in self.lost - {"description"})
        losses += len(self.left_out)
        return losses + 1 if losses and "type" not in self.spelling else losses


def with_asides(description: object, asides: Iterable[Aside]) -> str:
    said = "; ".join(aside.in_full().removesuffix(".") for aside in asides)
    return f"{description.rstrip()} ({said})" if isinstance(description, str) and description.strip() else said


def fit_parameters(parameters: Json, description: str, probe: SchemaProbe) -> Fitted:
    """The asides that are left are for the tool's own `description`."""
    walk = _Walk(probe, description)
    references = [reference for reference, target in references_in(parameters).items() if target is not None]
    if all(map(probe.shows_target, references)):
        sections = dict.fromkeys(map(section_of, references))
        fitted = walk.fit(parameters, ())
        walk.fit_definitions(fitted, filter(None, sections))
        if not _is_better_inlined(parameters, fitted, references):
            return fitted

    inlined = inline(parameters)
    fitted = walk.fit(inlined.schema, ())
    if inlined.named and probe.shows_definitions("$defs"):
        walk.fit_definitions(fitted, ["$defs"])
        return fitted
    for name, schema in inlined.named.items():
        brief = without_anywhere(schema, "description") if name in inlined.copied else schema
        fitted.asides.append(Aside(f"{name} = {wording.whole_schema(brief)}"))
    return fitted


def _is_better_inlined(parameters: Json, fitted: Fitted, references: list[str]) -> bool:
    if not references:
        return False
    if fitted.is_rejected:  # A union has more spellings once its branches can be seen.
        return True
    if fitted.schema == parameters and not fitted.asides:
        return False
    # A pointer would not survive a change to the place that it points at.
    return "$ref" in parameters or any(each != "#" and not section_of(each) for each in references)


class _Walk:
    def __init__(self, probe: SchemaProbe, tool_description: str) -> None:
        self._probe = probe
        self._tool_description = tool_description

    def fit(self, schema: Any, place: Place) -> Fitted:
        if not isinstance(schema, dict) or not stated(schema):
            return Fitted(schema)
        choice = self._choose(schema, place)
        if choice is None:  # The builder has other ways to offer such tools.
            return Fitted(schema, is_rejected=True)
        fitted = Fitted(without(choice.spelling, *choice.left_out))
        lost = set(choice.lost)
        for keyword in stated(choice.spelling):
            if keyword in lost or keyword in choice.left_out:
                continue
            inner = self._fit_keyword(choice.spelling, keyword, place)
            if keyword in ("items", "enum") and self._is_cut_short(choice.spelling, keyword, inner, place):
                lost.add(keyword)
            else:
                fitted.schema[keyword] = fitted.take_up(inner, "")

        if "nullable" not in lost and self._probe.drops_null(fitted.schema, place):
            lost.add("nullable")
        if self._are_needless(fitted, place):
            fitted.asides = []
        if text := wording.some_keywords(choice.spelling, lost):
            fitted.asides.insert(0, Aside(text))
        if fitted.asides and place and choice.shows_description:
            fitted.schema["description"] = with_asides(fitted.schema.get("description"), fitted.asides)
            fitted.asides = []
        return fitted

    def fit_definitions(self, root: Fitted, sections: Iterable[str]) -> None:
        for section in sections:
            if isinstance(definitions := root.schema.get(section), dict):
                place = (Step(section),)
                fitted = {name: root.take_up(self.fit(each, place), name) for name, each in definitions.items()}
                root.schema = root.schema | {section: fitted}

    def _choose(self, schema: Json, place: Place) -> _Choice | None:
        """The first of the spellings that lose least."""
        best = None
        for spelling in spellings(schema) if place else spellings_of_parameters(schema):
            choice = self._try(spelling, place)
            if choice and (best is None or choice.cost() < best.cost()):
                best = choice
            if best and not best.cost():
                break
        return best

    def _try(self, spelling: Json, place: Place) -> _Choice | None:
        is_bare_object = spelling.get("type") == "object" and "properties" not in spelling
        if is_bare_object and place and self._probe.takes_keywords_for_fields(place):
            spelling = spelling | {"properties": {}}
        for left_out in _to_leave_out(spelling):
            hidden = self._probe.lost(without(spelling, *left_out), place)
            if hidden is not None:
                break
        else:
            return None

        said = stated(spelling)
        lost = said.keys() & {*hidden, *left_out}
        if not place or _implies_type(said, lost):
            lost.discard("type")
        if not place and said.get("description", "") in self._tool_description:
            lost.discard("description")
        return _Choice(spelling, frozenset(lost), "description" not in hidden, left_out)

    def _fit_keyword(self, schema: Json, keyword: str, place: Place) -> Fitted:
        """The value of a keyword that is shown, with the schemas in it fitted in their turn."""
        value = schema[keyword]
        fitted = Fitted(value)
        if keyword == "properties":
            return self._fit_fields(schema, place)
        if keyword == "enum":
            fitted.words = [each for each in value if isinstance(each, str)]
        elif keyword in wording.STRUCTURE and isinstance(value, list):
            fitted.schema = []
            for position, each in enumerate(value):
                inner = self.fit(each, inside(place, Step(keyword, position=min(position, 1))))
                fitted.schema.append(fitted.take_up(inner, _path_in_list(keyword, position)))
        elif keyword in wording.STRUCTURE and isinstance(value, dict):
            inner = self.fit(value, inside(place, Step(keyword)))
            fitted.schema = fitted.take_up(inner, "[]" if keyword == "items" else ".*")
        return fitted

    def _fit_fields(self, schema: Json, place: Place) -> Fitted:
        fitted = Fitted(dict(schema["properties"]))
        required = wording.required_names(schema)
        hidden = []
        for name, each in schema["properties"].items():
            step = self._probe.step_to(name)
            if self._probe.shows_field(place, step):
                inner = self.fit(each, inside(place, step))
                fitted.schema[name] = fitted.take_up(inner, f".{wording.field_name(name)}")
                fitted.words.append(name)
            else:
                hidden.append(wording.field(name, each, required=name in required))
        if hidden:
            fitted.asides.insert(0, Aside(f"also takes {', '.join(hidden)}"))
        return fitted

    def _are_needless(self, fitted: Fitted, place: Place) -> bool:
        """An outline always has a description, and that of a union can hide those of its branches."""
        if not fitted.asides or "description" in fitted.schema or fitted.schema.keys().isdisjoint(UNIONS):
            return False
        return self._probe.shows_texts(fitted.schema, place, [aside.text for aside in fitted.asides])

    def _is_cut_short(self, schema: Json, keyword: str, inner: Fitted, place: Place) -> bool:
        """An outline is small, and some templates give up on what is long."""
        words = list(filter(_NEVER_ESCAPED.fullmatch, inner.words))
        return bool(words) and self._probe.cuts_short(schema | {keyword: inner.schema}, place, keyword, words)


def _to_leave_out(spelling: Json) -> list[tuple[str, ...]]:
    """Nothing, and then the keywords on which templates are known to fail."""
    suspects = ["default"] if "default" in spelling else []
    if isinstance(spelling.get("type"), list):
        suspects.append("type")
    return [some for count in range(len(suspects) + 1) for some in combinations(suspects, count)]


def _implies_type(said: Json, lost: set[str]) -> bool:
    """Listed values show their type, and so do the fields of an object, unless null is allowed too."""
    is_one_type = isinstance(said.get("type"), str)
    shown = said.keys() - lost
    return bool(shown & {"enum", "const"}) or (is_one_type and bool(values_of(said) or shown & wording.STRUCTURE))


def _path_in_list(keyword: str, position: int) -> str:
    if keyword == "allOf":
        return ""
    return f".<option {position + 1}>" if keyword in UNIONS else f"[{position}]"
