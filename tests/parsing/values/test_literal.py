"""Literals as JSON text."""

import pytest

from tests.support.outputs import calls, codes, glm, hermes, olmo, read


def test_numbers_keep_their_digits():
    arguments = '{"a": 1.50, "b": 1E400, "c": -0, "d": 123456789012345678901234567890}'
    assert read(hermes(arguments), "hermes").tool_calls[0].arguments == arguments
    assert read(glm(tries="100e-2"), "glm").tool_calls[0].arguments == '{"tries": 100e-2}'


@pytest.mark.parametrize(
    ("spelled", "value"),
    [
        (r"'it\'s \x41\101\U0001F30A \d'", "it's AA🌊 \\d"),
        ('"""a "b"\n"""', 'a "b"\n'),
        ("(1, .5, 2., +3, 1_000,)", [1, 0.5, 2.0, 3, 1000]),
        ("{1: None, 'b': [True]}", {"1": None, "b": [True]}),
        ('""', ""),
    ],
)
def test_python_literals_are_translated(spelled, value):
    turn = read(olmo(f"ping(x={spelled})"), "olmo3", tools=None)
    assert (calls(turn), codes(turn)) == ([("ping", {"x": value})], [])
