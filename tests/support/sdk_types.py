"""A walk through an SDK's request types, which finds the fields that the gateway drops in silence."""

import collections.abc
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from types import NoneType, UnionType
from typing import Annotated, Literal, Required, Union, get_args, get_origin, get_type_hints

from typing_extensions import is_typeddict


@cache
def fields_of(shape):
    return get_type_hints(shape, include_extras=True)


def alternatives(hint):
    if get_origin(hint) in (Required, Annotated):
        return alternatives(get_args(hint)[0])
    if get_origin(hint) in (Union, UnionType):
        return [each for member in get_args(hint) for each in alternatives(member)]
    return [] if hint is NoneType else [hint]


def is_list(hint):
    return isinstance(get_origin(hint), type) and not issubclass(get_origin(hint), collections.abc.Mapping)


def samples(hint):
    """Values of a type that differ from each other."""
    values = []
    for each in alternatives(hint):
        if is_typeddict(each):
            values += [least(each), most(each)]
        elif get_origin(each) is Literal:
            values += get_args(each)
        elif is_list(each):
            values += [[value] for value in samples(get_args(each)[0])]
        else:
            plain = {str: ["a", "b"], int: [1, 2], float: [0.25, 0.5], bool: [False, True]}
            values += plain.get(each, [{"title": "a"}, {"title": "b"}])
    return values


@cache
def least(shape):
    needed = [name for name, hint in fields_of(shape).items() if get_origin(hint) is Required or name == "type"]
    return {name: samples(fields_of(shape)[name])[0] for name in needed}


@cache
def most(shape):
    return {name: samples(hint)[-1] for name, hint in fields_of(shape).items()}


def shapes(hint):
    """The types of object that a field takes, alone or in a list."""
    inner = [get_args(each)[0] if is_list(each) else each for each in alternatives(hint)]
    return [shape for each in inner for shape in alternatives(each) if is_typeddict(shape)]


def name_of(shape):
    return shape.__name__


@dataclass
class Walk:
    # From a request's fields to all that they lead to, with the `GenerationRequest` first, or to the refusal's text.
    outcome: collections.abc.Callable
    labels: set[str]  # These have no bearing on the answer. A name stands for that field wherever it is, and all in it.

    def silent_fields(self, shape, place, kind="", skipped=()):
        """The fields of an object that make no difference. `place` makes a request with such an object in it."""
        base = least(shape)
        kind = base.get("type", kind)
        silent = []
        for name, hint in fields_of(shape).items():
            path = f"{kind}.{name}".removeprefix(".")
            values = samples(hint)
            if name in ("type", *skipped) or {name, path} & self.labels or (name in base and len(values) == 1):
                continue
            outcomes = [self.outcome(place(each)) for each in [base, *(base | {name: value} for value in values)]]
            if all(one == other for one, other in combinations(outcomes, 2)):
                silent.append(path)
            for inner in shapes(hint):
                silent += self._silent_inside(inner, place, base, name, any(map(is_list, alternatives(hint))))
        return silent

    def is_declined(self, body, plain):
        """Whether the request gets a 400 or a note that the plain one does not get."""
        result = self.outcome(body)
        if isinstance(result, str):
            return True
        generation = result[0]
        has_note = set(generation.notes) > set(self.outcome(plain)[0].notes)
        return has_note or any("omitted" in message.text() for message in generation.messages)

    def _silent_inside(self, shape, place, base, name, in_list):
        def place_inside(value):
            return place(base | {name: [value] if in_list else value})

        if name == "tools" or self.is_declined(place_inside(least(shape)), place(base)):
            return []
        return self.silent_fields(shape, place_inside, name)
