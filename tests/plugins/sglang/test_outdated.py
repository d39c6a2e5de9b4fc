from types import SimpleNamespace

import pytest
from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser
from sglang.srt.plugins.hook_registry import HookRegistry

from toolwire.errors import ToolwireError
from toolwire.plugins.sglang import register

NEEDED = r"need SGLang 1\.0\.1 or newer, and this is SGLang 0\.5\.23"


def test_an_old_sglang_refuses_our_parsers_and_gets_no_other_hook(monkeypatch):
    hooks = {}
    monkeypatch.setattr("sglang.version.__version__", "0.5.23")
    monkeypatch.setattr(FunctionCallParser, "ToolCallParserEnum", {})
    monkeypatch.setattr(ReasoningParser, "DetectorMap", {})
    monkeypatch.setattr(HookRegistry, "register", lambda target, hook, _: hooks.update({target: hook}))
    register()
    [check] = hooks.values()
    check(SimpleNamespace(tool_call_parser="qwen", reasoning_parser=None))
    with pytest.raises(ToolwireError, match=NEEDED):
        check(SimpleNamespace(tool_call_parser=None, reasoning_parser="toolwire"))
    with pytest.raises(ToolwireError, match=NEEDED):
        FunctionCallParser([], "toolwire")
