"""How an engine fails."""

from toolwire.errors import ToolwireError


class EngineError(ToolwireError):
    """The engine is unreachable, broke off, or answered with something that is not a completion."""


class EngineTimeout(EngineError):
    """The engine stayed silent for too long."""


class EngineRefusal(EngineError):
    """The engine found fault with the request, so a retry would not help."""


class ContextOverflow(EngineRefusal):
    """Clients know this error by its wording, and shorten their history when they see it."""

    def __init__(self, prompt_tokens: int | None, limit: int | None) -> None:
        sizes = f": {prompt_tokens} tokens > {limit} maximum" if prompt_tokens and limit else ""
        super().__init__(f"prompt is too long{sizes}")
        self.prompt_tokens = prompt_tokens
        self.limit = limit

    @property
    def room(self) -> int:
        """Tokens that are left for an answer. It is not positive if there are none, or if the engine did not say."""
        return self.limit - self.prompt_tokens if self.limit and self.prompt_tokens else 0
