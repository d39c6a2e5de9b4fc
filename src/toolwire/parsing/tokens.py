"""Parsing from token ids, for engines and RL loops that have no text.

A tokenizer here is one from transformers, or from `tokenizers` before or since its 1.0. None of them is imported: the
first three functions tell them apart by their methods, and nothing else needs to.
"""

import operator
from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, SupportsIndex

from toolwire.errors import InputError
from toolwire.format.registry import FormatLike
from toolwire.messages.tools import Tools
from toolwire.parsing.embedded import EmbeddedParser
from toolwire.parsing.events import Event, Turn

# A character has at most four bytes, so a longer run of tokens that each end inside one is not worth waiting for.
_MAX_PENDING = 64


def compiled(tokenizer: Any) -> Any:
    """Since `tokenizers` 1.0, a `Tokenizer` is only settings, and what it compiles to encodes and decodes.

    Compiling takes some tenths of a second. The result is not kept, because the settings may be edited afterwards.
    """
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def added_tokens(tokenizer: Any) -> dict[int, Any]:
    """Each added token of a compiled tokenizer by its id, with `.content` and `.special`."""
    if hasattr(tokenizer, "decode_tokens") and isinstance(getattr(tokenizer, "added_tokens", None), Mapping):
        return dict(tokenizer.added_tokens)  # `tokenizers` 1.0, which warns at the older method.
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
    # Only `tokenizers` has one of these methods, and it never cleans up.
    if hasattr(tokenizer, "get_added_tokens_decoder") or hasattr(tokenizer, "decode_stream"):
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
        self._context = self._pending
        self._pending = []
        return text[known:]


class _PlainText:
    """The text so far, with each control token blanked out. What still looks like one was spelled in plain tokens."""

    def __init__(self, controls: Collection[str]) -> None:
        self._controls = controls
        self._pieces: list[str] = []
        self._starts = [0]  # The offset of each piece, and of the next.

    def append(self, text: str, *, is_control: bool = False) -> None:
        if text:
            self._pieces.append("\0" * len(text) if is_control else text)
            self._starts.append(self._starts[-1] + len(text))

    def spells_control(self, start: int, end: int) -> bool:
        first = bisect_right(self._starts, start) - 1
        pieces = "".join(self._pieces[first : bisect_right(self._starts, end)])
        plain = pieces[start - self._starts[first] : end - self._starts[first]]
        return any(control in plain for control in self._controls)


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
        self._plain = _PlainText(self._controls.values())
        self._parser = EmbeddedParser(format, tools, prompt=prompt, spelled_out=self._plain.spells_control, **options)

    @property
    def done(self) -> bool:
        return self._stopped or self._parser.done

    @property
    def turn(self) -> Turn:
        return self._parser.turn

    def feed(self, ids: Iterable[SupportsIndex]) -> Sequence[Event]:
        """Ids after a stop id are padding, and are not read."""
        pieces = []
        for token in checked_ids(ids):
            if self._stopped or token in self._stop_ids:
                self._stopped = True
                break
            is_control = token in self._controls
            if is_control:
                pieces.append(self._flush())  # Half a character before it must not be blanked out with it.
            text = self._decoder.step(token)
            self._plain.append(text, is_control=is_control)
            pieces.append(text)
        return self._parser.feed("".join(pieces))

    def finish(self, reason: Literal["stop", "length"] = "stop") -> Sequence[Event]:
        rest = self._flush()
        events = self._parser.feed(rest) if rest else ()
        return [*events, *self._parser.finish("stop" if self._stopped else reason)]

    def _flush(self) -> str:
        text = self._decoder.flush()
        self._plain.append(text)
        return text


def checked_ids(ids: Iterable[SupportsIndex]) -> list[int]:
    try:
        checked = list(map(operator.index, ids))
    except TypeError:
        raise InputError("The ids must be a flat sequence of token ids. For text, use Parser.") from None
    if checked and not 0 <= min(checked) <= max(checked) < 2**32:
        raise InputError(f"{next(id for id in checked if not 0 <= id < 2**32)} is not a token id.")
    return checked
