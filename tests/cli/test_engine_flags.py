import pytest

from tests.support.templates import trl_template
from tests.support.upstream import Upstream
from toolwire.cli.engine_flags import engine_options
from toolwire.cli.flags import build_parser
from toolwire.errors import InputError

TWO = ["--upstream", "http://127.0.0.1:1", "--upstream", "http://127.0.0.1:2"]


def options(*words):
    return engine_options(build_parser().parse_args(["serve", *words]))


@pytest.mark.parametrize(
    ("given", "keys"),
    [([], ["for all", "second"]), ([""], ["for all", "second"]), (["k"], ["k", "k"]), (["k", ""], ["k", None])],
)
def test_a_key_is_for_all_upstreams_or_for_each(monkeypatch, given, keys):
    monkeypatch.setenv("TOOLWIRE_UPSTREAM_KEY", "for all")
    monkeypatch.setenv("TOOLWIRE_UPSTREAM_KEY_2", "second")
    assert [each.upstream_key for each in options(*TWO, *(f"--upstream-key={key}" for key in given))] == keys


def test_an_engine_is_for_all_upstreams_or_for_each():
    assert [each.engine for each in options(*TWO, "--engine=vllm")] == ["vllm", "vllm"]
    assert [each.engine for each in options(*TWO, "--engine=vllm", "--engine=auto")] == ["vllm", "auto"]
    with pytest.raises(InputError, match="--engine is given 3 times, and --upstream 2 times"):
        options(*TWO, *["--engine=vllm"] * 3)


def test_with_one_upstream_the_last_of_a_repeated_flag_counts():
    (only,) = options(*TWO[:2], "--engine=vllm", "--engine=sglang", "--upstream-key=a", "--upstream-key=b")
    assert (only.engine, only.upstream_key) == ("sglang", "b")


def test_try_asks_the_upstream_that_lists_the_model(toolwire):
    with Upstream("vllm") as one, Upstream("vllm", model=str(trl_template("qwen3"))) as two:
        two.routes["/v1/models"]["data"][0]["id"] = "wanted"
        two.say("From the second.")
        printed = toolwire("try", "--model", "wanted", "--upstream", one.url, "--upstream", two.url).out
    assert "From the second." in printed
