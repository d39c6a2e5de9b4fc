import asyncio
import json
from contextlib import ExitStack

import pytest

from tests.support.engines import Opened, byte_model
from tests.support.templates import trl_template
from tests.support.upstream import NEVER, Reply, Upstream, frame
from toolwire.engines.base import Generation, Outcome
from toolwire.engines.errors import ContextOverflow, EngineError, EngineRefusal, EngineTimeout
from toolwire.engines.remote import stream
from toolwire.engines.remote.vllm import PROBE_WORD

TEMPLATE = str(trl_template("qwen2_5"))
HELLO = Generation("Hello")
every_engine = pytest.mark.parametrize("name", ["openai", "vllm", "sglang", "llama.cpp"])
# For what tests/servers checks on vLLM and SGLang themselves.
other_engines = pytest.mark.parametrize("name", ["openai", "llama.cpp"])


@pytest.fixture
def connect(monkeypatch):
    monkeypatch.setattr(stream, "USAGE_WAIT", 600)  # However busy the machine is, the usage arrives.
    with ExitStack() as stack:

        def connect(name, model=TEMPLATE, routes=(), context=32768, **options):
            upstream = stack.enter_context(Upstream(name, context=context))
            upstream.routes.update(routes)
            return upstream, stack.enter_context(Opened(model, upstream.url, name, **options))

        yield connect


def chunk(text, finish=None):
    return frame({"choices": [{"text": text, "finish_reason": finish}]})


@other_engines
@pytest.mark.parametrize("finish", ["stop", "length"])
def test_text_finish_and_usage_arrive(connect, name, finish):
    upstream, opened = connect(name)
    upstream.say(Reply("é\r\n\u2028😀" * 20, finish=finish, prompt_tokens=9, cached_tokens=5))
    assert opened.generate(HELLO) == ("é\r\n\u2028😀" * 20, Outcome(finish, 9, 5, 25))


@other_engines
def test_closing_the_stream_hangs_up_on_the_upstream(connect, name):
    upstream, opened = connect(name)
    upstream.say(Reply("one two six ", finish="stall"))
    text, outcome = opened.generate(HELLO, pieces=2)
    assert (text, outcome.finish, outcome.completion_tokens) == ("one two ", None, 2)
    assert upstream.exchanges[0].wait().disconnected


@every_engine
def test_leaving_during_prefill_hangs_up_too(connect, name):
    upstream, opened = connect(name)
    upstream.say(Reply(prefill=NEVER))

    async def leave():
        task = asyncio.create_task(opened.collect(HELLO))
        while not upstream.exchanges:
            await asyncio.sleep(0.01)
        task.cancel()
        await asyncio.wait([task])

    opened.run(leave())
    assert upstream.exchanges[0].wait().disconnected


@pytest.mark.parametrize("name", ["vllm", "sglang", "llama.cpp"])
def test_usage_of_a_cut_stream_is_the_engines_own(connect, name):
    upstream, opened = connect(name)
    upstream.say(Reply("x" * 400, tokens_per_piece=3, prompt_tokens=9))
    _, outcome = opened.generate(HELLO, pieces=2)
    assert (outcome.prompt_tokens, outcome.completion_tokens) == (9, 6)


def test_usage_of_a_cut_stream_is_counted_here_if_the_server_gives_none(connect, tmp_path):
    upstream, opened = connect("openai", byte_model(tmp_path))
    upstream.say("x" * 400)
    _, outcome = opened.generate(Generation("Hello", [1, 2, 3, 4, 5]), pieces=2)
    assert (outcome.prompt_tokens, outcome.completion_tokens) == (5, 8)


def test_a_reader_that_stops_at_the_last_piece_still_has_the_usage(connect):
    upstream, opened = connect("openai")
    usage = {"prompt_tokens": 7, "completion_tokens": 3, "prompt_tokens_details": {"cached_tokens": 4}}
    upstream.say(Reply([chunk("end", "stop"), frame({"choices": [], "usage": usage})], finish="eof", delay=0.01))
    assert opened.generate(HELLO, pieces=1) == ("end", Outcome("stop", 7, 4, 3))


@every_engine
@pytest.mark.parametrize("fault", ["die", "eof"])
def test_a_stream_that_breaks_off_is_an_error(connect, name, fault):
    upstream, opened = connect(name)
    upstream.say(Reply("some text", finish=fault))
    with pytest.raises(EngineError, match=r"broke off|before the generation finished"):
        opened.generate(HELLO)


@pytest.mark.parametrize("reply", [Reply("text", finish="stall"), Reply(prefill=NEVER)])
def test_silence_times_out(connect, reply):
    upstream, opened = connect("openai", timeout=0.2)
    upstream.say(reply)
    with pytest.raises(EngineTimeout, match=r"nothing for 0\.2 seconds"):
        opened.generate(HELLO)


@pytest.mark.filterwarnings("error")
def test_a_long_prompt_is_sent_whole_with_its_length(connect):
    upstream, opened = connect("openai")
    opened.generate(Generation("é" * 2_000_000))
    (exchange,) = upstream.exchanges
    assert exchange.prompt == "é" * 2_000_000 and int(exchange.headers["Content-Length"]) > 4_000_000


@pytest.mark.parametrize(
    ("event", "message"),
    [
        (b"data: {broken\n\n", "broken event"),
        (b'data: {"choices": [{"text": 5}]}\n\n', "broken event"),
        (b'data: {"choices": [{"text": "\xff"}]}\n\n', "broken event"),
        (b'data: {"x": ' + b"[" * 100_000 + b"\n\n", "broken event"),
        (b"data: " + b"x" * 17_000_000, "longer than"),
        (b"data: [DONE]\n\n", "before the generation finished"),
        (chunk("", "abort"), "gave up"),
        (frame({"error": {"message": "out of memory", "code": 500}}), "failed: out of memory"),
        (frame({"object": "error", "message": "out of memory"}), "failed: out of memory"),
        (frame({"choices": [{"text": "", "finish_reason": "stop"}], "error": "out of memory"}), "failed: out of mem"),
        (b'error: {"message": "out of memory"}\n\n', "failed: out of memory"),
    ],
    ids=range(11),
)
def test_a_bad_event_is_an_error_even_if_a_clean_end_follows(connect, event, message):
    upstream, opened = connect("openai")
    upstream.say(Reply(["text", event]))
    with pytest.raises(EngineError, match=message):
        opened.generate(HELLO)


def test_a_last_event_needs_no_line_end(connect):
    upstream, opened = connect("openai")
    upstream.say(Reply([chunk("Hi"), chunk("!", "stop").rstrip()], finish="eof"))
    assert opened.generate(HELLO) == ("Hi!", Outcome("stop", None, None, 2))


def test_silence_after_the_finish_costs_only_the_usage(connect, monkeypatch):
    upstream, opened = connect("openai")
    monkeypatch.setattr(stream, "USAGE_WAIT", 0.01)
    upstream.say(Reply([chunk("Hi", "stop")], finish="stall"))
    assert opened.generate(HELLO) == ("Hi", Outcome("stop", None, None, 1))


def test_an_unknown_finish_reason_is_not_a_natural_stop(connect):
    upstream, opened = connect("openai")
    upstream.say(Reply([chunk("rm -rf build", "repetition")], finish="eof"))
    assert opened.generate(HELLO)[1].finish == "length"


@pytest.mark.parametrize(
    "error",
    [
        {"error": {"type": "exceed_context_size_error", "message": "too long", "n_prompt_tokens": 900, "n_ctx": 512}},
        {"message": "This model's maximum context length is 512 tokens. Your prompt contains 900 input tokens"},
        {"message": "The decoder prompt (length 900) is longer than the maximum model length of 512."},
        {"message": "The input (900 tokens) is longer than the model's context length (512 tokens)."},
        {"message": "Input length (900 tokens) exceeds the maximum allowed length (512 tokens)."},
    ],
)
def test_each_engines_overflow_is_recognised_with_its_sizes(connect, error):
    upstream, opened = connect("openai")
    upstream.say(Reply(status=400, error=error))
    with pytest.raises(ContextOverflow, match="prompt is too long: 900 tokens > 512 maximum"):
        opened.generate(HELLO)


def test_a_prompt_that_fits_is_asked_again_with_the_room_that_is_left(connect):
    upstream, opened = connect("sglang")
    message = (
        "This model's maximum context length is 512 tokens on this server. You requested a total of 1500 tokens: "
        "500 tokens from the input messages and 1000 tokens for the completion."
    )
    upstream.say(Reply(status=400, error={"message": message}), "fine")
    assert opened.generate(Generation("Hello", max_tokens=1000))[0] == "fine"
    assert [exchange.body["max_tokens"] for exchange in upstream.exchanges] == [1000, 12]


def test_a_limit_above_a_context_that_we_did_not_know_is_lowered_to_it(connect):
    upstream, opened = connect("openai")
    message = "max_tokens=32000 cannot be greater than max_model_len=512. Please request fewer output tokens."
    upstream.say(Reply(status=400, error={"error": {"message": message}}), "fine")
    assert opened.generate(Generation("Hello", max_tokens=32000))[0] == "fine"
    assert [exchange.body["max_tokens"] for exchange in upstream.exchanges] == [32000, 512]


@pytest.mark.parametrize(("status", "kind"), [(400, EngineRefusal), (422, EngineRefusal), (500, EngineError)])
def test_the_upstreams_complaint_is_passed_on_as_plain_text_without_our_key(connect, status, kind):
    upstream, opened = connect("openai", upstream_key="sk-secret")
    upstream.say(Reply(status=status, error={"error": {"message": "no\x1b[2J for sk-secret"}}))
    with pytest.raises(EngineError, match=r"no \[2J for \[key\]") as raised:
        opened.generate(HELLO)
    assert type(raised.value) is kind
    assert upstream.exchanges[0].headers["Authorization"] == "Bearer sk-secret"


def test_a_connection_dropped_before_any_reply_is_tried_once_more(connect):
    upstream, opened = connect("openai")

    def drop_the_first(body):
        if len(upstream.exchanges) == 1:
            upstream.drop_connections()
        return "fine"

    upstream.script = drop_the_first
    assert opened.generate(HELLO)[0] == "fine"


@pytest.mark.parametrize(
    ("name", "wanted", "sent"),
    [("vllm", None, 990), ("vllm", 32000, 990), ("vllm", 5, 5), ("sglang", None, 926), ("openai", None, 8192)],
)
def test_the_limit_is_always_stated_and_fits_the_context(connect, name, wanted, sent):
    upstream, opened = connect(name, context=1000)
    opened.generate(Generation("", list(range(10)), wanted))
    assert upstream.exchanges[0].body["max_tokens"] == sent


@other_engines
def test_ids_are_sent_to_engines_that_take_them(connect, name):
    upstream, opened = connect(name)
    opened.generate(Generation("Hello", [1, 2]))
    assert upstream.exchanges[0].prompt == ("Hello" if name == "openai" else [1, 2])


@pytest.mark.parametrize(("name", "switch"), [("sglang", "add_special_tokens"), ("llama.cpp", "add_special")])
@pytest.mark.parametrize(("bos", "sent"), [([256], "Hi"), ([], "<s>Hi")])
def test_text_gives_up_its_bos_only_to_an_engine_that_adds_one(connect, tmp_path, name, switch, bos, sent):
    routes = {"/tokenize": lambda body: {"tokens": [*bos, 7] if body[switch] else [7]}}
    upstream, opened = connect(name, byte_model(tmp_path), routes)
    opened.generate(Generation("<s>Hi"))
    assert upstream.exchanges[0].prompt == sent
    assert opened.run(opened.engine.count_tokens("a")) == 1


@pytest.mark.parametrize("name", ["vllm", "sglang"])
def test_special_tokens_are_kept_and_stop_tokens_passed(connect, tmp_path, name):
    upstream, opened = connect(name, byte_model(tmp_path))
    opened.generate(Generation("Hi", extra={"stop_token_ids": [9]}))
    body = upstream.exchanges[0].body
    assert (body["skip_special_tokens"], body["stop_token_ids"]) == (False, [258, 9])
    assert "stop" not in body


def test_llama_server_is_told_to_keep_the_markers(connect, tmp_path):
    upstream, opened = connect("llama.cpp", byte_model(tmp_path, special=["<tool_call>", "</tool_call>"]))
    opened.generate(Generation("Hi", sampling={"repetition_penalty": 1.1}))
    body = upstream.exchanges[0].body
    assert {"<tool_call>", "</tool_call>", "<|im_end|>"} <= set(body["preserved_tokens"])
    assert (body["n_predict"], body["repeat_penalty"]) == (-1, 1.1)


def test_llama_servers_own_end_token_is_not_text(connect):
    upstream, opened = connect("llama.cpp", routes={"/props": {"eos_token": "<|im_end|>"}})
    upstream.say(Reply(['{"a": "b', "<|im_end|>"]))
    assert opened.generate(HELLO) == ('{"a": "b', Outcome("stop", 11, 0, 2))


@every_engine
def test_parameters_pass_through_but_cannot_replace_ours(connect, name):
    upstream, opened = connect(name)
    generation = Generation("Hi", sampling={"top_k": 3}, extra={"priority": 1, "prompt": "x", "echo": True, "n": 9})
    opened.generate(generation)
    body = upstream.exchanges[0].body
    assert (body["top_k"], body["priority"], body["prompt"]) == (3, 1, "Hi")
    assert "echo" not in body and "n" not in body
    assert opened.engine.unsupported(generation) == ["prompt", "echo", "n"]


@pytest.mark.parametrize("ours", [None, 'root ::= "a"'])
def test_llama_server_never_gets_a_clients_grammar(connect, ours):
    upstream, opened = connect("llama.cpp")
    extra = {"grammar": "root ::= nothing", "grammar_lazy": True, "grammar_triggers": [{"type": 1, "value": "x"}]}
    generation = Generation("Hi", extra=extra, grammar=ours)
    opened.generate(generation)
    body = upstream.exchanges[0].body
    assert body.get("grammar") == ours
    assert "grammar_lazy" not in body and "grammar_triggers" not in body
    assert opened.engine.unsupported(generation) == list(extra)


def test_an_engines_own_constraint_gives_way_to_our_grammar(connect):
    _, opened = connect("sglang")
    assert opened.engine.unsupported(Generation("Hi", extra={"regex": "a"})) == []
    assert opened.engine.unsupported(Generation("Hi", extra={"regex": "a"}, grammar="{}")) == ["regex"]


def test_a_strict_server_is_not_sent_again_what_it_refused(connect, tmp_path):
    upstream, opened = connect("openai", byte_model(tmp_path))

    def strict(body):
        unknown = [name for name in body if "special" in name]
        return Reply(status=422, error={"detail": f"Unexpected fields: {unknown}"}) if unknown else "fine"

    upstream.script = strict
    assert [opened.generate(Generation("<s>Hi"))[0] for _ in range(2)] == ["fine", "fine"]
    assert [exchange.prompt for exchange in upstream.exchanges] == ["<s>Hi", "Hi", "Hi"]


def test_one_clients_bad_request_changes_nothing_for_the_next(connect):
    upstream, opened = connect("openai")
    upstream.script = lambda body: Reply(status=400, error={"message": json.dumps(body)}) if "top_k" in body else "ok"
    with pytest.raises(EngineRefusal):
        opened.generate(Generation("Hi", sampling={"top_k": -5}))
    opened.generate(HELLO)
    assert upstream.exchanges[-1].body["skip_special_tokens"] is False


@every_engine
def test_health_follows_the_upstream(connect, name):
    upstream, opened = connect(name)
    assert opened.run(opened.engine.healthy())
    upstream.loading = True
    assert not opened.run(opened.engine.healthy())
    upstream.loading = False
    upstream.stop()
    assert not opened.run(opened.engine.healthy())
    with pytest.raises(EngineError, match="Cannot reach"):
        opened.generate(HELLO)
    upstream.start()
    assert opened.run(opened.engine.healthy())


def test_many_streams_run_at_once_and_each_gets_its_own_text(connect):
    upstream, opened = connect("vllm")
    upstream.script = lambda body: Reply(body["prompt"] * 5, finish="stall")
    prompts = [f"{number:04}" for number in range(200)]

    async def hold_all_open():
        texts = [opened.engine.generate(Generation(prompt), Outcome()) for prompt in prompts]
        firsts = await asyncio.gather(*map(anext, texts))
        active = upstream.active
        await asyncio.gather(*(text.aclose() for text in texts))
        return firsts, active

    assert opened.run(hold_all_open()) == (prompts, 200)
    assert all(exchange.wait().disconnected for exchange in upstream.exchanges)


@pytest.mark.parametrize("status", [400, 500])
def test_vllm_that_refuses_our_grammars_or_fails_on_them_is_given_none(caplog, status):
    with Upstream("vllm") as upstream:
        upstream.obeys_probes = False
        upstream.script = lambda body: Reply(status=status) if "structured_outputs" in body else "Hi"
        with Opened(TEMPLATE, upstream.url) as opened:
            assert opened.engine.grammar_syntax is None
    assert "does not apply our grammars" in caplog.text


@pytest.mark.parametrize("status", [429, 500])
def test_vllm_that_is_busy_or_fails_on_everything_is_waited_for(status):
    with Upstream("vllm") as upstream:
        upstream.obeys_probes = False
        upstream.say(Reply(status=status))
        with pytest.raises(EngineError):
            Opened(TEMPLATE, upstream.url)


def test_vllm_keeps_its_grammars_after_one_passing_fault():
    with Upstream("vllm") as upstream:
        upstream.obeys_probes = False
        upstream.say(Reply(status=500), "Hi", PROBE_WORD)
        with Opened(TEMPLATE, upstream.url) as opened:
            assert opened.engine.grammar_syntax == "xgrammar"
