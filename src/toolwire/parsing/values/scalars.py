"""Numbers and constants, as JSON spells them."""

import re

from toolwire.format.spelling import PYTHON_CONSTANTS
from toolwire.parsing.limits import MAX_NUMBER

NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
CONSTANTS = {constant: constant for constant in PYTHON_CONSTANTS.values()} | PYTHON_CONSTANTS
CONSTANT_TYPES = {word: "null" if spelled == "null" else "boolean" for word, spelled in CONSTANTS.items()}

_PYTHON_NUMBER = re.compile(r"\+?(-?)(?=\.?[0-9])(0|[1-9][0-9]*|)(?:(\.)([0-9]*))?([eE][-+]?[0-9]+)?")


def json_scalar(word: str) -> str:
    """A constant, or a number with its digits kept, also from spellings such as `.5` and `1_000`. Else nothing."""
    if word in CONSTANTS:
        return CONSTANTS[word]
    if len(word) > MAX_NUMBER:
        return ""
    return word if NUMBER.fullmatch(word) else _from_python(word)


def scalar_type(word: str) -> str:
    """The type of a constant or a number, going by how it is written."""
    return CONSTANT_TYPES.get(word) or ("integer" if word.lstrip("-").isdecimal() else "number")


def is_whole(number: str) -> bool:
    """Whether a JSON number is an integer, as 1.0 and 100e-2 are. It is never converted, so no size is too large."""
    digits, _, exponent = number.lower().partition("e")
    whole, _, fraction = digits.partition(".")
    significant = (whole + fraction).rstrip("0")
    return not significant.strip("-") or len(significant) <= len(whole) + int(exponent or 0)


def _from_python(word: str) -> str:
    match = _PYTHON_NUMBER.fullmatch(re.sub(r"(?<=[0-9])_(?=[0-9])", "", word))
    if not match:
        return ""
    sign, whole, point, fraction, exponent = match.groups("")
    if point and not fraction:
        fraction = "0"
    return sign + (whole or "0") + point + fraction + exponent
