import pytest
import vllm
from vllm.reasoning import ReasoningParserManager
from vllm.tool_parsers import ToolParserManager

from toolwire.errors import ToolwireError
from toolwire.plugins.vllm import register


def test_an_old_vllm_refuses_our_parsers_and_keeps_its_own(monkeypatch):
    monkeypatch.setattr(vllm, "__version__", "0.32.0")
    for manager, loaded in (ToolParserManager, "tool_parsers"), (ReasoningParserManager, "reasoning_parsers"):
        monkeypatch.setattr(manager, "lazy_parsers", dict(manager.lazy_parsers))
        monkeypatch.setattr(manager, loaded, {})
    register()
    for find in ToolParserManager.get_tool_parser, ReasoningParserManager.get_reasoning_parser:
        with pytest.raises(ToolwireError, match=r"need vLLM 0\.34 or newer, and this is vLLM 0\.32\.0"):
            find("toolwire")
    assert ToolParserManager.get_tool_parser("hermes")


def test_a_vllm_that_is_older_than_its_registries_still_starts(monkeypatch, caplog):
    monkeypatch.setattr(vllm, "__version__", "0.10.0")
    monkeypatch.delattr(ReasoningParserManager, "register_lazy_module")
    register()
    assert "need vLLM 0.34 or newer" in caplog.text
