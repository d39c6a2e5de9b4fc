"""Numbers within bounds, where no backend's compiler spells them for us."""

import jsonschema
import pytest

from tests.support.grammars import Constraint, tool, written


@pytest.mark.parametrize("kind", ["integer", "number"])
@pytest.mark.parametrize(("low", "high"), [(0, 0), (-1, 1), (0.25, 10.5), (-101, -9.75), (7, None), (None, -0.5)])
def test_our_own_rules_take_exactly_the_numbers_within_bounds(kind, low, high):
    bounds = {keyword: bound for keyword, bound in (("minimum", low), ("maximum", high)) if bound is not None}
    grammar = Constraint("lark", "olmo3", [tool("f", {"a": {"type": kind} | bounds})])
    values = [*range(-110, 111), *(eighths / 8 for eighths in range(-90, 91) if eighths % 8)]
    fitting = [value for value in values if jsonschema.Draft202012Validator({"type": kind} | bounds).is_valid(value)]
    assert [value for value in values if grammar.accepts(written("olmo3", ("f", {"a": value})))] == fitting
