"""Generating with one of Ollama's models."""

import logging
import math
import re
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any

import msgspec

from toolwire.engines.base import Generation, Outcome
from toolwire.engines.errors import ContextOverflow, EngineError
from toolwire.engines.remote.client import UpstreamClient
from toolwire.engines.remote.engine import RemoteEngine
from toolwire.engines.remote.legs import Legs
from toolwire.engines.remote.ollama.library import OllamaModel, context_lengths, ollama_version
from toolwire.engines.remote.pairing import WrongModel
from toolwire.engines.remote.stream import MAX_EVENT_BYTES, ReplyStream
from toolwire.errors import InputError
from toolwire.format.tokens import inner_text
from toolwire.json_text import Json
from toolwire.model.model import Model

log = logging.getLogger("toolwire")

Version = tuple[int, ...]

_HEEDS_TRUNCATE: Version = (0, 12, 6)  # Before it, no request could keep Ollama from cutting a long prompt.
_STRIPS_CONTROL_TOKENS: Version = (0, 30)
_UNRELEASED: Version = (0, 0, 0)  # What a build from source calls itself.
_MAX_REPEATS = 30  # After so many equal tokens in a row, Ollama ends the stream without a word.
CONTEXT_AGE = 5.0  # Seconds for which the context's length is taken to be the same.

_RENAMED = {"repetition_penalty": "repeat_penalty"}
# It ignores any other, and says so only in its own log.
_OPTIONS = frozenset(
    {
        *("temperature", "top_p", "top_k", "min_p", "typical_p", "seed"),
        *("presence_penalty", "frequency_penalty", "repetition_penalty", "repeat_penalty", "repeat_last_n"),
    }
)


class _Chunk(msgspec.Struct, gc=False):
    response: str = ""
    done: bool = False
    done_reason: str = ""
    prompt_eval_count: int = 0
    eval_count: int = 0
    error: Any = None


_decode = msgspec.json.Decoder(_Chunk).decode


class OllamaEngine(RemoteEngine):
    name = "ollama"
    path = "/api/generate"

    def __init__(self, client: UpstreamClient, model: Model, served: OllamaModel) -> None:
        super().__init__(client, model, served.name)
        self._served = served
        self._context_read_at = -math.inf

    async def start(self) -> None:
        """This makes Ollama load the model, since only then does it choose the context's length."""
        self._check_vocabulary()
        self._check_version(str(await ollama_version(self._client)))
        await self._find_added_bos()

    def unsupported(self, generation: Generation) -> list[str]:
        return [name for name in (*generation.sampling, *generation.extra) if name not in _OPTIONS]

    def body(self, generation: Generation, prompt_tokens: int | None) -> Json:
        options = {_RENAMED.get(name, name): value for name, value in self._parameters(generation).items()}
        return {
            "model": self.served_name,
            "prompt": self._prompt(generation),
            "raw": True,
            "stream": True,
            "think": False,  # This only keeps Ollama from taking the reasoning out of the text.
            "truncate": False,
            "shift": False,
            # The Modelfile's stop strings would fire inside a quoted value.
            "options": options | {"num_predict": generation.max_tokens or -1, "stop": []},
        }

    def generate(self, generation: Generation, outcome: Outcome) -> AsyncGenerator[str, None]:
        if generation.ends_at_call and generation.prompt_ids is None:
            return _to_its_own_end(Legs(self._generate, self._model, generation, outcome))
        return self._generate(generation, outcome)

    async def _generate(self, generation: Generation, outcome: Outcome) -> AsyncGenerator[str, None]:
        """A row of zeros or a deep indent looks like a loop to Ollama. Where it gives up, it is asked to go on."""
        if generation.prompt_ids is not None:
            outcome.prompt_tokens = len(generation.prompt_ids)
        rest = generation
        pieces: list[str] = []
        while True:
            earlier = len(pieces)
            with await self._open_reply(rest, outcome) as stream:
                await self._read_context()
                unfinished = b""
                while outcome.finish is None and (data := await stream.read()):
                    stream.waiting_since = None
                    *events, unfinished = (unfinished + data).split(b"\n")
                    if len(unfinished) > MAX_EVENT_BYTES:
                        raise ValueError(f"it is longer than {MAX_EVENT_BYTES} bytes")
                    for event in events:
                        if text := self._read_event(event, outcome):
                            pieces.append(text)
                            yield text
            if outcome.finish is not None:
                break
            if not _ends_in_repeats(pieces[earlier:]):
                raise EngineError(f"Ollama at {self._client.url} ended the stream before the generation finished.")
            room = None if generation.max_tokens is None else generation.max_tokens - len(pieces)
            if room is not None and room < 1:
                outcome.finish = "length"
                return
            rest = replace(generation, prompt=generation.prompt + "".join(pieces), max_tokens=room)
        # Its counts are those of the last request, whose prompt held the earlier pieces.
        outcome.completion_tokens += earlier
        if earlier and outcome.prompt_tokens:
            outcome.prompt_tokens -= earlier

    async def _open_reply(self, generation: Generation, outcome: Outcome) -> ReplyStream:
        try:
            return ReplyStream(await self._post(self.body(generation, None)), self._client)
        except ContextOverflow as overflow:  # Its own error may name neither size.
            await self._read_context()
            prompt_tokens = overflow.prompt_tokens or outcome.prompt_tokens
            raise ContextOverflow(prompt_tokens, overflow.limit or self.context_length) from None

    async def _read_context(self) -> None:
        """For when Ollama has just taken a request. It chooses the length anew each time that it loads the model."""
        if time.monotonic() - self._context_read_at < CONTEXT_AGE:
            return
        self._context_read_at = time.monotonic()
        length = None
        with suppress(EngineError):  # The request does not depend on it.
            length = (await context_lengths(self._client)).get(self.served_name)
        if not length or length == self.context_length:
            return
        self.context_length = length
        trained_for = self._served.files.context_length
        if trained_for and length < trained_for:
            log.warning(
                "Ollama gives %r a context of %d tokens, though the model takes %d. A longer prompt is refused. "
                "To raise it, start Ollama with OLLAMA_CONTEXT_LENGTH set.",
                self.served_name,
                length,
                trained_for,
            )

    def _read_event(self, event: bytes, outcome: Outcome) -> str:
        chunk = _decode(event)
        if chunk.error is not None:
            raise self._client.errors.from_body(event)
        if chunk.done:
            outcome.finish = "stop" if chunk.done_reason == "stop" else "length"
            outcome.prompt_tokens = chunk.prompt_eval_count or outcome.prompt_tokens
            outcome.completion_tokens = chunk.eval_count
        elif chunk.response:
            outcome.completion_tokens += 1
        return chunk.response

    async def _find_added_bos(self) -> None:
        """Its rule differs by version and by model, so it is given a prompt of one token and counts it."""
        bos = self._served.files.named_tokens.get("bos_token", "")
        outcome = Outcome()
        async with aclosing(self.generate(Generation(bos or "a", max_tokens=1), outcome)) as stream:
            async for _ in stream:
                pass
        if bos in self._served.files.added_tokens and outcome.prompt_tokens == 2:
            self._added_bos = bos

    def _check_version(self, text: str) -> None:
        version = tuple(map(int, re.findall(r"\d{1,9}", text)[:3]))
        where = f"Ollama {text[:40]} at {self._client.url}"
        if _UNRELEASED < version < _HEEDS_TRUNCATE:
            needed = ".".join(map(str, _HEEDS_TRUNCATE))
            raise InputError(f"{where} cuts a long prompt without saying so. Update it to {needed} or later.")
        if not _UNRELEASED < version < _STRIPS_CONTROL_TOKENS and (lost := self._control_markers()):
            raise InputError(
                f"{where} strips control tokens from its raw output, and {self.served_name} writes the "
                f"{self._model.format.name} format with some ({', '.join(lost)}). Run the same GGUF with llama-server."
            )

    def _control_markers(self) -> list[str]:
        """A turn ends whether we see its end or not, so only those inside one count."""
        inside = inner_text(self._model.format)
        added = self._served.files.added_tokens
        return sorted(text for text, token in added.items() if token.special and text.strip() and text in inside)

    def _check_vocabulary(self) -> None:
        """The prompt goes as text, so a model of another family would get its markers as ordinary words."""
        served = self._served.files
        if not served.lists_tokens:
            raise InputError(
                f"Ollama does not tell the vocabulary of {served.name}, so calls might be lost. Use a GGUF model."
            )
        prompt = self._model.render([{"role": "user", "content": "Hello"}])
        used = (text for text, token in self._model.added_tokens.items() if token.special and text in prompt)
        if missing := sorted(text for text in used if text not in served.added_tokens):
            raise WrongModel(
                f"{self._model.name} is not the model that Ollama calls {served.name}, whose vocabulary lacks "
                f"{', '.join(missing)}. Name the right MODEL, or none."
            )


async def _to_its_own_end(legs: Legs) -> AsyncGenerator[str, None]:
    """Ollama counts the prompt only in its last event. A leg waits briefly for that if its reader stops at a call."""
    async with aclosing(legs.run(legs.rest)) as texts:
        async for text in texts:
            yield text
    legs.finish()


def _ends_in_repeats(pieces: list[str]) -> bool:
    """As Ollama compares them, so any two runs of whitespace are equal."""
    return len(pieces) >= _MAX_REPEATS and len({piece.strip() for piece in pieces[-_MAX_REPEATS:]}) == 1
