"""JSON to Python's values and back, with every number keeping the digits that it was written with."""

import json
import numbers
from dataclasses import dataclass
from typing import Any, NoReturn

Json = dict[str, Any]

_MAX_INT_DIGITS = 4000  # Python refuses to read or print a much longer integer.


@numbers.Number.register
@dataclass(frozen=True, repr=False)
class ExactNumber:
    """A number that Python would respell, such as 1.50. It prints as it was written."""

    text: str

    def __repr__(self) -> str:
        return self.text


def refuse_constant(name: str) -> NoReturn:
    """For `json.loads`, which would otherwise take NaN and Infinity."""
    raise ValueError(f"{name} is not JSON")


def _read_float(text: str) -> float | ExactNumber:
    value = float(text)
    return value if repr(value) == text else ExactNumber(text)


def _read_int(text: str) -> int | ExactNumber:
    return ExactNumber(text) if text == "-0" or len(text) > _MAX_INT_DIGITS else int(text)


_EXACT_NUMBERS: Json = {"parse_float": _read_float, "parse_int": _read_int, "parse_constant": refuse_constant}


def load_object(text: str) -> Json:
    """Raises a `ValueError` unless the text is a JSON object, and a `RecursionError` if it is nested too deeply."""
    value = json.loads(text, **_EXACT_NUMBERS)
    if not isinstance(value, dict):
        raise ValueError("they are another kind of value")
    return value


def load_unambiguous(text: str) -> tuple[Any, bool]:
    """Any value, and whether a key stood twice in it. Raises a `ValueError` if such a key has two values."""
    repeats = []

    def read_object(pairs: list[tuple[str, Any]]) -> Json:
        members = dict(pairs)
        if len(members) < len(pairs):
            repeats.append(members)
            for key, value in pairs:
                if value is not members[key] and dumps(value) != dumps(members[key]):
                    raise ValueError(f"It gives {key!r} twice, with different values.")
        return members

    return json.loads(text, object_pairs_hook=read_object, **_EXACT_NUMBERS), bool(repeats)


def dumps(value: object, *, ensure_ascii: bool = False, **layout: Any) -> str:
    """`json.dumps`, which also takes an `ExactNumber`."""
    exact: list[ExactNumber] = []

    def set_aside(number: object) -> None:
        if not isinstance(number, ExactNumber):
            raise TypeError(f"a value of the type {type(number).__name__} is not JSON")
        exact.append(number)

    encoder = json.JSONEncoder(ensure_ascii=ensure_ascii, default=set_aside, **layout)
    text = encoder.encode(value)
    if not exact:
        return text
    # The encoder cannot be given digits. Run piece by piece, it yields a null right after each number is set aside.
    exact.clear()
    return "".join(exact.pop().text if exact else piece for piece in encoder.iterencode(value))
