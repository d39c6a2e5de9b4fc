"""Anthropic's Messages."""

from toolwire.gateway.apis.messages.reply import Messages

__all__ = ["Messages"]
