"""Numbers within bounds, digit by digit."""

from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache

from toolwire.grammar.tree import DIGIT, Node, choice, lexeme, one_of, optional, repeat, sequence, span

DECIMALS = 6  # Bounds are rounded inwards to this many.
LARGEST = 2**53 - 1  # Backends hold bounds as floats.

_WHOLE = sequence(optional("-"), choice(["0", sequence(span("1", "9"), repeat(DIGIT))]))
_FRACTION = optional(sequence(".", repeat(DIGIT, 1)))
_EXPONENT = optional(sequence(one_of("eE"), optional(one_of("+-")), repeat(DIGIT, 1, 3)))
_UNBOUNDED = {"integer": lexeme(_WHOLE), "number": lexeme(_WHOLE, _FRACTION, _EXPONENT)}


@lru_cache(256)
def number(kind: str, minimum: float | None, maximum: float | None) -> Node:
    if minimum is None and maximum is None:
        return _UNBOUNDED[kind]
    decimals = DECIMALS if kind == "number" else 0
    low = -(10 ** (16 + decimals)) if minimum is None else _scaled(minimum, decimals)
    high = 10 ** (16 + decimals) if maximum is None else _scaled(maximum, decimals)
    options = list(_magnitudes(max(low, 0), high, decimals)) if high >= 0 else []
    if low < 0:
        options.append(sequence("-", choice(_magnitudes(max(-high, 0 if decimals else 1), -low, decimals))))
    return lexeme(choice(options))


def _scaled(bound: float, decimals: int) -> int:
    return int(Decimal(str(bound)).scaleb(decimals))


def _magnitudes(low: int, high: int, decimals: int) -> Iterator[Node]:
    """From `low` to `high`, both in units of the last decimal, as blocks that share their leading digits."""
    while low < high:
        free = 0  # How many of the block's last digits may be anything.
        while low % 10 ** (free + 1) == 0 and low + 10 ** (free + 1) <= high and (low or free < decimals):
            free += 1
        digits = str(low).zfill(decimals + 1)
        fixed, first = digits[: -free - 1], int(digits[-free - 1])
        count = min(10 - first, (high - low) // 10**free)
        varying = span(str(first), str(first + count - 1))
        if free >= decimals:
            yield sequence(
                fixed, varying, repeat(DIGIT, free - decimals, free - decimals), _FRACTION if decimals else ""
            )
        else:
            point = len(digits) - decimals
            yield sequence(f"{fixed[:point]}.{fixed[point:]}", varying, repeat(DIGIT))
            yield _exactly(low, decimals)
        low += count * 10**free
    yield _exactly(high, decimals)


def _exactly(value: int, decimals: int) -> Node:
    whole, rest = divmod(value, 10**decimals)
    if rest:
        return sequence(f"{whole}.{rest:0{decimals}}".rstrip("0"), repeat("0"))
    return sequence(str(whole), optional(sequence(".", repeat("0", 1))) if decimals else "")
