import pytest

import toolwire
from tests.support.models import real_model
from tests.support.templates import shared_template, trl_template
from toolwire import Format, ToolCall, Turn

TURN = Turn(tool_calls=[ToolCall("abcDEF123", "look", '{"exact": true, "limit": null}')])


def test_a_models_format_writes_constants_as_its_template_does(tmp_path):
    format = real_model(trl_template("qwen3_coder")).format
    assert "\nTrue\n</parameter>\n<parameter=limit>\nNone\n" in toolwire.write(TURN, format)
    assert "\ntrue\n" in toolwire.write(TURN, format.name)
    format.save(tmp_path / "format.json")
    assert Format.load(tmp_path / "format.json") == format


@pytest.mark.parametrize(("name", "id"), [("Mistral-Small-3.2", "[CALL_ID]abcDEF123"), ("Devstral-Small-2507", "")])
def test_a_models_format_writes_the_opener_that_its_template_does(name, id):
    assert toolwire.write(TURN, real_model(shared_template(name)).format).startswith(f"[TOOL_CALLS]look{id}[ARGS]")
