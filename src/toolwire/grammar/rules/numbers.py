"""Numbers within bounds, digit by digit.

A range is cut into blocks whose numbers share their leading digits: 7 to 250 is 7-9, 10-99, 100-199, 200-249 and 250.
Bounds are counted in units of the last decimal, so integers and fractions take the same path.
"""

from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from toolwire.grammar.schema.scalars import DECIMALS
from toolwire.grammar.tree import (
    DIGIT,
    EMPTY,
    Node,
    char_range,
    concat,
    either,
    exactly,
    lexeme,
    one_of,
    optional,
    repeat,
)

_WHOLE = concat(optional("-"), either(["0", concat(char_range("1", "9"), repeat(DIGIT))]))
_FRACTION = optional(concat(".", repeat(DIGIT, 1)))
_EXPONENT = optional(concat(one_of("eE"), optional(one_of("+-")), repeat(DIGIT, 1, 3)))
_UNBOUNDED = {"integer": lexeme(_WHOLE), "number": lexeme(_WHOLE, _FRACTION, _EXPONENT)}
_OPEN_END_DIGITS = 16  # Where only one end is bounded, the other is beyond any bound that a schema may give.


class _Block(NamedTuple):
    """From `start` on: fixed digits, then one digit that takes `steps` values, then `free_digits` that take any."""

    start: int
    steps: int
    free_digits: int

    @property
    def end(self) -> int:
        step: int = 10**self.free_digits
        return self.start + self.steps * step


@lru_cache(256)
def bounded_number(type_name: str, minimum: float | None, maximum: float | None) -> Node:
    if minimum is None and maximum is None:
        return _UNBOUNDED[type_name]
    decimals = DECIMALS if type_name == "number" else 0
    open_end = 10 ** (_OPEN_END_DIGITS + decimals)
    low = -open_end if minimum is None else _in_units(minimum, decimals)
    high = open_end if maximum is None else _in_units(maximum, decimals)
    options: list[Node] = []
    if high >= 0:
        options += _unsigned(max(low, 0), high, decimals)
    if low < 0:
        smallest = 0 if decimals else 1  # "-0.5" starts like zero, but no integer does.
        options.append(concat("-", either(_unsigned(max(-high, smallest), -low, decimals))))
    return lexeme(either(options))


def _in_units(bound: float, decimals: int) -> int:
    return int(Decimal(str(bound)).scaleb(decimals))


def _unsigned(low: int, high: int, decimals: int) -> Iterator[Node]:
    while low < high:
        block = _largest_block(low, high, decimals)
        yield from _spell_block(block, decimals)
        low = block.end
    yield _spell_value(high, decimals)


def _largest_block(start: int, limit: int, decimals: int) -> _Block:
    """The one that begins at `start` and stays below `limit`."""
    free_digits = 0
    # A block from zero must stop at the point, or its numbers would have leading zeros.
    while start or free_digits < decimals:
        wider = 10 ** (free_digits + 1)
        if start % wider or start + wider > limit:
            break
        free_digits += 1
    step = 10**free_digits
    first_digit = start // step % 10
    return _Block(start, min(10 - first_digit, (limit - start) // step), free_digits)


def _spell_block(block: _Block, decimals: int) -> Iterator[Node]:
    digits = str(block.start).zfill(decimals + 1)
    position = len(digits) - block.free_digits - 1
    fixed = digits[:position]
    varying = char_range(digits[position], str(int(digits[position]) + block.steps - 1))
    point = len(digits) - decimals
    if position < point:
        yield concat(fixed, varying, exactly(block.free_digits - decimals, DIGIT), _FRACTION if decimals else EMPTY)
    else:
        yield concat(f"{fixed[:point]}.{fixed[point:]}", varying, repeat(DIGIT))
        # The block's first number may be written without the zeros that reach the varying digit.
        yield _spell_value(block.start, decimals)


def _spell_value(value: int, decimals: int) -> Node:
    """One number, with any trailing zeros."""
    whole, fraction = divmod(value, 10**decimals)
    if fraction:
        return concat(f"{whole}.{fraction:0{decimals}}".rstrip("0"), repeat("0"))
    return concat(str(whole), optional(concat(".", repeat("0", 1))) if decimals else EMPTY)
