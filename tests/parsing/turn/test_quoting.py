"""Calls in Markdown code."""

import pytest

from tests.support.outputs import RUN, TOOLS, calls, glm, hermes, read
from tests.support.streaming import stream
from toolwire import Content


@pytest.mark.parametrize("form", ["```\n{}\n```", "~~~xml\n{}\nmore", "See: ```xml\n{}\n``` ok", "Like `{}` here"])
def test_a_quoted_call_is_text(form):
    text = form.format(hermes())
    assert stream(text, "hermes", TOOLS)[1] == [Content(text)]


def test_a_call_in_a_fence_that_is_still_open_at_a_natural_stop_is_real():
    assert calls(read("```\n" + hermes(), "hermes")) == [RUN]
    assert calls(read("```\n" + hermes(), "hermes", finish="length")) == []


@pytest.mark.parametrize("before", ["```sh\nls\n```", "```ls```\n", "Run `ls`", "Three ``` marks. "])
def test_a_call_after_closed_code_is_real(before):
    assert calls(read(before + glm(cmd="ls") + "Done.", "glm")) == [RUN]
