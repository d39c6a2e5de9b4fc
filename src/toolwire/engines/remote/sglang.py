"""SGLang."""

import json

import aiohttp

from toolwire.engines.base import Generation
from toolwire.engines.remote.completions import ExtendedCompletionsEngine
from toolwire.json_text import Json


class SglangEngine(ExtendedCompletionsEngine):
    name = "sglang"
    reserved = ExtendedCompletionsEngine.reserved | {"no_stop_trim"}
    grammar_fields = frozenset({"json_schema", "regex", "ebnf", "response_format"})
    spare_tokens = 64  # It refuses a request that would fill the context, drafts of speculative decoding included.

    async def start(self) -> None:
        # No request can turn its BOS off. Unless it shows otherwise, it adds one as most tokenizers do.
        if self._model.bos_token and await self._tokenizer_adds_bos() is not False:
            self._added_bos = self._model.bos_token

    def body(self, generation: Generation, prompt_tokens: int | None) -> Json:
        body = super().body(generation, prompt_tokens)
        if generation.grammar:
            body["response_format"] = json.loads(generation.grammar)
        return body

    async def _open(self, generation: Generation, prompt_tokens: int | None) -> aiohttp.ClientResponse:
        # It does not clamp the limit, so we need the prompt's length, or a guess that errs on the long side.
        length = prompt_tokens or await self.count_tokens(generation.prompt) or len(generation.prompt) // 2
        return await super()._open(generation, length)
