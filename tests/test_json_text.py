import json
import numbers

import pytest

from toolwire.json_text import ExactNumber, dumps, load_object

RESPELLED = ["1.50", "1e3", "1E+3", "1E400", "-0", "0.1234567890123456789012", "1e-400", "9" * 5000]


@pytest.mark.parametrize("digits", RESPELLED, ids=lambda digits: digits[:10])
def test_a_number_that_python_would_respell_keeps_its_digits(digits):
    text = f'{{"x": {digits}}}'
    assert load_object(text) == {"x": ExactNumber(digits)}
    assert dumps(load_object(text)) == text


@pytest.mark.parametrize("value", [0, -7, 2**70, 1.5, 1.0, -0.0, 1e22])
def test_any_other_number_is_pythons_own(value):
    loaded = load_object(json.dumps({"x": value}))["x"]
    assert (type(loaded), loaded) == (type(value), value)


def test_a_template_sees_an_exact_number_as_a_number_and_prints_its_digits():
    number = ExactNumber("1.50")
    assert isinstance(number, numbers.Number)
    assert f"{number} {[number]}" == "1.50 [1.50]"


def test_exact_numbers_keep_their_places_among_nulls_and_strings_that_look_like_them():
    text = '{"a": [null, 1.50, null, 2.50, 3.50], "null": "null", "b": {"c": 1e3, "d": null}, "e": "1.50"}'
    assert dumps(load_object(text)) == text


def test_an_exact_number_may_stand_alone_or_twice():
    number = ExactNumber("1.50")
    assert dumps(number) == "1.50"
    assert dumps([number, number]) == "[1.50, 1.50]"


@pytest.mark.parametrize("layout", [{}, {"indent": 2}, {"separators": (",", ":")}, {"sort_keys": True}])
def test_layout_is_that_of_the_standard_library(layout):
    expected = json.dumps({"z": [1.25, {}], "a": 1.25}, **layout).replace("1.25", "1.50")
    assert dumps(load_object('{"z": [1.50, {}], "a": 1.50}'), **layout) == expected


def test_other_scripts_are_escaped_only_on_request():
    assert dumps("港") == '"港"'
    assert dumps("港", ensure_ascii=True) == '"\\u6e2f"'


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[1]", "another kind of value"),
        ("null", "another kind of value"),
        ('{"x": NaN}', "NaN is not JSON"),
        ('{"x": [-Infinity]}', "-Infinity is not JSON"),
        ('{"x": 1', "Expecting"),
        ("{} {}", "Extra data"),
    ],
)
def test_only_one_whole_json_object_is_loaded(text, complaint):
    with pytest.raises(ValueError, match=complaint):
        load_object(text)


def test_a_value_that_is_not_json_is_refused_by_its_type():
    with pytest.raises(TypeError, match="type set is not JSON"):
        dumps([ExactNumber("1.50"), {1}])
