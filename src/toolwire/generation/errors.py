"""The model's output cannot be handed on. Sending the same request again may succeed."""

from toolwire.errors import ToolwireError


class UnmetConstraint(ToolwireError):
    """The turn lacks a call that was required, has one that was not allowed, or misses a schema."""
