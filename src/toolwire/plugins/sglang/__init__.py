"""`--tool-call-parser toolwire --reasoning-parser toolwire` for SGLang.

    reasoning, calls   the two detectors
    hooks              what a detector cannot reach: the request, the prompt and the ids of calls
    stopping           the stop rule, in the scheduler
    outdated           takes the place of all these in an SGLang that is too old

The hooks are added to every server, and each does nothing on one that runs other parsers.
"""

from toolwire.plugins.versions import refusal

OLDEST = "1.0.1"


def register() -> None:
    """SGLang calls this in each of its processes, through the entry point `sglang.srt.plugins`."""
    from sglang.version import __version__

    if reason := refusal("SGLang", __version__, OLDEST):
        from toolwire.plugins.sglang.outdated import refuse_parsers

        refuse_parsers(reason)
        return

    from sglang.srt.function_call.function_call_parser import FunctionCallParser
    from sglang.srt.parser.reasoning_parser import ReasoningParser

    from toolwire.plugins.sglang.calls import ToolwireDetector
    from toolwire.plugins.sglang.hooks import add_hooks
    from toolwire.plugins.sglang.reasoning import ToolwireReasoningDetector

    FunctionCallParser.ToolCallParserEnum["toolwire"] = ToolwireDetector
    ReasoningParser.DetectorMap["toolwire"] = ToolwireReasoningDetector
    add_hooks()
