"""How an engine fails."""

from toolwire.errors import ToolwireError


class EngineError(ToolwireError):
    """The engine is unreachable, broke off, or answered with something that is not a completion."""


class EngineTimeout(EngineError):
    """The engine stayed silent for too long."""


class EngineBusy(EngineError):
    """The engine cannot take the request now. `retry_after` is its own `Retry-After`: seconds, or a date."""

    def __init__(self, message: str, retry_after: str | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RateLimited(EngineBusy):
    """It is our share of the engine that is used up."""


class EngineRefusal(EngineError):
    """The engine found fault with the request, so a retry would not help."""


class LimitTooHigh(EngineRefusal):
    """The token limit alone is above the engine's context, so it has not looked at the prompt."""

    def __init__(self, message: str, context_length: int) -> None:
        super().__init__(message)
        self.context_length = context_length


class ContextOverflow(EngineRefusal):
    """Clients know this error by its wording, and shorten their history when they see it."""

    def __init__(self, prompt_tokens: int | None, limit: int | None) -> None:
        sizes = ""
        if prompt_tokens and limit:
            sizes = f": {prompt_tokens} tokens > {limit} maximum"
        elif limit:
            sizes = f" for {limit} tokens of context"
        super().__init__(f"prompt is too long{sizes}")
        self.prompt_tokens = prompt_tokens
        self.limit = limit

    @property
    def room(self) -> int:
        """Tokens that are left for an answer. It is not positive if there are none, or if the engine did not say."""
        return self.limit - self.prompt_tokens if self.limit and self.prompt_tokens else 0
