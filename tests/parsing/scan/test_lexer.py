"""Finding markers in text that may end inside one."""

import pytest

from tests.support.outputs import TOOLS
from toolwire import Content, Parser
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.lexer import Lexer


def test_decided_text_is_not_held():
    parser = Parser("hermes", TOOLS)
    assert list(parser.feed("Hello ")) == [Content("Hello ")]
    assert list(parser.feed("a <")) == [Content("a ")]
    assert list(parser.feed(" b")) == [Content("< b")]


LEXER = Lexer({roles.CALL_OPEN: ("<f={name}>",), roles.CALL_CLOSE: ("</f>",), roles.SECTION_CLOSE: ("</f>\n</all>",)})


def found(text, final=False):
    stop, match = LEXER.search(text, 0, final)
    return text[:stop], match and LEXER.identify(match, stop)


def test_a_marker_gives_its_role_its_place_and_what_stood_in_its_holes():
    _, marker = found("so <f=run> on")
    assert (marker.role, marker.start, marker.end, marker.holes) == (roles.CALL_OPEN, 3, 10, {"name": "run"})


@pytest.mark.parametrize("beginning", ["<", "<f=ru", "</f>", "</f>  </a"])
def test_what_could_still_become_a_marker_or_a_longer_one_is_undecided(beginning):
    assert found("so " + beginning) == ("so ", None)


@pytest.mark.parametrize(
    ("text", "final", "role"),
    [
        ("</f></all>", False, roles.SECTION_CLOSE),
        ("</f> so", False, roles.CALL_CLOSE),
        ("</f>", True, roles.CALL_CLOSE),
    ],
)
def test_the_longest_marker_wins_once_nothing_could_lengthen_it(text, final, role):
    assert found(text, final)[1].role is role
