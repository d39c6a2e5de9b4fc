"""Which whitespace in prose is layout."""

import pytest

from tests.support.outputs import hermes, read


@pytest.mark.parametrize("text", ["  indented\n\n", "\n", "a\r\nb\r\n", "x" + "\n" * 600 + "y", "``", "<tool"])
def test_plain_text_comes_back_exactly(text):
    assert read(text, "hermes").content == text


def test_newlines_next_to_markers_are_layout():
    turn = read(f"<think>\nHm.\n</think>\n\n  One.\n{hermes()}\n{hermes()}\nTwo.", "hermes")
    assert (turn.reasoning, turn.content) == ("Hm.", "  One.\n\nTwo.")
