import pytest

from toolwire.format import markers


def test_literal_text_and_holes_alternate():
    assert markers.split_holes("{id}<call {name}>") == ["", "id", "<call ", "name", ">"]
    assert markers.holes("{id}<call {name}>") == ["id", "name"]


@pytest.mark.parametrize("spelling", ['{"name": ', "{}", "{other}", "{ name }", "{Name}"])
def test_other_braces_are_literal_text(spelling):
    assert markers.split_holes(spelling) == [spelling]


def test_the_first_spelling_is_written_with_its_holes_filled():
    assert markers.fill(("<a {name}:{index}>\n", "<b {name}>"), name="f", index=0) == "<a f:0>\n"


def test_a_hole_without_a_value_and_a_marker_without_a_spelling_are_written_as_nothing():
    assert markers.fill(("<a{any}>",)) == "<a>"
    assert markers.fill((), name="f") == ""


def test_a_value_is_written_as_it_is_even_if_it_looks_like_a_hole_or_an_escape():
    assert markers.fill(("<{name} {id}>",), name=r"{id}\1", id="7") == r"<{id}\1 7>"


@pytest.mark.parametrize(
    ("marker", "is_present", "is_written"),
    [
        ((), False, False),
        (("", " \n"), False, False),
        (("", "<a>"), True, False),
        (("\n", "<a>"), True, False),
        (("<a>", ""), True, True),
    ],
)
def test_whitespace_marks_nothing_and_only_the_first_spelling_is_written(marker, is_present, is_written):
    assert markers.is_present(marker) is is_present
    assert markers.is_written(marker) is is_written


def test_spellings_that_mark_something_are_kept_once_and_in_order():
    marker = ("<b>\n", "", "<a>", "<b>", "\n", "<a>")
    assert markers.present(marker) == ("<b>\n", "<a>", "<b>")
    assert markers.stripped(marker) == ("<b>", "<a>")


@pytest.mark.parametrize(
    ("spelling", "stem"),
    [("\n<call>\n", "<call>"), (" <call {name}>", "<call"), ("<a>\n<b={name}>", "<a>\n<b="), ("{name}(", "")],
)
def test_a_stem_is_the_text_before_the_first_hole_without_its_layout(spelling, stem):
    assert markers.stem(spelling) == stem


def test_stems_of_several_markers_leave_out_repeats_and_spellings_that_start_with_a_hole():
    assert markers.stems(("<a {name}>", "<a {id}>"), ("{name}(", "<b>")) == ("<a", "<b>")


def test_an_exact_stem_ends_at_the_first_line_break():
    assert markers.exact_stems(("<a> \n <b={name}>", "<a>", "<c d>")) == ("<a>", "<c d>")


def test_only_whitespace_with_a_line_break_is_layout_inside_a_spelling():
    assert markers.split_layout("<a b> \r\n\n <c>\n<d>") == ["<a b>", "<c>", "<d>"]


def test_literals_are_all_the_text_round_the_holes():
    assert markers.literals(("<a {name} {id}>\n", ""), ("</a>",)) == ["<a", ">", "</a>"]


@pytest.mark.parametrize(
    ("text", "leading", "trailing"), [("\n <a b>\t", "\n ", "\t"), ("<a>", "", ""), ("\n", "\n", "\n"), ("", "", "")]
)
def test_layout_at_the_ends_is_given_exactly(text, leading, trailing):
    assert markers.leading_layout(text) == leading
    assert markers.trailing_layout(text) == trailing
