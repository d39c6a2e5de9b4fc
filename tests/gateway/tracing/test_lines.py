"""One line of the log for each request."""

import gc
import json
import logging
import re
import threading

import pytest

from tests.support.gateway import PATHS, call, eventually, gateway_for, malformed_call, question, think
from tests.support.upstream import Reply
from toolwire.gateway.tracing.lines import JsonFormatter
from toolwire.gateway.tracing.summary import MAX_CALLS
from toolwire.gateway.tracing.trace import RequestTrace


@pytest.fixture
def record_of(caplog):
    caplog.set_level(logging.INFO, "toolwire")

    def find(word):
        (record,) = eventually(lambda: [each for each in caplog.records if word in each.getMessage()])
        return record

    return find


@pytest.fixture
def fields_of(record_of):
    return lambda answer: json.loads(JsonFormatter().format(record_of(answer.id)))


def test_a_line_tells_what_became_of_a_request(constrained, record_of, api, stream):
    text = call("weather", city="Oban") + call("shell", command="ls").replace("}}", "},}")
    constrained.upstream.say(Reply(text, size=len(text), prompt_tokens=200, cached_tokens=150))
    answer = constrained.ask(api, stream=stream)
    line = re.sub(r"\d+\.\d{3}s", "T", record_of(answer.id).getMessage())
    model = next(iter(constrained.models()))
    assert line == (
        f"{answer.id} POST {PATHS[api]} api={api} model={model} status=200 outcome=ok finish=tool_calls prompt=200 "
        "cached=75% completion=1 ttft=T time=T calls=weather,shell problems=trailing_comma"
    )


def test_both_sdks_find_the_id_also_on_an_error(gateway, record_of):
    messages = [{"role": "user", "content": "Hello"}]
    completion = gateway.openai().chat.completions.create(model="any", messages=messages)
    assert "api=chat" in record_of(completion._request_id).getMessage()
    with pytest.raises(Exception, match="400") as refusal:
        gateway.anthropic().messages.create(model="any", max_tokens=5, messages=[])
    assert "status=400 outcome=invalid_request" in record_of(refusal.value.request_id).getMessage()


def test_a_line_has_no_text_and_no_key(record_of, api):
    with gateway_for(api_key="secret-key") as gateway:
        gateway.upstream.say(think("secret thought") + "secret answer" + malformed_call("shell", "command", "secret"))
        headers = {"x-api-key": "secret-key", "user-agent": "secret"}
        answers = [
            gateway.post(api, question(api, "secret question", model="secret-model"), headers),
            gateway.post(api, question(api, tool_choice="secret"), headers),
            gateway.post(api, question(api), {"x-api-key": "secret-but-wrong"}),
            gateway.send("GET", "/v1/models?key=secret"),
        ]
        records = [record_of(answer.id) for answer in answers]
    assert [answer.status for answer in answers] == [200, 400, 401, 401]
    assert "secret" not in "".join(record.getMessage() + JsonFormatter().format(record) for record in records)


def test_a_name_cannot_forge_a_line_or_act_on_a_terminal(gateway, record_of, fields_of):
    name = "a\nb\x1b[2J\u202e,c outcome=ok"
    gateway.upstream.say(call(name) + call("x" * 200))
    answer = gateway.ask("chat")
    line = record_of(answer.id).getMessage()
    assert f"calls={json.dumps(name)},{'x' * 64}... " in line
    assert line.isascii() and line.isprintable()
    assert fields_of(answer)["calls"][0] == name
    assert '"/a\\nb"' in record_of(gateway.send("GET", "/a%0Ab").id).getMessage()


def test_a_line_stays_short_however_many_calls_there_are(gateway, record_of):
    gateway.upstream.say("".join(call("shell", command=str(number)) for number in range(MAX_CALLS + 5)))
    assert record_of(gateway.ask("chat").id).getMessage().endswith("calls=" + "shell," * MAX_CALLS + "+5")


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Reply("Done."), {"finish": "stop", "outcome": "ok"}),
        (Reply(think("Only this.")), {"finish": "empty"}),
        (Reply("Done", finish="length"), {"finish": "length"}),
        (Reply("Some text", finish="eof"), {"status": 200, "outcome": "upstream_error", "finish": None}),
        (Reply(status=429, error={}), {"status": 429, "outcome": "rate_limit_exceeded", "first_token_seconds": None}),
    ],
)
def test_each_way_to_end_is_told_apart(gateway, fields_of, reply, expected):
    gateway.upstream.say(reply)
    assert fields_of(gateway.ask("chat", stream=True)).items() >= expected.items()


def test_a_client_that_leaves_is_logged(gateway, record_of):
    gateway.upstream.say(Reply(prefill=threading.Event()))
    connection = gateway.open("POST", PATHS["chat"], question("chat"))
    eventually(lambda: gateway.upstream.active)
    connection.close()
    assert "status=" not in record_of("outcome=client_left").getMessage()


def test_a_call_that_only_the_api_refuses_is_logged_as_handed_back(gateway, fields_of, stream):
    gateway.upstream.say(call("run", input="ls", more=1))
    answer = gateway.ask("chat", tools=[{"type": "custom", "custom": {"name": "run"}}], stream=stream)
    assert "handed_back_call" in answer.problems
    assert fields_of(answer).items() >= {"calls": ["malformed_tool_call"], "problems": answer.problems}.items()


@pytest.mark.parametrize(
    ("method", "path", "outcome"),
    [
        ("POST", "/chat/completions", "not_found"),
        ("GET", "/v1/chat/completions", "method_not_allowed"),
        ("GET", "/v1/responses/resp_1", "not_found"),
        ("GET", "/v1/models", "ok"),
    ],
)
def test_the_other_routes_are_logged_too(gateway, fields_of, method, path, outcome):
    assert fields_of(gateway.send(method, path)).items() >= {"path": path, "outcome": outcome, "api": None}.items()


def test_a_requests_text_is_let_go_without_a_collection(gateway, api, stream):
    gc.collect()
    gc.disable()
    try:
        id = gateway.ask(api, stream=stream).id
        eventually(lambda: not [each for each in gc.get_objects() if type(each) is RequestTrace and each.id == id])
    finally:
        gc.enable()


def test_probes_are_not_logged(gateway, record_of, caplog):
    for path in ("/", "/health", "/metrics", "/favicon.ico"):
        gateway.send("GET", path)
    record_of(gateway.ask("chat").id)
    assert [record for record in caplog.records if " GET " in record.getMessage()] == []


def test_the_fields_of_a_json_line_are_these(gateway, fields_of):
    """Programs read them. One may be added, and none may go without a new version."""
    fields = fields_of(gateway.ask("chat"))
    assert fields["version"] == 1
    assert " ".join(fields) == (
        "version time level id method path api model status outcome finish prompt_tokens cached_tokens "
        "completion_tokens first_token_seconds seconds calls more_calls problems"
    )


def test_a_page_from_an_allowed_origin_may_read_the_id():
    with gateway_for(allowed_origins=("*",)) as gateway:
        answer = gateway.post("chat", question("chat"), {"origin": "http://localhost:3000"})
    assert "x-request-id" in answer.headers["access-control-expose-headers"]
