"""Any other server with `/v1/completions`. It gets text, and nothing that we cannot do without."""

import asyncio

import aiohttp

from toolwire.engines.base import Generation, Outcome
from toolwire.engines.errors import EngineRefusal
from toolwire.engines.remote.client import UpstreamClient
from toolwire.engines.remote.completions import VERBATIM, CompletionsEngine, ModelCard
from toolwire.errors import InputError
from toolwire.format.tokens import inner_text
from toolwire.json_text import Json
from toolwire.model.model import Model

# Not in every server's schema. One that refuses a field by name is not sent it again.
_OPTIONAL = ("skip_special_tokens", "stream_options", *VERBATIM)


class OpenAIEngine(CompletionsEngine):
    name = "openai"

    def __init__(self, client: UpstreamClient, model: Model, card: ModelCard) -> None:
        super().__init__(client, model, card)
        self._refused: set[str] = set()

    def body(self, generation: Generation, prompt_tokens: int | None) -> Json:
        return _without(super().body(generation, prompt_tokens) | VERBATIM, self._refused)

    async def check_markers_kept(self) -> None:
        """Ask for one token, to learn before the first client does whether special tokens can be kept."""
        if not harm_of_stripping(self._model):
            return
        try:
            response = await self._open(Generation("Hello", max_tokens=1), None)
        except EngineRefusal as refusal:
            if "skip_special_tokens" in str(refusal):
                raise InputError(str(refusal)) from None
        else:
            response.close()

    async def _post(self, body: Json) -> aiohttp.ClientResponse:
        try:
            return await super()._post(body)
        except EngineRefusal as refusal:
            named = {name for name in _OPTIONAL if name in body and name in str(refusal)}
            if not named:
                raise
        return await self._post_without(body, named)

    async def _post_without(self, body: Json, refused: set[str]) -> aiohttp.ClientResponse:
        if "skip_special_tokens" in refused and (harm := harm_of_stripping(self._model)):
            raise EngineRefusal(
                f"The upstream at {self._client.url} refuses skip_special_tokens=false, {harm}. "
                "Serve the model with vLLM, SGLang or llama-server."
            )
        bos = self._default_bos() if "add_special_tokens" in refused else ""
        response = await self._post(_without(body, refused) | {"prompt": body["prompt"].removeprefix(bos)})
        # Only success shows that these were at fault: a refusal may quote the whole request.
        self._refused |= refused
        self._added_bos = bos or self._added_bos
        return response

    def _default_bos(self) -> str:
        tokenizer = self._model.tokenizer
        return tokenizer.added_bos() if tokenizer else ""

    async def _mend_usage(self, pieces: list[str], outcome: Outcome) -> None:
        # With no usage from the server we have counted pieces, and a piece may be several tokens.
        if outcome.completion_tokens == len(pieces) and (tokenizer := self._model.tokenizer):
            ids = await asyncio.to_thread(tokenizer.encode, "".join(pieces))
            outcome.completion_tokens = max(len(pieces), len(ids))


def harm_of_stripping(model: Model) -> str:
    """What a server that strips special tokens would do to this model, as the end of a sentence. Empty if no harm."""
    inside = inner_text(model.format)  # A turn ends whether we see its end or not.
    needed = sorted(token for token in model.special_markers if token in inside)
    if not needed:
        return ""
    return f"so it would strip the special tokens that the {model.format.name} format needs ({', '.join(needed)})"


def _without(body: Json, names: set[str]) -> Json:
    return {name: value for name, value in body.items() if name not in names}
