"""A prompt as a caller gets it."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from toolwire.model.prompt.prompt import Prompt
from toolwire.model.template import traced
from toolwire.model.tokenizer import Tokenizer


class Sources(NamedTuple):
    """How the messages that were rendered stand to those that were given."""

    indices: Sequence[int]  # For each, the index of the given one.
    opening: Sequence[str]  # The texts of the opening instructions, which have become one message.


class EncodedPrompt:
    """`text`, `ids`, `message_indices` and `sampled` are public. The last two are worked out on first use."""

    def __init__(
        self,
        prompt: Prompt,
        ids: list[int],
        tokenizer: Tokenizer,
        sources: Sources,
        find_sampled: Callable[[], Sequence[range]],
    ) -> None:
        self.text = prompt.exact_text
        self.ids = ids
        self._ids = tuple(ids)  # A rollout may well append to the list.
        self._prompt = prompt
        self._tokenizer = tokenizer
        self._sources = sources
        self._find_sampled = find_sampled

    @cached_property
    def message_indices(self) -> list[int]:
        """For each token, the message whose text it holds some of, or -1."""
        starts = self._tokenizer.starts(self._ids, self.text, self._prompt.quotes)
        indices = [-1] * len(self._ids)
        for start, end, index in self._stretches():
            first = max(bisect_right(starts, start) - 1, 0)
            first = bisect_left(starts, starts[first])  # The tokens of one character start together.
            last = bisect_left(starts, end)
            indices[first:last] = [index] * (last - first)
        return indices

    @cached_property
    def sampled(self) -> list[bool]:
        sampled = [False] * len(self._ids)
        for span in self._find_sampled():
            sampled[span.start : span.stop] = [True] * len(span)
        return sampled

    def __repr__(self) -> str:
        return f"<EncodedPrompt of {len(self._ids)} tokens>"

    def _stretches(self) -> Iterator[tuple[int, int, int]]:
        indices, opening = self._sources
        for start, end, origin in traced.stretches(self._prompt.traced):
            if origin is None or origin.message is None or start == end:
                continue
            yield start, end, indices[origin.message]
            if origin.message == 0:
                for index, text in enumerate(opening[1:], 1):
                    found = self.text.find(text.strip(), start + len(opening[index - 1].strip()), end)
                    if found >= 0:
                        yield (start := found), end, index
