import ast
import json

import pytest

from toolwire.format.spelling import (
    MAX_NAME,
    can_be_bare,
    double_quoted,
    read_attribute,
    single_quoted,
    write_attribute,
)
from toolwire.format.syntax import EnvelopeBody, LiteralBody, Pair, TaggedBody

ARGUMENT = Pair(('<p name="{key}">',), ("</p>",))
WITH_ENTITIES = TaggedBody(ARGUMENT, entities=True)
STRINGS = ["", "it's", 'say "hi"', "\\", '\\"', "\\'", 'ends in \\\\"', "a\nb\r\t\0\x1f\x7f", "釜山 😀 \u2028"]


@pytest.mark.parametrize("key", ["path", "file-name", "two words", "a.b/c", "$ref", "港", "0", "k" * MAX_NAME])
def test_a_key_without_punctuation_can_be_bare(key):
    assert can_be_bare(key)


@pytest.mark.parametrize("character", "\n:=,<\"'(){}[]")
def test_a_key_with_a_literals_punctuation_needs_quotes(character):
    assert not can_be_bare(f"a{character}b")


@pytest.mark.parametrize("key", ["", " a", "a ", "a\t", "k" * (MAX_NAME + 1)])
def test_a_key_that_is_empty_padded_or_too_long_needs_quotes(key):
    assert not can_be_bare(key)


@pytest.mark.parametrize("text", STRINGS)
def test_json_and_python_both_read_a_string_in_double_quotes(text):
    assert json.loads(double_quoted(text)) == text
    assert ast.literal_eval(double_quoted(text)) == text


@pytest.mark.parametrize("text", STRINGS)
def test_python_reads_a_string_in_single_quotes(text):
    assert ast.literal_eval(single_quoted(text)) == text


def test_only_the_quote_in_use_is_escaped_and_other_scripts_stay_as_they_are():
    assert double_quoted("""港 '" """) == r'''"港 '\" "'''
    assert single_quoted("""港 '" """) == r"""'港 \'" '"""


def test_ampersands_and_double_quotes_are_written_as_entities():
    assert write_attribute(WITH_ENTITIES, """a&b"c'<>""") == "a&amp;b&quot;c'<>"


def test_the_entities_that_are_never_written_are_read_too():
    assert read_attribute(WITH_ENTITIES, "&lt;&gt;&#39; &nbsp; &") == "<>' &nbsp; &"


@pytest.mark.parametrize("text", ['a&b"c', "&quot;", "&amp;lt;", "&&amp"])
def test_reading_undoes_one_level_of_escaping_and_no_more(text):
    assert read_attribute(WITH_ENTITIES, write_attribute(WITH_ENTITIES, text)) == text


@pytest.mark.parametrize("body", [TaggedBody(ARGUMENT), LiteralBody(), EnvelopeBody()])
def test_other_bodies_know_no_entities(body):
    assert write_attribute(body, '&amp;"') == '&amp;"'
    assert read_attribute(body, '&amp;"') == '&amp;"'
