"""SGLang."""

import json
from typing import Any

import aiohttp

from toolwire.engines.base import Generation
from toolwire.engines.completions import CompletionsEngine


class SglangEngine(CompletionsEngine):
    name = "sglang"
    takes_ids = True
    grammar_syntax = "xgrammar"
    tokenize_fields = ("prompt", "add_special_tokens")
    reserved = CompletionsEngine.reserved | {"no_stop_trim"}
    constraints = frozenset({"json_schema", "regex", "ebnf", "response_format"})
    spare_tokens = 64  # It refuses a request that would fill the context, drafts of speculative decoding included.

    async def prepare(self) -> None:
        # No request can turn its BOS off. Unless it shows otherwise, it adds one as most tokenizers do.
        if self._model.bos_token and await self._tokenizer_adds_bos() is not False:
            self._added_bos = self._model.bos_token

    async def _open(self, generation: Generation, prompt_tokens: int | None) -> aiohttp.ClientResponse:
        # It does not clamp the limit, so we need the prompt's length, or a guess that errs on the long side.
        length = prompt_tokens or await self.count_tokens(generation.prompt) or len(generation.prompt) // 2
        return await super()._open(generation, length)

    def body(self, generation: Generation, prompt_tokens: int | None) -> dict[str, Any]:
        body = super().body(generation, prompt_tokens)
        # Usage on every chunk, since we may never read the last.
        body["stream_options"]["continuous_usage_stats"] = True
        body["stop_token_ids"] = self._own_stop_ids(generation)
        if generation.grammar:
            body["response_format"] = json.loads(generation.grammar)
        return body
