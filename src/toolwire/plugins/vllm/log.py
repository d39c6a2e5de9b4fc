"""Our messages in vLLM's log. Its server shows only its own logger's, and errors."""

import logging
from functools import cache

from toolwire.plugins.relay import logger


class _Forwarder(logging.Handler):
    """vLLM replaces its handlers more than once as it starts, so they are not borrowed."""

    def emit(self, record: logging.LogRecord) -> None:
        logging.getLogger("vllm").handle(record)


@cache
def join_engine_log() -> None:
    engine = logging.getLogger("vllm")
    if engine.handlers and not logger.handlers:  # Otherwise logging is the operator's own to set up.
        logger.addHandler(_Forwarder())
        logger.setLevel(engine.getEffectiveLevel())
