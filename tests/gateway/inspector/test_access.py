"""Who may read the inspector's data."""

import pytest

from tests.support.gateway import gateway_for, question
from tests.support.inspector import ended, inspected
from toolwire.cli.commands import serve
from toolwire.cli.flags import read_flags
from toolwire.errors import InputError
from toolwire.gateway.inspector.workers import check_folder

KEY = {"authorization": "Bearer the-key"}


def data_routes(id):
    views = [f"requests/{id}/{view}" for view in ("overview", "body", "prompt", "reply", "file")]
    return [*(("GET", path, None) for path in ("requests", "models", *views)), ("POST", "parse", {"text": "Hi"})]


def statuses(gateway, id, headers):
    return {
        gateway.send(method, f"/inspect/data/{path}", body, headers).status for method, path, body in data_routes(id)
    }


def test_it_is_off_unless_it_is_asked_for():
    with gateway_for() as gateway:
        assert statuses(gateway, gateway.ask("chat").id, {}) == {404}
        assert "--inspect" in gateway.send("GET", "/inspect").error["message"]


def test_its_data_needs_the_key_and_never_holds_it():
    with inspected(api_key="the-key") as gateway:
        id = gateway.post("chat", question("chat"), KEY).id
        ended(gateway, id, KEY)
        assert gateway.send("GET", "/inspect").status == 200
        assert statuses(gateway, id, {}) == statuses(gateway, id, {"x-api-key": "wrong"}) == {401}
        assert statuses(gateway, id, KEY) == statuses(gateway, id, {**KEY, "host": "gateway.internal"}) == {200}
        for method, path, body in data_routes(id):
            assert "the-key" not in gateway.send(method, f"/inspect/data/{path}", body, KEY).text


def test_its_size_needs_the_flag_itself():
    with pytest.raises(InputError, match="needs --inspect"):
        serve.run(read_flags(["serve", "model", "--inspect-size", "5"]))


def test_workers_whose_folder_has_too_long_a_path_are_refused_with_the_remedy(tmp_path):
    (folder := tmp_path / ("x" * 120)).mkdir()
    with pytest.raises(InputError, match="TMPDIR"):
        check_folder(str(folder))


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "http://localhost:3000"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
        {"host": "other-site.test:8400", "sec-fetch-site": "same-origin"},
        {"host": "127.0.0.1.other-site.test"},
    ],
)
def test_no_other_site_may_read_it_even_if_every_origin_may_use_the_apis(headers):
    with inspected(allowed_origins=("*",)) as gateway:
        assert statuses(gateway, gateway.ask("chat").id, headers) == {403}
        asking = {"origin": "http://localhost:3000", "access-control-request-method": "GET"}
        assert (
            "access-control-allow-origin" not in gateway.send("OPTIONS", "/inspect/data/requests", None, asking).headers
        )


@pytest.mark.parametrize("host", ["localhost:8400", "LOCALHOST", "[::1]:8400", "192.0.2.7:8400"])
def test_with_no_key_it_answers_at_an_address_or_at_localhost(gateway, host):
    assert gateway.send("GET", "/inspect/data/requests", headers={"host": host}).status == 200


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("requests?since=yesterday", None, 400, "since"),
        ("requests?since=1e999", None, 400, "since"),
        ("requests/req_0/overview", None, 404, "not kept"),
        ("requests/req_0/copy", None, 404, "no such view"),
        ("parse", {"text": 1}, 400, "text"),
        ("parse", {"text": "x" * 1_000_001}, 400, "toolwire parse"),
        ("parse", {"text": "x", "tools": "[{"}, 400, "not valid JSON"),
        ("parse", {"text": "x", "tools": "3"}, 400, "must be a list"),
        ("parse", {"text": "x", "request": "req_0"}, 404, "not kept"),
    ],
)
def test_a_bad_question_gets_the_reason(gateway, path, body, status, words):
    answer = gateway.send("POST" if body else "GET", f"/inspect/data/{path}", body)
    assert answer.status == status and words in answer.text
