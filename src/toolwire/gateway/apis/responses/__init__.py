"""OpenAI's Responses."""

from toolwire.gateway.apis.responses.reply import Responses

__all__ = ["Responses"]
