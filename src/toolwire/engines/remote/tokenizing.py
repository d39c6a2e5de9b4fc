"""A server's own tokenizer, through its `/tokenize` and `/detokenize`."""

import asyncio
from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

from toolwire.engines.remote.client import UpstreamClient

_MAX_REQUESTS = 64  # For one prompt, where each piece needs its own.


class TokenizeDialect(NamedTuple):
    text: str  # What the server calls this argument,
    add_bos: str  # and this one.
    takes_pieces: bool = False  # It takes a list of texts, encodes each by itself, and joins the ids.


class ServerTokenizer:
    """Each method gives None, or an empty text, if the server does not say."""

    def __init__(self, client: UpstreamClient, dialect: TokenizeDialect, served_name: str) -> None:
        self._client = client
        self._dialect = dialect
        self._served_name = served_name
        self._joins_cleanly: bool | None = None

    async def tokenize(self, content: object, **fields: bool) -> list[Any] | None:
        """The server's own list, for a caller that knows its further fields."""
        question = {"model": self._served_name, self._dialect.text: content, **fields}
        tokens = (await self._client.ask("/tokenize", question)).fields.get("tokens")
        return tokens if isinstance(tokens, list) else None

    async def encode(self, text: str | Sequence[str], *, add_bos: bool = False) -> list[int] | None:
        tokens = await self.tokenize(text, **{self._dialect.add_bos: add_bos})
        return tokens if tokens is not None and all(isinstance(id, int) and id >= 0 for id in tokens) else None

    async def decode(self, id: int) -> str:
        question = {"model": self._served_name, "tokens": [id], "skip_special_tokens": False}
        fields = (await self._client.ask("/detokenize", question)).fields
        # As llama-server, vLLM and SGLang call it.
        return str(fields.get("content") or fields.get("prompt") or fields.get("text") or "")

    async def adds_bos(self) -> bool | None:
        added = await self.encode("a", add_bos=True)
        plain = await self.encode("a")
        if added is None or plain is None:
            return None
        return added[:1] != plain[:1]

    async def encode_pieces(self, pieces: Sequence[str], *, add_bos: bool) -> list[int] | None:
        """The ids of the joined text, with no token across a joint."""
        if not await self._can_join():
            return None
        if self._dialect.takes_pieces:
            return await self.encode(pieces, add_bos=add_bos)
        if len(pieces) > _MAX_REQUESTS:
            return None
        encoded = await asyncio.gather(self.encode(pieces[0], add_bos=add_bos), *map(self.encode, pieces[1:]))
        return list(chain.from_iterable(filter(None, encoded))) if all(encoded) else None

    async def _can_join(self) -> bool:
        """Some tokenizers put a space before each text, which would then stand in mid-prompt."""
        if self._joins_cleanly is None:
            start, end, whole = [await self.encode(text) for text in ("a\n", "b", "a\nb")]
            if not (start and end and whole):
                return False
            self._joins_cleanly = start + end == whole
        return self._joins_cleanly
