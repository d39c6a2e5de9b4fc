import pytest
import uvloop

from benchmarks import gateway
from tests.support.templates import trl_template


@pytest.mark.parametrize("engine", ["openai", "vllm"])
def test_the_gateway_starts_and_answers_before_the_benchmarks_upstream(engine):
    with (
        gateway.server("benchmarks.servers", "upstream", "{port}") as upstream,
        gateway.serve(trl_template("qwen3"), upstream.url, engine) as served,
    ):
        assert uvloop.run(gateway._load(upstream.url, served.url, ["Hi", "."], 0, 1, expected=b'"Hi"')) == 2
