"""Any other server with `/v1/completions`. It gets text, and nothing that we cannot do without."""

import asyncio
from typing import Any

import aiohttp

from toolwire.engines.base import EngineRefusal, Generation, Outcome
from toolwire.engines.completions import Card, CompletionsEngine
from toolwire.engines.server import Server
from toolwire.errors import InputError
from toolwire.format.tokens import inner_text
from toolwire.model.model import Model

# Not in every server's schema. One that refuses a field by name is not sent it again.
_OPTIONAL = ("skip_special_tokens", "spaces_between_special_tokens", "add_special_tokens", "stream_options")


class OpenAIEngine(CompletionsEngine):
    name = "openai"

    def __init__(self, server: Server, model: Model, card: Card) -> None:
        super().__init__(server, model, card)
        self._refused: set[str] = set()

    def body(self, generation: Generation, prompt_tokens: int | None) -> dict[str, Any]:
        body = super().body(generation, prompt_tokens)
        body |= {"add_special_tokens": False, "spaces_between_special_tokens": False}
        return {name: value for name, value in body.items() if name not in self._refused}

    async def check_markers_kept(self) -> None:
        """Ask for one token, to learn before the first client does whether special tokens can be kept."""
        if lost_markers(self._model):
            try:
                (await self._open(Generation("Hello", max_tokens=1), None)).close()
            except EngineRefusal as refusal:
                if "skip_special_tokens" in str(refusal):
                    raise InputError(str(refusal)) from None

    async def _post(self, body: dict[str, Any]) -> aiohttp.ClientResponse:
        try:
            return await super()._post(body)
        except EngineRefusal as refusal:
            named = {name for name in _OPTIONAL if name in body and name in str(refusal)}
            if not named:
                raise
        if "skip_special_tokens" in named and lost_markers(self._model):
            raise EngineRefusal(
                f"The upstream at {self._server.url} refuses skip_special_tokens=false, {lost_markers(self._model)}. "
                "Serve the model with vLLM, SGLang or llama-server."
            )
        body = {name: value for name, value in body.items() if name not in named}
        bos = self._default_bos() if "add_special_tokens" in named else ""
        response = await self._post(body | {"prompt": body["prompt"].removeprefix(bos)})
        # Only success shows that these were at fault: a refusal may quote the whole request.
        self._refused |= named
        self._added_bos = bos or self._added_bos
        return response

    def _default_bos(self) -> str:
        tokenizer = self._model.tokenizer
        return tokenizer.added_bos() if tokenizer else ""

    async def _count_cut(self, pieces: list[str], outcome: Outcome) -> None:
        # With no usage from the server we have counted pieces, and a piece may be several tokens.
        if outcome.completion_tokens == len(pieces) and (tokenizer := self._model.tokenizer):
            ids = await asyncio.to_thread(tokenizer.encode, "".join(pieces))
            outcome.completion_tokens = max(len(pieces), len(ids))


def lost_markers(model: Model) -> str:
    """What a server that strips special tokens would do to this model, or nothing if it would do no harm."""
    inside = inner_text(model.format)  # A turn ends whether we see its end or not.
    needed = ", ".join(sorted(token for token in model.special_markers if token in inside))
    return needed and f"so it would strip the special tokens that the {model.format.name} format needs ({needed})"
