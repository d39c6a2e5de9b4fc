"""Web pages may use the gateway only if the operator names their origin."""

import pytest

from tests.support.gateway import PATHS, gateway_for, question
from toolwire.cli.flags import build_parser

PAGE = "http://localhost:3000"
OTHER = "http://localhost:4000"
ALLOWED = "access-control-allow-origin"


def exchange(gateway, method, origin, **headers):
    body = question("chat", stream=True) if method == "POST" else None
    headers = {"origin": origin} | {name.replace("_", "-"): value for name, value in headers.items()}
    connection = gateway.open(method, PATHS["chat"], body, headers)
    response = connection.getresponse()
    response.read()
    connection.close()
    return response.status, response.getheader(ALLOWED)


def preflight(gateway, origin):
    asked = {"access_control_request_method": "POST", "access_control_request_headers": "x-api-key, x-stainless-os"}
    return exchange(gateway, "OPTIONS", origin, **asked)


def test_no_page_is_allowed_by_default(gateway):
    assert preflight(gateway, PAGE)[1] is None
    assert exchange(gateway, "POST", PAGE, content_type="text/plain") == (403, None)
    assert not gateway.upstream.exchanges


def test_a_desktop_app_that_names_an_origin_is_served(gateway):
    assert exchange(gateway, "POST", "app://editor") == (200, None)


def test_only_the_origins_that_were_named_are_allowed():
    with gateway_for(allowed_origins=(PAGE,)) as gateway:
        assert preflight(gateway, PAGE) == exchange(gateway, "POST", PAGE) == (200, PAGE)
        assert preflight(gateway, OTHER) == (400, None)
        assert exchange(gateway, "POST", OTHER, content_type="text/plain") == (403, None)


@pytest.mark.parametrize(("origins", "header"), [((PAGE,), PAGE), (("*",), "*")])
def test_a_page_needs_the_key_and_can_read_that_it_does(origins, header):
    with gateway_for(allowed_origins=origins, api_key="secret") as gateway:
        assert preflight(gateway, PAGE) == (200, header)
        assert exchange(gateway, "POST", PAGE) == (401, header)


@pytest.mark.parametrize("typed", ["https://App.example", "https://app.example/", "https://app.example:443"])
def test_the_flag_spells_an_origin_as_browsers_do(typed):
    assert build_parser().parse_args(["serve", "--allow-origin", typed]).allow_origin == ["https://app.example"]


@pytest.mark.parametrize("typed", ["localhost:3000", "http://localhost:3000/chat", "null"])
def test_the_flag_refuses_what_is_no_origin(typed, capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args(["serve", "--allow-origin", typed])
    assert "is not an origin" in capsys.readouterr().err
