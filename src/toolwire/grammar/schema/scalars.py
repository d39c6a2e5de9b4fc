"""The shapes of strings and numbers: the tightest bounds that all of a value's subschemas allow."""

import math
from fractions import Fraction

from toolwire.grammar.schema.keywords import KEYWORDS_BY_TYPE, KeywordReader, Subschema
from toolwire.grammar.schema.regex import STRING_FORMATS, parse_regex
from toolwire.grammar.schema.shapes import Shape, with_bounds

DECIMALS = 6  # Bounds are rounded inwards to this many.
_LARGEST_BOUND = 2**53 - 1  # Backends hold bounds as floats.


def string_shape(keywords: KeywordReader, parts: list[Subschema]) -> Shape | None:
    if len(parts) == 1 and parts[0].value.keys().isdisjoint(KEYWORDS_BY_TYPE["string"]):
        return {"type": "string"}
    pattern = _sole_pattern(keywords, parts)
    if pattern is not None:
        keywords.report_all(parts, "minLength", "maxLength")
        return {"type": "string", "pattern": pattern}
    least, most = keywords.count_bounds(parts, "minLength", "maxLength")
    if most is not None and least > most:
        return None
    return with_bounds({"type": "string"}, minLength=least or None, maxLength=most)


def _sole_pattern(keywords: KeywordReader, parts: list[Subschema]) -> str | None:
    """A grammar cannot intersect two regexes. So the first usable `pattern` or `format` counts, and no other."""
    chosen = None
    for keyword in ("pattern", "format"):
        for stated in keywords.read(parts, keyword, str):
            pattern = stated.value if keyword == "pattern" else STRING_FORMATS.get(stated.value)
            if pattern is not None and chosen in (None, pattern) and parse_regex(pattern) is not None:
                chosen = pattern
            else:
                keywords.report_value(stated)
    return chosen


def number_shape(keywords: KeywordReader, parts: list[Subschema], type_name: str) -> Shape | None:
    unbounded = {"type": type_name}
    if len(parts) == 1 and parts[0].value.keys().isdisjoint(KEYWORDS_BY_TYPE["number"]):
        return unbounded
    # Bounds are counted in units of the last decimal. An upper bound is a lower bound on the negated value.
    scale = 10**DECIMALS if type_name == "number" else 1
    low = _lower_bound(keywords, parts, "minimum", scale)
    negated_high = _lower_bound(keywords, parts, "maximum", -scale)
    crossed = low is not None and negated_high is not None and low > -negated_high
    if crossed and type_name == "integer":
        return None
    # A number's bounds may cross only because they were rounded.
    if crossed or max(low or 0, negated_high or 0) > _LARGEST_BOUND * scale:
        keywords.report_all(parts, *KEYWORDS_BY_TYPE["number"])
        return unbounded
    return with_bounds(unbounded, minimum=_unscaled(low, scale), maximum=_unscaled(negated_high, -scale))


def _lower_bound(keywords: KeywordReader, parts: list[Subschema], keyword: str, scale: int) -> int | None:
    """The least whole number that the value times `scale` may be."""
    exclusive = "exclusive" + keyword.title()
    lowest = []
    for part in parts:
        # Draft 4 makes a bound exclusive by a flag beside it, and later drafts by a bound of its own.
        is_flagged = part.value.get(exclusive) is True
        for bound in keywords.read([part], keyword, int, float):
            scaled = _scaled(bound.value, scale)
            lowest.append(math.floor(scaled) + 1 if is_flagged else math.ceil(scaled))
        for bound in keywords.read([part], exclusive, int, float, bool):
            if type(bound.value) is not bool:
                lowest.append(math.floor(_scaled(bound.value, scale)) + 1)
    return max(*lowest, -_LARGEST_BOUND * abs(scale)) if lowest else None


def _scaled(bound: float, scale: int) -> int | Fraction:
    """By the digits that were written, so that 0.1 is a tenth."""
    return bound * scale if type(bound) is int else Fraction(str(bound)) * scale


def _unscaled(bound: int | None, scale: int) -> float | None:
    if bound is None:
        return None
    return bound / scale if bound % scale else bound // scale
