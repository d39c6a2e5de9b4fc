import json

import pytest

from benchmarks.models import terse
from benchmarks.models.client import read_stream
from benchmarks.models.runs import BEHIND, Saved, Subject, Suite, ask_all
from benchmarks.models.scoring import Outcome, score
from tests.support.processes import toolwire_serve
from tests.support.templates import trl_template
from tests.support.upstream import Upstream

CALL = '<tool_call>\n{"name": "weather", "arguments": {"city": "Oslo"}}\n</tool_call>'


def test_a_run_through_the_gateway_is_saved_and_resumes_with_what_is_missing(tmp_path):
    prompts = []

    def answer(body):
        prompts.append(body["prompt"])
        return CALL

    oslo, other = terse.cases()[:2]
    subject = Subject("model", "hub/id", "Q8_0", 4096, [])
    with Upstream("vllm") as upstream, toolwire_serve(trl_template("qwen2_5"), "--upstream", upstream.url) as url:
        upstream.script = answer
        for suite in (Suite("Part", [oslo]), Suite("Whole", [oslo, other])):
            ask_all(url, suite, subject.fields_for(BEHIND), Saved(tmp_path, subject, BEHIND))
    assert len(prompts) == 2
    replies = Saved(tmp_path, subject, BEHIND).replies
    assert [score(sample.case, replies[sample.key]) for sample in suite.samples] == [Outcome.RIGHT, Outcome.WRONG]
    assert all(reply.raw == CALL and reply.completion_tokens > 0 for reply in replies.values())


def event(chunk):
    return f"data: {json.dumps(chunk)}\n".encode()


def test_an_error_in_a_stream_is_a_reply_but_a_stream_that_breaks_off_is_none():
    start = event({"choices": [{"delta": {"content": "Hi"}}]})
    assert "bad call" in read_stream([start, event({"error": {"message": "bad call"}})]).error
    with pytest.raises(ConnectionError):
        read_stream([start])
