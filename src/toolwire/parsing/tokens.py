"""Parsing from token ids, for engines and RL loops that have no text."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, SupportsIndex

from toolwire.errors import InputError
from toolwire.format.registry import FormatLike
from toolwire.messages.tools import Tools
from toolwire.parsing.embedded import EmbeddedParser
from toolwire.parsing.events import Event, Turn

# A character has at most four bytes, so a longer run of tokens that each end inside one is not worth waiting for.
_MAX_PENDING = 64


def compiled(tokenizer: Any) -> Any:
    """Since `tokenizers` 1.0, a `Tokenizer` is only settings, and what it compiles to encodes and decodes."""
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def added_tokens(tokenizer: Any) -> dict[int, Any]:
    """Each added token by its id, with `.content` and `.special`."""
    if isinstance(getattr(tokenizer, "added_tokens", None), Mapping) and hasattr(tokenizer, "decode_tokens"):
        return dict(tokenizer.added_tokens)  # `tokenizers` 1.0
    if hasattr(tokenizer, "get_added_tokens_decoder"):
        return dict(tokenizer.get_added_tokens_decoder())
    try:
        return dict(tokenizer.added_tokens_decoder)
    except (AttributeError, NotImplementedError):
        raise InputError(
            f"A {type(tokenizer).__name__} does not list its added tokens. Give a tokenizer from `tokenizers` or "
            "transformers."
        ) from None


def decode(tokenizer: Any, ids: Sequence[int]) -> str:
    """The text exactly as the model wrote it."""
    if hasattr(tokenizer, "get_vocab_size"):  # From `tokenizers`, which never cleans up.
        return str(tokenizer.decode(list(ids), skip_special_tokens=False))
    exact = {"clean_up_tokenization_spaces": False, "spaces_between_special_tokens": False}
    return str(tokenizer.decode(list(ids), skip_special_tokens=False, **exact))


class Decoder:
    """Ids in, whole characters out."""

    def __init__(self, tokenizer: Any, context: Sequence[int] = ()) -> None:
        """`context` is the ids that come before, which decide whether the first token keeps its leading space."""
        self._tokenizer = tokenizer
        # The tokens last given out are decoded again with the next, since a token's text depends on what precedes it.
        self._context = list(context)
        self._pending: list[int] = []

    def step(self, token: int) -> str:
        self._pending.append(token)
        text = decode(self._tokenizer, self._context + self._pending)
        if text.endswith("\ufffd") and len(self._pending) < _MAX_PENDING:
            return ""
        return self._release(text)

    def flush(self) -> str:
        """What was still waiting for the rest of a character."""
        return self._release(decode(self._tokenizer, self._context + self._pending)) if self._pending else ""

    def _release(self, text: str) -> str:
        known = len(decode(self._tokenizer, self._context)) if self._context else 0
        self._context, self._pending = self._pending, []
        return text[known:]


class TokenParser:
    """A `Parser` that is fed token ids. It takes the same options.

    Ids tell a control token from the same characters in plain tokens, so a closer that the model spells out inside a
    value is data. The tokenizer's end token and any of `stop_ids` end the turn wherever they stand.
    """

    def __init__(
        self,
        format: FormatLike,
        tokenizer: Any,
        tools: Tools = None,
        *,
        prompt: str = "",
        stop_ids: Iterable[int] = (),
        **options: Any,
    ) -> None:
        tokenizer = compiled(tokenizer)
        added = added_tokens(tokenizer)
        self._controls = {id: token.content for id, token in added.items() if token.content.strip()}
        self._stop_ids = {*stop_ids, getattr(tokenizer, "eos_token_id", None)}
        self._stopped = False
        self._decoder = Decoder(tokenizer)
        # The fed text in pieces, with the control tokens blanked out, and where each piece starts.
        self._plain: list[str] = []
        self._starts = [0]
        self._parser = EmbeddedParser(format, tools, prompt=prompt, spelled_out=self._spelled_out, **options)

    @property
    def done(self) -> bool:
        return self._stopped or self._parser.done

    @property
    def turn(self) -> Turn:
        return self._parser.turn

    def feed(self, ids: Iterable[SupportsIndex]) -> Sequence[Event]:
        """Ids after a stop id are padding, and are not read."""
        text = []
        for token in _checked(ids):
            self._stopped = self._stopped or token in self._stop_ids
            if self._stopped:
                break
            if token in self._controls:
                text.append(self._note(self._decoder.flush()))
            text.append(self._note(self._decoder.step(token), control=token in self._controls))
        return self._parser.feed("".join(text))

    def finish(self, reason: Literal["stop", "length"] = "stop") -> Sequence[Event]:
        rest = self._note(self._decoder.flush())
        events = self._parser.feed(rest) if rest else ()
        return [*events, *self._parser.finish("stop" if self._stopped else reason)]

    def _note(self, text: str, *, control: bool = False) -> str:
        if text:
            self._plain.append("\0" * len(text) if control else text)
            self._starts.append(self._starts[-1] + len(text))
        return text

    def _spelled_out(self, start: int, end: int) -> bool:
        first = bisect_right(self._starts, start) - 1
        pieces = "".join(self._plain[first : bisect_right(self._starts, end)])
        plain = pieces[start - self._starts[first] : end - self._starts[first]]
        return any(control in plain for control in self._controls.values())


def _checked(ids: Iterable[SupportsIndex]) -> list[int]:
    try:
        checked = [id.__index__() for id in ids]
    except (AttributeError, TypeError):
        raise InputError("feed takes a flat sequence of token ids. For text, use Parser.") from None
    if wrong := [id for id in checked if not 0 <= id < 2**32]:
        raise InputError(f"{wrong[0]} is not a token id.")
    return checked
