"""`--tool-call-parser toolwire --reasoning-parser toolwire` for vLLM."""


def register() -> None:
    """vLLM calls this in each of its processes, through the entry point `vllm.general_plugins`."""
    from vllm.reasoning import ReasoningParserManager
    from vllm.tool_parsers import ToolParserManager

    ReasoningParserManager.register_lazy_module("toolwire", f"{__name__}.reasoning", "ToolwireReasoningParser")
    ToolParserManager.register_lazy_module("toolwire", f"{__name__}.calls", "ToolwireToolParser")
