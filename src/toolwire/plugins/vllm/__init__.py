"""`--tool-call-parser toolwire --reasoning-parser toolwire` for vLLM.

    reasoning, calls   the two parsers
    request            what a request asks for, and what the parsers note on it
    stream             toolwire's events as vLLM's deltas
    constraints        what a request insists on, as a grammar
    backend            whether the server takes such a grammar
    stopping           the stop rule, where vLLM looks for stop strings
    log                our messages in vLLM's log
    outdated           takes the parsers' place in a vLLM that is too old

vLLM imports a parser only when it is asked for, so a server that runs other parsers is left as it was.
"""

import logging

from toolwire.plugins.versions import refusal
from toolwire.plugins.vllm.backend import watch_backend

OLDEST = "0.34"


def version_refusal() -> str | None:
    import vllm

    return refusal("vLLM", vllm.__version__, OLDEST)


def register() -> None:
    """vLLM calls this in each of its processes, through the entry point `vllm.general_plugins`."""
    if not (reason := version_refusal()):
        _register(f"{__name__}.reasoning", f"{__name__}.calls")
        watch_backend()
        return
    try:
        _register(f"{__name__}.outdated", f"{__name__}.outdated")
    except (ImportError, AttributeError):  # It is older than these registries. An error here would stop any server.
        logging.getLogger("toolwire").warning(reason)


def _register(reasoning_module: str, calls_module: str) -> None:
    from vllm.reasoning import ReasoningParserManager
    from vllm.tool_parsers import ToolParserManager

    ReasoningParserManager.register_lazy_module("toolwire", reasoning_module, "ToolwireReasoningParser")
    ToolParserManager.register_lazy_module("toolwire", calls_module, "ToolwireToolParser")
