from types import MappingProxyType

import pytest

from toolwire.json_schema import is_local, narrowest_type_of, resolve, type_of
from toolwire.json_text import ExactNumber

ROOT = {
    "$defs": {"Port": "plain", "a/b": "slash", "a~b": "tilde", "~1": "both", "a b": "space", "": "empty", "0": "key"},
    "anyOf": ["first", {"items": "second's items"}],
}


@pytest.mark.parametrize(
    ("value", "name"),
    [
        ("1", "string"),
        (True, "boolean"),
        (1, "integer"),
        (1.5, "number"),
        (ExactNumber("1.50"), "number"),
        ([], "array"),
        ({}, "object"),
        (None, "null"),
    ],
)
def test_a_value_has_the_name_of_its_json_type(value, name):
    assert type_of(value) == name
    assert narrowest_type_of(value) == name


def test_a_whole_float_is_written_as_a_number_and_validated_as_an_integer():
    assert type_of(1.0) == "number"
    assert narrowest_type_of(1.0) == "integer"


@pytest.mark.parametrize("reference", ["#", "#/", "#/$defs/Port"])
def test_a_pointer_into_the_same_schema_is_local(reference):
    assert is_local(reference)


@pytest.mark.parametrize("reference", ["", "#anchor", "other.json#/a", "https://example.invalid/#/a", None, ["#"]])
def test_no_other_reference_is_local(reference):
    assert not is_local(reference)


@pytest.mark.parametrize(
    ("reference", "target"),
    [
        ("#", ROOT),
        ("#/$defs/Port", "plain"),
        ("#/$defs/a~1b", "slash"),
        ("#/$defs/a~0b", "tilde"),
        ("#/$defs/~01", "both"),
        ("#/%24defs/a%20b", "space"),
        ("#/$defs/", "empty"),
        ("#/$defs/0", "key"),
        ("#/anyOf/1/items", "second's items"),
    ],
)
def test_a_pointer_is_followed_through_keys_escapes_and_positions(reference, target):
    assert resolve(reference, ROOT) == target


def test_any_mapping_is_an_object():
    assert resolve("#/$defs/Port", MappingProxyType(ROOT)) == "plain"


@pytest.mark.parametrize(
    "path", ["missing", "$defs/port", "$defs/Port/0", "anyOf/2", "anyOf/-1", "anyOf/first", "anyOf/²", "anyOf/"]
)
def test_a_pointer_to_nothing_is_a_lookup_error(path):
    with pytest.raises(LookupError):
        resolve(f"#/{path}", ROOT)


def test_a_position_too_long_for_python_to_read_is_a_lookup_error_too():
    with pytest.raises(LookupError):
        resolve("#/anyOf/" + "9" * 5000, ROOT)
