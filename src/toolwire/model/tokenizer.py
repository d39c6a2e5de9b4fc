"""A model's tokenizer.json, on `tokenizers` 1.0 or on the earlier releases that the engines still need."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from toolwire.errors import ModelError
from toolwire.files import read_text
from toolwire.model.prompt.guard import any_of
from toolwire.model.prompt.prompt import Prompt
from toolwire.parsing.tokens import Decoder, added_tokens, compiled, decode

# Unicode's noncharacters are meant for a program's own use. Text that holds these anyway is cut between them.
_BOUNDARY = "\ufdd0\ufdd1"
_DECODING_CONTEXT = 8  # Tokens.


class Tokenizer:
    """Threads may share it, and encoding lets the others run."""

    def __init__(self, path: Path) -> None:
        import tokenizers

        self._path = path
        try:
            settings: Any = tokenizers.Tokenizer.from_str(self.to_json())
            _leave_length_alone(settings)
            self._settings = settings
            self._backend = compiled(settings)
        except Exception as cause:  # The library raises nothing more exact.
            raise ModelError(f"{path} is not a usable tokenizer: {cause}") from None
        self._added = {token.content: token for token in added_tokens(self._backend).values()}
        self._added_ids = frozenset(added_tokens(self._backend))
        self.size: int = self._backend.get_vocab_size()

    def to_json(self) -> str:
        return read_text(self._path, ModelError)

    def token_id(self, token: str) -> int | None:
        id: int | None = self._backend.token_to_id(token)
        return id

    def added_bos(self) -> str:
        """What the tokenizer puts before a text, unless it is told not to."""
        return self.decode(self._backend.encode("").ids[:1])

    def decode(self, ids: Sequence[int]) -> str:
        return decode(self._backend, ids)

    def decoder(self, *, after: Sequence[int]) -> Decoder:
        return Decoder(self._backend, after[-_DECODING_CONTEXT:])

    def encode(self, text: str) -> list[int]:
        """With nothing added, and with each control token that the text spells as that token."""
        return _encode(self._backend, text)

    def encode_prompt(self, prompt: Prompt) -> list[int]:
        """Like `encode`, but a control token that a message quotes is encoded as ordinary text.

        A tokenizer encodes the stretch between two added tokens by itself, so only a stretch with a quote changes.
        """
        text = prompt.exact_text
        if not prompt.quotes:
            return self.encode(text)
        ids: list[int] = []
        done = 0
        for start, end in self._quoting_stretches(text, prompt.quotes):
            ids += self.encode(text[done:start])
            ids += self._encode_as_text(text, start, end, prompt.quotes)
            done = end
        return ids + self.encode(text[done:])

    def _quoting_stretches(self, text: str, quotes: Sequence[int]) -> Iterator[tuple[int, int]]:
        """The start and end of each stretch between two real added tokens that holds a quoted one."""
        quoted = frozenset(quotes)
        start = position = 0
        holds_quote = False
        while found := self._added_pattern.search(text, position):
            token = self._added[found[0]]
            if found.start() in quoted or (token.single_word and not _stands_alone(found)):
                holds_quote |= found.start() in quoted
                position = found.start() + 1
                continue
            if holds_quote:
                stretch = text[start : found.start()]
                yield start, start + len(stretch.rstrip() if token.lstrip else stretch)
            position = found.end()
            while token.rstrip and text[position : position + 1].isspace():
                position += 1
            start = position
            holds_quote = False
        if holds_quote:
            yield start, len(text)

    def _encode_as_text(self, text: str, start: int, end: int, quotes: Sequence[int]) -> list[int]:
        ids = self._encode_pieces([text[start:end]], starts_prompt=start == 0)
        if self._added_ids.isdisjoint(ids):
            return ids
        # Some vocabularies reach a control token from plain text too. A cut after its first character prevents that.
        inside = quotes[bisect_left(quotes, start) : bisect_left(quotes, end)]
        cuts = [start, *(quote + 1 for quote in inside), end]
        return self._encode_pieces([text[left:right] for left, right in pairwise(cuts)], starts_prompt=start == 0)

    def _encode_pieces(self, pieces: list[str], *, starts_prompt: bool) -> list[int]:
        """Each piece by itself, with no added tokens."""
        parted = _BOUNDARY.join(_BOUNDARY)
        text = _BOUNDARY.join(piece.replace(_BOUNDARY, parted) for piece in pieces)
        # Many tokenizers put a space before a prompt's first word. After an added token they do as in mid-prompt.
        ids = _encode(self._plain, text if starts_prompt else _BOUNDARY + text)
        boundary = self._plain.token_to_id(_BOUNDARY)
        return [id for id in ids if id != boundary]

    @cached_property
    def _added_pattern(self) -> re.Pattern[str]:
        return re.compile(any_of(self._added))

    @cached_property
    def _plain(self) -> Any:
        """The same tokenizer with the boundary as its only added token."""
        import tokenizers

        plain: Any = tokenizers.Tokenizer(self._settings.model)
        for stage in ("normalizer", "piece_normalizer", "pre_tokenizer"):
            if (component := getattr(self._settings, stage, None)) is not None:
                setattr(plain, stage, component)
        plain.add_tokens([tokenizers.AddedToken(_BOUNDARY, normalized=False)])
        return compiled(plain)


def _leave_length_alone(settings: Any) -> None:
    """A tokenizer.json may ask for padding or truncation, which would damage a prompt."""
    if hasattr(settings, "compile"):
        settings.padding = None
        settings.truncation = None
    else:
        settings.no_padding()
        settings.no_truncation()


def _encode(backend: Any, text: str) -> list[int]:
    # Before 1.0, only the batch methods release the GIL, and only this one leaves out the offsets.
    encode_batch = getattr(backend, "encode_batch_fast", None) or backend.encode_batch
    ids: list[int] = encode_batch([text], add_special_tokens=False)[0].ids
    return ids


def _stands_alone(found: re.Match[str]) -> bool:
    neighbours = found.string[max(found.start() - 1, 0) : found.start()] + found.string[found.end() : found.end() + 1]
    return not re.search(r"\w", neighbours)
