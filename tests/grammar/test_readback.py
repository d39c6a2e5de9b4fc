"""Names and keys that the parser could not read back from a format."""

import pytest

from tests.support.grammars import tool
from toolwire import InputError, build_grammar


@pytest.mark.parametrize(("format", "name"), [("olmo3", "get weather"), ("glm", "a<b"), ("minimax_m2", 'a"b')])
def test_a_name_that_the_format_cannot_carry_is_refused(format, name):
    with pytest.raises(InputError, match="cannot be written"):
        build_grammar(format, [tool(name, {})])


def test_a_key_that_the_format_cannot_carry_is_reported():
    tools = [tool("f", {"a>b": {}, "a b": {}})]
    lost = "tool 'f': the key 'a>b', which the format qwen3_xml cannot carry"
    assert build_grammar("qwen3_xml", tools).unenforced == (lost,)
    assert build_grammar("glm", tools).unenforced == build_grammar("hermes", tools).unenforced == ()
