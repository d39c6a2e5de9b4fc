"""In an SGLang that is too old, our parsers' name is known only so that asking for it gets a clear error."""

from typing import Any

from sglang.srt.function_call.function_call_parser import FunctionCallParser
from sglang.srt.parser.reasoning_parser import ReasoningParser
from sglang.srt.plugins.hook_registry import HookRegistry, HookType

from toolwire.errors import ToolwireError


def refuse_parsers(reason: str) -> None:
    class Refused:
        def __init__(self, *_: Any, **__: Any) -> None:
            raise ToolwireError(reason)

    def check(arguments: Any) -> None:
        if "toolwire" in (arguments.tool_call_parser, arguments.reasoning_parser):
            raise ToolwireError(reason)

    FunctionCallParser.ToolCallParserEnum["toolwire"] = Refused
    ReasoningParser.DetectorMap["toolwire"] = Refused
    HookRegistry.register("sglang.srt.server_args.ServerArgs.check_server_args", check, HookType.BEFORE)
