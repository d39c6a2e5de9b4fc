"""`--tool-call-parser toolwire --reasoning-parser toolwire` for SGLang."""


def register() -> None:
    """SGLang calls this in each of its processes, through the entry point `sglang.srt.plugins`."""
    from sglang.srt.function_call.function_call_parser import FunctionCallParser
    from sglang.srt.parser.reasoning_parser import ReasoningParser

    from toolwire.plugins.sglang.calls import ToolwireDetector
    from toolwire.plugins.sglang.hooks import add_hooks
    from toolwire.plugins.sglang.reasoning import ToolwireReasoningDetector

    FunctionCallParser.ToolCallParserEnum["toolwire"] = ToolwireDetector
    ReasoningParser.DetectorMap["toolwire"] = ToolwireReasoningDetector
    add_hooks()
