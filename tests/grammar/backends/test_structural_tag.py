"""What keeps xgrammar's compiler quick, and what that may cost."""

import random

import pytest

from tests.support.grammars import STRING, Constraint, tool, written
from toolwire import build_grammar

MANY_TOOLS = [tool(f"other_{number}", {f"key_{number}_{key}": STRING for key in range(4)}) for number in range(50)]


def bounded(most, format="hermes", others=MANY_TOOLS):
    tools = [tool("f", {"text": STRING | {"maxLength": most}}), *others]
    return Constraint("xgrammar", format, tools, parallel_calls=False)


@pytest.mark.parametrize(("most", "others"), [(280, []), (1000, MANY_TOOLS)], ids=["few tools", "a long bound"])
def test_a_string_of_many_lines_reaches_its_bound_with(most, others):
    assert bounded(most, others=others).accepts(written("hermes", ("f", {"text": "a\n" * (most // 3)})))


def test_each_tool_stands_once_in_a_tag():
    tag = build_grammar("hermes", [tool("f", {"the_only_key": STRING})], syntax="xgrammar", tool_choice="auto").text
    assert tag.count("the_only_key") == 1


@pytest.mark.parametrize("format", ["hermes", "kimi_k2", "olmo3", "harmony"])
def test_a_bounded_string_between_quotes_needs_no_character_budget(format):
    assert "max_chars" not in bounded(280, format).grammar.text


def test_many_different_bounds_do_not_swell_a_tag():
    properties = {f"key{most}": STRING | {"maxLength": most} for most in range(100, 1000, 10)}
    assert len(build_grammar("hermes", [tool("f", properties)], syntax="xgrammar").text) < 50_000


@pytest.mark.parametrize("format", ["hermes", "olmo3", "qwen3_xml"])
@pytest.mark.parametrize("most", [17, 64, 280, 1024])
def test_a_string_with_no_escape_reaches_its_bound_and_none_passes_it(format, most):
    grammar = bounded(most, format)
    assert grammar.accepts(written(format, ("f", {"text": "é" * most})))
    draw = random.Random(most)
    for share in (0, 0.01, 0.1, 0.9):
        text = "".join(draw.choices("x\n", [1 - share, share], k=most - 1))
        assert not grammar.accepts(written(format, ("f", {"text": f"x{text}x"})))


@pytest.mark.parametrize("most", [17, 64, 280, 512])
def test_an_escape_costs_at_most_a_64th_of_the_bound_and_a_quarter_of_the_run_before_it(most):
    grammar = bounded(most)
    draw = random.Random(most)
    for longest_run in (1, 10, most // 2):
        text = ""
        room = most
        while (cost := (run := draw.randint(0, longest_run)) * 1.25 + 1 + most / 64) <= room:
            text += "x" * run + "\n"
            room -= cost
        assert grammar.accepts(written("hermes", ("f", {"text": text + "x" * int(room)})))
