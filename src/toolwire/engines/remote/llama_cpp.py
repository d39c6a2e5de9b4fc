"""llama-server, through its own `/completion`: unlike `/v1/completions`, it counts tokens on every chunk."""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

import aiohttp
import msgspec

from toolwire.engines.base import Generation, ImageInput, Outcome, SampledToken
from toolwire.engines.remote.client import UpstreamClient
from toolwire.engines.remote.engine import RemoteEngine
from toolwire.engines.remote.tokenizing import ServerTokenizer, TokenizeDialect
from toolwire.format.tokens import inner_text, is_markup, marker_text, token_like
from toolwire.json_text import Json
from toolwire.messages.images import GIF, JPEG, PNG
from toolwire.model.model import Model

_TOKENIZE = TokenizeDialect(text="content", add_bos="add_special", takes_pieces=True)
_RENAMED = {"repetition_penalty": "repeat_penalty"}
# An ordinary token does not have a word between two marks, since tokenizers split there. MiniMax's ]~b] has.
_SHAPED_LIKE_A_MARKER = re.compile(r"[^\w\s]\S*[^\W_]\S*[^\w\s]")
_SEPARATOR = "\n0\n"  # No token reaches across it.
_FIXED_MEDIA_MARKER = "<__media__>"  # Of the builds that do not tell theirs.


class _Progress(msgspec.Struct, gc=False):
    cache: int | None = None


class _Timings(msgspec.Struct, gc=False):
    cache_n: int | None = None


class _Rival(msgspec.Struct, gc=False):
    id: int = 0
    token: str = ""
    logprob: float = 0.0


class _Probability(_Rival, gc=False):
    top_logprobs: list[_Rival] = []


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


class _ChunkTokens(msgspec.Struct):
    tokens: list[int] = []
    completion_probabilities: list[_Probability] = []
    tokens_predicted: int = 0
    stop: bool = False


_decode = msgspec.json.Decoder(_Chunk).decode


class LlamaCppEngine(RemoteEngine):
    name = "llama.cpp"
    path = "/completion"
    takes_ids = True
    grammar_syntax = "gbnf"
    tokenize_dialect = _TOKENIZE
    reserved = RemoteEngine.reserved | {
        # It ignores an invalid grammar, and a lazy one can abort its process, so the only grammars are ours.
        *("grammar", "grammar_lazy", "grammar_triggers", "json_schema"),
        *("preserved_tokens", "n_predict", "n_cmpl", "n_probs", "response_fields", "return_progress"),
        # These it would accept and ignore.
        *("stop_token_ids", "min_tokens", "response_format"),
    }

    def __init__(self, client: UpstreamClient, model: Model, props: Json, served_name: str) -> None:
        super().__init__(client, model, served_name)
        self.context_length = (props.get("default_generation_settings") or {}).get("n_ctx") or model.context_length
        self._bos = str(props.get("bos_token") or model.bos_token)
        eos = props.get("eos_token")
        self._eos = eos if isinstance(eos, str) and eos not in inner_text(model.format) else ""
        # It has no stop ids, so the turn's enders must reach the parser as text, like the format's own markers.
        # We may not know which of them are control tokens, and any other string does no harm here.
        self._preserved = sorted({*model.special_markers, *token_like(marker_text(model.format))})
        self._media_marker = _media_marker(props)
        self.image_input = _image_input(props)

    async def start(self) -> None:
        if self.server_tokenizer and await self.server_tokenizer.adds_bos():
            self._added_bos = self._bos

    def body(self, generation: Generation, prompt_tokens: int | None) -> Json:
        body = {_RENAMED.get(name, name): value for name, value in self._parameters(generation).items()}
        body |= {
            "model": self.served_name,  # A router needs it.
            "prompt": self._prompt_with_images(generation) if generation.images else self._prompt(generation),
            "n_predict": generation.max_tokens or -1,
            "stream": True,
            "preserved_tokens": self._preserved,
            # Progress keeps a long prefill from looking dead, and tells the cache hit before we may cut the stream.
            "return_progress": True,
        }
        if generation.token_wishes.logprobs:
            body["n_probs"] = max(generation.token_wishes.rivals, 1)
        if generation.grammar:
            body["grammar"] = generation.grammar
        return body

    def _prompt_with_images(self, generation: Generation) -> Json:
        """Its marker stands for the whole placeholder, since it writes the tokens round an image itself."""
        text = generation.prompt.removeprefix(self._added_bos)
        return {
            "prompt_string": text.replace(generation.image_placeholder, self._media_marker, len(generation.images)),
            "multimodal_data": [image.base64 for image in generation.images],
        }

    async def _open(self, generation: Generation, prompt_tokens: int | None) -> aiohttp.ClientResponse:
        if generation.images:  # The server draws a new marker each time that it starts.
            props = (await self._client.ask(f"/props?model={quote(self.served_name, safe='')}")).fields
            if props:
                self._media_marker = _media_marker(props)
                self.image_input = _image_input(props)
        return await super()._open(generation, prompt_tokens)

    def _event_reader(self, generation: Generation) -> Callable[[bytes, Outcome], str]:
        return self._read_event_with_tokens if generation.token_wishes else self._read_event

    def _read_event_with_tokens(self, event: bytes, outcome: Outcome) -> str:
        """It sends no event for a token that ends inside a character, so some may be missing."""
        chunk = msgspec.json.decode(event, type=_ChunkTokens)
        if chunk.tokens_predicted and not chunk.stop:
            known = list(map(self._described, chunk.tokens, chunk.completion_probabilities))
            outcome.tokens += known or map(SampledToken, chunk.tokens)
        return self._read_event(event, outcome)

    def _described(self, id: int, sampled: _Probability) -> SampledToken:
        """Among the rivals, a control token comes with no text."""
        tokenizer = self._model.tokenizer
        rivals = []
        for rival in sampled.top_logprobs:
            text = sampled.token if rival.id == id else rival.token
            rivals.append((tokenizer.decode([rival.id]) if tokenizer and not text else text, rival.logprob))
        return SampledToken(id, sampled.token, sampled.logprob, rivals)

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
            # `truncated` is also set on an answer that ended by itself after a context shift.
            was_cut = chunk.stop_type == "limit" if chunk.stop_type else chunk.truncated
            outcome.finish = "length" if was_cut else "stop"
            if chunk.timings and chunk.timings.cache_n is not None:
                outcome.cached_tokens = chunk.timings.cache_n
        # It stops at this token by itself. Inside an unclosed string, the parser would take the text for data.
        return "" if chunk.content == self._eos else chunk.content


def _media_marker(props: Json) -> str:
    return str(props.get("media_marker") or _FIXED_MEDIA_MARKER)


def _image_input(props: Json) -> ImageInput:
    if not (props.get("modalities") or {}).get("vision"):
        return ImageInput(lack="llama-server runs without the model's projector. Start it with --mmproj")
    return ImageInput(frozenset({PNG, JPEG, GIF}), frozenset({_media_marker(props)}))


async def control_tokens(
    client: UpstreamClient, served_name: str, template: str, vocabulary_size: int
) -> dict[str, tuple[int, bool]]:
    """Each added token that could be a marker: its id, and whether it is special.

    The server has no list of them. A special token is one that it reads only when it is told to parse those. Any other
    added token it always reads, so that is known only by its shape.
    """
    tokenizer = ServerTokenizer(client, _TOKENIZE, served_name)
    vocabulary = await _pieces(tokenizer, list(range(vocabulary_size)))
    candidates = {*token_like(template), *filter(is_markup, vocabulary)}
    text = _SEPARATOR.join(sorted(candidates))
    ordinary = await _pieces(tokenizer, text, parse_special=False)
    every = await _pieces(tokenizer, text, parse_special=True)
    return {
        piece: (id, piece not in ordinary)
        for piece, id in every.items()
        if piece in candidates and (piece not in ordinary or _SHAPED_LIKE_A_MARKER.fullmatch(piece))
    }


async def _pieces(tokenizer: ServerTokenizer, content: str | list[int], **flags: bool) -> dict[str, int]:
    """The text of each token in the content, with its id. One that is not UTF-8 comes as a list, and is left out."""
    tokens = await tokenizer.tokenize(content, with_pieces=True, **flags) or ()
    described = (token for token in tokens if isinstance(token, dict))
    return {token["piece"]: token["id"] for token in described if isinstance(token.get("piece"), str)}
