"""vLLM carries its own copies of DeepSeek's encoders, which have the vendor's constants for each version."""

import runpy

import pytest

from tests.support.encoders import encoder_folder, packaged
from tests.support.histories import HISTORIES
from tests.support.models import TOOLS, says
from toolwire.model.model import Model

EFFORTS = {"deepseek_v32": [None], "deepseek_v4": [None, "high", "max"], "deepseek_v41": [None, "low", "max", 17]}


def as_vllm_gives_them(history):
    messages = [message | {"reasoning": message.get("reasoning_content")} for message in history]
    system = messages.pop(0) if messages[0]["role"] == "system" else says("system", "")
    return [system | {"tools": TOOLS}, *messages]


@pytest.mark.parametrize("version", EFFORTS)
def test_a_prompt_from_an_encoders_constants_is_the_one_that_its_code_gives(tmp_path, version):
    path = packaged("vllm", f"vllm/tokenizers/{version}_encoding.py")
    encode_messages = runpy.run_path(str(path))["encode_messages"]
    model = Model.load(encoder_folder(tmp_path, path.read_bytes()))
    assert model.format.name == version
    settings = [
        {"thinking_mode": "thinking"} | ({"reasoning_effort": each} if each else {}) for each in EFFORTS[version]
    ]
    for history in HISTORIES.values():
        for options in {"thinking_mode": "chat"}, *settings:
            expected = encode_messages(as_vllm_gives_them(history), **options)
            assert model.render(history, TOOLS, options=options) == expected
