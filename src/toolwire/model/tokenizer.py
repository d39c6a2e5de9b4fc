"""A model's tokenizer, on `tokenizers` 1.0 or on the earlier releases that the engines still need."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate, groupby, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from toolwire.errors import InputError, ModelError
from toolwire.model.files.model_files import ModelFiles
from toolwire.model.files.tokenizer_json import tokenizer_json
from toolwire.model.sharing import shared_characters, shared_items
from toolwire.model.template.pacing import before_tokenizing
from toolwire.model.token_ids import TokenIds
from toolwire.model.token_patterns import MAX_TOKEN, any_of
from toolwire.parsing.tokens import Decoder, added_tokens, compiled, decode

# Unicode's noncharacters are meant for a program's own use. Text that holds these anyway is cut between them.
_BOUNDARY = "\ufdd0\ufdd1"
_DECODING_CONTEXT = 8  # Tokens.
_LEAD = 256  # Characters before or after a stretch that can bear on its tokens.
_PIECE = 32_768  # Characters between two cuts of a new text. A conversation that forks encodes so many again.
_PIECE_SIZE = 250  # Bytes, beside its ids.


class _Cut(NamedTuple):
    """A place where an added token starts. What comes before it has the same ids whatever follows."""

    offset: int
    pieces: int
    tokens: int


class Encoding(NamedTuple):
    text: str
    quotes: Sequence[int]
    ids: TokenIds
    cuts: tuple[_Cut, ...]

    @property
    def size(self) -> int:
        """In bytes, without the text."""
        return sum(map(len, self.ids.pieces)) + _PIECE_SIZE * len(self.cuts)


class Tokenizer:
    """Threads may share it, and encoding lets the others run."""

    def __init__(self, path: Path, additions: Sequence[dict[str, Any]] = (), split_pattern: str = "") -> None:
        """The arguments are as `ModelFiles` has them."""
        import tokenizers

        self._path = path
        self._additions = additions
        self._split_pattern = split_pattern
        description = self.to_json()
        try:
            settings: Any = tokenizers.Tokenizer.from_str(description)
            _leave_length_alone(settings)
            self._settings = settings
            self._backend = compiled(settings)
        except Exception as cause:  # The library raises nothing more exact.
            raise ModelError(f"{path} is not a usable tokenizer: {cause}") from None
        self._added = {token.content: token for token in added_tokens(self._backend).values()}
        self._added_by_id: dict[int, str] = {id: token.content for id, token in added_tokens(self._backend).items()}
        self.size: int = self._backend.get_vocab_size()

    def to_json(self) -> str:
        """As a tokenizer.json. It is made anew, being large and seldom asked for."""
        return tokenizer_json(self._path, self._additions, self._split_pattern)

    def token_id(self, token: str) -> int | None:
        id: int | None = self._backend.token_to_id(token)
        return id

    @property
    def backend(self) -> Any:
        """The library's own, ready to decode."""
        return self._backend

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

    def encode_after(self, earlier: Encoding | None, text: str, quotes: Sequence[int]) -> Encoding:
        """The ids of `encode_quoting`. The stretches with which an `earlier` text also starts are not encoded again."""
        cuts = self._shared_cuts(earlier, text, quotes) if earlier else [_Cut(0, 0, 0)]
        start, pieces, tokens = cuts[-1]
        ids = TokenIds(earlier.ids.pieces[:pieces], tokens) if earlier else TokenIds()
        for end in self._new_cuts(text, quotes, start):
            ids += self.encode_quoting(text[start:end], _within(quotes, start, end))
            cuts.append(_Cut(end, len(ids.pieces), len(ids)))
            start = end
        ids += self.encode_quoting(text[start:], _within(quotes, start, len(text)))
        return Encoding(text, quotes, ids, tuple(cuts))

    def encode_rest(self, text: str, quotes: Sequence[int], start: int) -> list[int]:
        """The ids with which a model would go on from `text[:start]`. No token reaches across that place."""
        position = max(start - _LEAD, 0)
        tokens = (found.start() for found in self._added_pattern.finditer(text, position, start))
        cut = max((offset for offset in tokens if self._is_cut(text, quotes, offset)), default=None)
        if cut is not None:  # Encoded together with what precedes it, its first word gets no space of the tokenizer's.
            before = self.encode_quoting(text[cut:start], _within(quotes, cut, start))
            together = self.encode_quoting(text[cut:], _within(quotes, cut, len(text)))
            if together[: len(before)] == before:
                return together[len(before) :]
        first = next((found.start() for found in self._added_pattern.finditer(text, start)), len(text))
        while first in quotes:
            first = next((found.start() for found in self._added_pattern.finditer(text, first + 1)), len(text))
        plain = self._encode_as_text(text, start, first, quotes) if first > start else []
        return plain + self.encode_quoting(text[first:], _within(quotes, first, len(text)))

    def starts(self, ids: Sequence[int], text: str, quotes: Sequence[int]) -> list[int]:
        """The offset in the text of each token. `tokenizers` 1.0 does not tell, so they are counted in bytes.

        A tokenizer may add a space, or normalize a text. So the count starts anew at each added token.
        """
        quoted = frozenset(quotes)
        starts: list[int] = []
        position = 0
        for are_added, run in groupby(ids, self._added_by_id.__contains__):
            if are_added:
                for id in run:
                    found = text.find(self._added_by_id[id], position)
                    while found in quoted:
                        found = text.find(self._added_by_id[id], found + 1)
                    starts.append(max(found, position))
                    position = starts[-1] + (len(self._added_by_id[id]) if found >= 0 else 0)
            else:
                starts += self._starts_of_plain(list(run), text, position)
                position = starts[-1]
        return starts

    def _starts_of_plain(self, ids: list[int], text: str, start: int) -> list[int]:
        sizes = list(map(self._size_of, ids))
        data = text[start : start + sum(sizes) + _LEAD].encode()
        # The tokenizer may have put a space before the first word, or an added token may have taken those before it.
        first = self._backend.id_to_token(ids[0])
        if first.startswith(("▁", "Ġ")) and not data.startswith(b" "):
            sizes[0] -= 1
        elif data[:1].isspace() and not first.startswith(("▁", "Ġ")) and self.decode(ids[:1]).strip() == first:
            start += len(data) - len(data.lstrip())
            data = data.lstrip()
        offsets = list(accumulate(sizes, initial=0))[:-1]
        if data.isascii():
            return [start + offset for offset in offsets]
        characters = list(accumulate(byte & 0xC0 != 0x80 for byte in data))
        return [start + characters[min(offset, len(data) - 1)] - 1 for offset in offsets]

    @cached_property
    def _size_of(self) -> Callable[[int], int]:
        """A token's length in bytes of text. A byte-level vocabulary spells each byte as one character."""
        is_byte_level = self._backend.id_to_token(self.encode("a b")[-1]).startswith("Ġ") or bool(self.token_id("Ċ"))

        @cache
        def size_of(id: int) -> int:
            token = self._backend.id_to_token(id)
            if is_byte_level:
                return len(token)
            return 1 if re.fullmatch("<0x..>", token) else len(token.replace("▁", " ").encode())

        return size_of

    def _shared_cuts(self, earlier: Encoding, text: str, quotes: Sequence[int]) -> list[_Cut]:
        same_quotes = shared_items(quotes, earlier.quotes)
        first_others = [*quotes[same_quotes : same_quotes + 1], *earlier.quotes[same_quotes : same_quotes + 1]]
        shared = min([shared_characters(text, earlier.text), *first_others])
        cuts = list(earlier.cuts)
        while len(cuts) > 1 and not (cuts[-1].offset <= shared and self._is_cut(text, quotes, cuts[-1].offset)):
            cuts.pop()
        return cuts

    def _new_cuts(self, text: str, quotes: Sequence[int], start: int) -> Iterator[int]:
        """One now and then, and one at the last added token, from where the next turn is likely to go on."""
        position = start + _PIECE
        while found := self._added_pattern.search(text, position):
            position = found.end()
            if self._is_cut(text, quotes, found.start()):
                yield (start := found.start())
                position = start + _PIECE
        last_tokens = self._added_pattern.finditer(text, max(start + 1, len(text) - _PIECE))
        offsets = reversed([found.start() for found in last_tokens])
        yield from islice((offset for offset in offsets if self._is_cut(text, quotes, offset)), 1)

    def _is_cut(self, text: str, quotes: Sequence[int], offset: int) -> bool:
        """Whether an added token is sure to start here, and to leave the text before it alone."""
        found = self._added_pattern.match(text, offset)
        if not found or found[0] not in self._cutting_tokens or _within(quotes, offset, found.end()):
            return False
        position = max(offset - MAX_TOKEN, 0)
        while (other := self._added_pattern.search(text, position)) and other.start() < found.end():
            if other.start() != offset and other.end() > offset:
                return False
            position = other.start() + 1
        return True

    def encode_quoting(self, text: str, quotes: Sequence[int]) -> list[int]:
        """Like `encode`, but the control tokens that start at the offsets in `quotes` are encoded as ordinary text.

        A tokenizer encodes the stretch between two added tokens by itself, so only a stretch with a quote changes.
        """
        if not quotes:
            return self.encode(text)
        ids: list[int] = []
        done = 0
        for start, end in self._quoting_stretches(text, quotes):
            ids += self.encode(text[done:start])
            ids += self._encode_as_text(text, start, end, quotes)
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
        if self._added_by_id.keys().isdisjoint(ids):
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
    def _cutting_tokens(self) -> frozenset[str]:
        """Those that are found in the raw text, whatever stands before them."""
        if any(len(text) >= MAX_TOKEN or token.single_word for text, token in self._added.items()):
            return frozenset()
        normalizes = getattr(self._settings, "normalizer", None) is not None
        return frozenset(
            text
            for text, token in self._added.items()
            if re.fullmatch(r"[^\w\s]\S*", text) and not (token.lstrip or (token.normalized and normalizes))
        )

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


def load_tokenizer(files: ModelFiles) -> Tokenizer | None:
    if files.tokenizer_path is None:
        return None
    return Tokenizer(files.tokenizer_path, files.tokenizer_additions, files.split_pattern)


def _leave_length_alone(settings: Any) -> None:
    """A tokenizer.json may ask for padding or truncation, which would damage a prompt."""
    if hasattr(settings, "compile"):
        settings.padding = None
        settings.truncation = None
    else:
        settings.no_padding()
        settings.no_truncation()


def _encode(backend: Any, text: str) -> list[int]:
    before_tokenizing(len(text))
    try:
        # Before 1.0, only the batch methods release the GIL, and only this one leaves out the offsets.
        if hasattr(backend, "encode_batch_fast"):
            ids: list[int] = backend.encode_batch_fast([text], add_special_tokens=False)[0].ids
        else:
            ids = backend.encode(text, add_special_tokens=False).ids
    except BaseException as cause:
        # Before 1.0, a regex that gives up is a panic in Rust, which passes every `except Exception`.
        if type(cause).__name__ != "PanicException":
            raise
        raise InputError(
            f"The tokenizer cannot split this text ({cause}). Shorten its longest run of one kind of character."
        ) from None
    return ids


def _within(offsets: Sequence[int], start: int, end: int) -> list[int]:
    """Counted from `start`."""
    return [offset - start for offset in offsets[bisect_left(offsets, start) : bisect_left(offsets, end)]]


def _stands_alone(found: re.Match[str]) -> bool:
    neighbours = found.string[max(found.start() - 1, 0) : found.start()] + found.string[found.end() : found.end() + 1]
    return not re.search(r"\w", neighbours)
