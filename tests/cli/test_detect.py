import json

import pytest

from tests.support.encoders import INVENTED, encoder_folder


@pytest.mark.parametrize(("source", "renders"), [(INVENTED, True), ("pass", False)], ids=["usable", "unusable"])
def test_detect_says_whether_a_model_can_be_rendered(toolwire, tmp_path, source, renders):
    folder = encoder_folder(tmp_path / "model", source)
    facts = json.loads(toolwire("detect", folder, "--json").out)
    shown = toolwire("detect", folder).out
    assert facts["renders"] is renders
    assert ("cannot render" in shown) is not renders
    assert facts["render_error"] is None if renders else facts["render_error"] in shown
