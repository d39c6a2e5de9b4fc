"""llama-server, through its own `/completion`: unlike `/v1/completions`, it counts tokens on every chunk."""

from typing import Any

import msgspec

from toolwire.engines.base import Generation, Outcome
from toolwire.engines.remote.client import UpstreamClient
from toolwire.engines.remote.engine import RemoteEngine, TokenizeFields
from toolwire.format.tokens import inner_text, marker_text, token_like
from toolwire.json_text import Json
from toolwire.model.model import Model

_RENAMED = {"repetition_penalty": "repeat_penalty"}


class _Progress(msgspec.Struct, gc=False):
    cache: int | None = None


class _Timings(msgspec.Struct, gc=False):
    cache_n: int | None = None


class _Chunk(msgspec.Struct, gc=False):
    content: str = ""
    stop: bool = False
    stop_type: str = ""
    truncated: bool = False
    tokens_predicted: int = 0
    tokens_evaluated: int = 0
    prompt_progress: _Progress | None = None
    timings: _Timings | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Chunk).decode


class LlamaCppEngine(RemoteEngine):
    name = "llama.cpp"
    path = "/completion"
    takes_ids = True
    grammar_syntax = "gbnf"
    tokenize_fields = TokenizeFields(text="content", add_bos="add_special")
    reserved = RemoteEngine.reserved | {
        # It ignores an invalid grammar, and a lazy one can abort its process, so the only grammars are ours.
        *("grammar", "grammar_lazy", "grammar_triggers", "json_schema"),
        *("preserved_tokens", "n_predict", "n_cmpl", "n_probs", "response_fields", "return_progress"),
        # These it would accept and ignore.
        *("stop_token_ids", "min_tokens", "response_format"),
    }

    def __init__(self, client: UpstreamClient, model: Model, props: Json) -> None:
        super().__init__(client, model)
        self.context_length = (props.get("default_generation_settings") or {}).get("n_ctx") or model.context_length
        self._bos = str(props.get("bos_token") or model.bos_token)
        eos = props.get("eos_token")
        self._eos = eos if isinstance(eos, str) and eos not in inner_text(model.format) else ""
        # It has no stop ids, so the turn's enders must reach the parser as text, like the format's own markers.
        # We may not know which of them are control tokens, and any other string does no harm here.
        self._preserved = sorted({*model.special_markers, *token_like(marker_text(model.format))})

    async def start(self) -> None:
        if await self._tokenizer_adds_bos():
            self._added_bos = self._bos

    def body(self, generation: Generation, prompt_tokens: int | None) -> Json:
        body = {_RENAMED.get(name, name): value for name, value in self._parameters(generation).items()}
        body |= {
            "prompt": self._prompt(generation),
            "n_predict": generation.max_tokens or -1,
            "stream": True,
            "preserved_tokens": self._preserved,
            # Progress keeps a long prefill from looking dead, and tells the cache hit before we may cut the stream.
            "return_progress": True,
        }
        if generation.grammar:
            body["grammar"] = generation.grammar
        return body

    def _read_event(self, event: bytes, outcome: Outcome) -> str:
        chunk = _decode(event)
        if chunk.error is not None:
            raise self._client.errors.from_body(event)
        if chunk.prompt_progress:
            outcome.cached_tokens = chunk.prompt_progress.cache
        if chunk.tokens_predicted:
            outcome.completion_tokens = chunk.tokens_predicted
        elif chunk.content:
            outcome.completion_tokens += 1
        outcome.prompt_tokens = chunk.tokens_evaluated or outcome.prompt_tokens
        if chunk.stop:
            outcome.finish = "length" if chunk.stop_type == "limit" or chunk.truncated else "stop"
            if chunk.timings and chunk.timings.cache_n is not None:
                outcome.cached_tokens = chunk.timings.cache_n
        # It stops at this token by itself. Inside an unclosed string, the parser would take the text for data.
        return "" if chunk.content == self._eos else chunk.content


async def control_tokens(client: UpstreamClient, template: str, vocabulary_size: int) -> dict[str, tuple[int, bool]]:
    """Each token that is spelled like a marker: its id, and whether it is special.

    The server has no list of them, so they are picked from the text of its whole vocabulary and tokenized again.
    """
    vocabulary = await client.ask("/detokenize", {"tokens": list(range(vocabulary_size))})
    candidates = token_like(f"{template}\n{vocabulary.fields.get('content') or ''}")
    ordinary = await _whole_tokens(client, candidates, parse_special=False)
    every = await _whole_tokens(client, candidates, parse_special=True)
    return {text: (id, text not in ordinary) for text, id in every.items()}


async def _whole_tokens(client: UpstreamClient, candidates: set[str], *, parse_special: bool) -> dict[str, int]:
    """The candidates that come out as one token each, with their ids."""
    question = {"content": "\n".join(sorted(candidates)), "with_pieces": True, "parse_special": parse_special}
    tokens = (await client.ask("/tokenize", question)).fields.get("tokens") or ()
    pieces = {str(token.get("piece")): token["id"] for token in tokens if isinstance(token, dict)}
    return {text: id for text, id in pieces.items() if text in candidates}
