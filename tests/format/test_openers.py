import pytest

from toolwire.format.openers import Wrapping, call_starts, variants
from toolwire.format.spec import Format
from toolwire.format.syntax import EnvelopeBody, LiteralBody, Pair, Syntax

NAMED_CALL = Pair(("<call {name}>", "<use {name}>"), ("</call>",))
PLAIN_CALL = Pair(("<call>\n",), ("\n</call>",))
NAME_ALONE = Pair(("{name}",))
SECTION = Pair(("\n<calls>",), ("</calls>",))


def openers_of(*syntaxes, **fields):
    return [(variant.wrapping, variant.openers) for variant in variants(Format("mine", syntaxes, **fields))]


def test_a_call_with_a_marker_begins_at_the_stem_of_any_spelling():
    assert openers_of(Syntax(LiteralBody(), NAMED_CALL)) == [(Wrapping.WRAPPED, ("<call", "<use"))]


def test_a_call_whose_section_was_not_opened_is_an_orphan():
    syntax = Syntax(LiteralBody(), NAMED_CALL, SECTION)
    assert openers_of(syntax) == [(Wrapping.WRAPPED, ("<calls>",)), (Wrapping.ORPHAN, ("<call", "<use"))]


def test_an_orphans_syntax_lacks_only_the_opener_that_was_left_out():
    syntax = Syntax(LiteralBody(), NAMED_CALL, SECTION)
    written, orphan = variants(Format("mine", (syntax,)))
    assert written.syntax == syntax
    assert orphan.syntax == Syntax(LiteralBody(), NAMED_CALL, Pair((), SECTION.close))


def test_an_envelope_without_its_opener_is_an_orphan_only_if_it_starts_with_its_name():
    assert openers_of(Syntax(EnvelopeBody(), PLAIN_CALL)) == [
        (Wrapping.WRAPPED, ("<call>",)),
        (Wrapping.ORPHAN, ('{\n"name"',)),
    ]


@pytest.mark.parametrize(
    "syntax",
    [
        pytest.param(Syntax(LiteralBody(), Pair(NAMED_CALL.open), SECTION), id="no closer would show the call"),
        pytest.param(Syntax(EnvelopeBody(), Pair(("<call {id}>",), ("</call>",))), id="the opener holds the id"),
        pytest.param(Syntax(EnvelopeBody(name=(), arguments=()), PLAIN_CALL), id="any object would be a call"),
    ],
)
def test_some_calls_cannot_be_orphans(syntax):
    assert [wrapping for wrapping, _ in openers_of(syntax)] == [Wrapping.WRAPPED]


def test_a_bare_envelope_may_start_with_any_of_its_keys():
    syntax = Syntax(EnvelopeBody(name=("tool",), arguments=("input",), id=("ref",)))
    assert openers_of(syntax) == [(Wrapping.BARE, ('{\n"tool"', '{\n"input"', '{\n"ref"', '{\n"type"'))]


def test_a_bare_list_of_python_calls_begins_with_its_bracket_and_a_name():
    assert openers_of(Syntax(LiteralBody("python"), NAME_ALONE, array=True)) == [(Wrapping.BARE, ("[\n{name}(",))]


def test_a_plain_word_opens_a_list_only_together_with_its_bracket():
    syntax = Syntax(EnvelopeBody(), section=Pair(("functools", "<calls>")), array=True)
    assert openers_of(syntax) == [(Wrapping.WRAPPED, ("functools\n[", "<calls>"))]


def test_in_a_series_of_messages_a_header_is_matched_whole_and_has_no_orphan():
    syntax = Syntax(LiteralBody(), NAMED_CALL, Pair(("<to {name}>",)))
    assert openers_of(syntax, message=Pair(("<start>",), ("<end>",))) == [(Wrapping.WRAPPED, ("<to {name}>",))]


def test_syntaxes_keep_their_order_and_each_orphan_follows_its_own():
    found = openers_of(Syntax(EnvelopeBody(), PLAIN_CALL), Syntax(LiteralBody("python"), NAME_ALONE))
    assert [wrapping for wrapping, _ in found] == [Wrapping.WRAPPED, Wrapping.ORPHAN, Wrapping.BARE]


@pytest.mark.parametrize(
    ("body", "call", "starts"),
    [
        (LiteralBody(), NAMED_CALL, ("<call", "<use")),
        (LiteralBody("python"), NAME_ALONE, ("{name}(",)),
        (LiteralBody("json"), NAME_ALONE, ("{name}{",)),
        (EnvelopeBody(), Pair(), ("{",)),
    ],
)
def test_inside_a_section_a_call_starts_at_its_marker_or_else_at_its_bracket(body, call, starts):
    assert call_starts(Syntax(body, call, SECTION)) == starts
