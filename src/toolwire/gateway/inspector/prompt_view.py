"""The prompt by message, with its control tokens. The sections' text, joined, is the whole of it."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from toolwire.format.markers import literals
from toolwire.gateway.inspector.capture import CapturedPrompt
from toolwire.gateway.inspector.divergence import Divergence
from toolwire.gateway.inspector.marked import Mark, Piece, Stretch, pieces_of
from toolwire.model.template.traced import Field

_TOOLS = "tools"
_NEXT_TURN = "next turn"
_PREVIEW = 160  # Characters.
_KINDS = {"t": "template", "i": "input", "c": "control", "q": "quoted"}
_RUN_OF_ONE_KIND = re.compile(b"t+|i+|c+|q+")
_LINE_BREAKS = re.compile(r"\n*")


class PromptSection(Struct):
    title: str  # A message's role, or what else it is.
    preview: str
    characters: int
    pieces: list[Piece]


class _Owned(NamedTuple):
    """From the first character that one message, or the tools, gave the prompt to the last."""

    owner: int | str
    start: int
    end: int


def prompt_sections(captured: CapturedPrompt, divergence: Divergence | None) -> list[PromptSection]:
    prompt = captured.prompt
    text = prompt.exact_text
    layout = _Layout(captured)
    owned = layout.owned()
    starts = [0, *(layout.border(before.end, after.start) for before, after in pairwise(owned))]
    sections = []
    for (owner, own_start, own_end), (start, end) in zip(owned, pairwise([*starts, len(text)]), strict=True):
        pieces = pieces_of(text, layout.stretches(start, end), _marks(divergence, start, end, len(text)))
        title = owner if isinstance(owner, str) else prompt.roles[owner].value
        preview = text[own_start : min(own_end, own_start + _PREVIEW)] or text[start : min(end, start + _PREVIEW)]
        if pieces:
            sections.append(PromptSection(title, preview, end - start, pieces))
    if captured.prefill:
        prefill = captured.prefill
        sections.append(PromptSection("prefill", prefill, len(prefill), [Piece("template", prefill)]))
    return sections


def _marks(divergence: Divergence | None, start: int, end: int, length: int) -> list[Mark]:
    if divergence is None or not start <= min(divergence.offset, length - 1) < end:
        return []
    if divergence.extends:
        return [Mark(divergence.offset, "boundary", "the previous prompt ended here")]
    return [Mark(divergence.offset, "divergence", "differs from here")]


class _Layout:
    def __init__(self, captured: CapturedPrompt) -> None:
        prompt = captured.prompt
        format = captured.format
        self._text = prompt.exact_text
        self._segments = prompt.segments
        self._turn_ends = frozenset(literals(format.end, format.message.close))
        quotes = frozenset(prompt.quotes)
        tokens = list(_apart(prompt.control_tokens))
        self._tokens = [(start, end) for start, end in tokens if start not in quotes]
        self._canvas = bytearray()  # Each character's kind. A token is painted over whatever supplied it.
        for segment in self._segments:
            self._canvas += (b"i" if segment.origin else b"t") * len(segment.text)
        for start, end in tokens:
            self._canvas[start:end] = (b"q" if start in quotes else b"c") * (end - start)

    def owned(self) -> list[_Owned]:
        """In order, and last the opener of the model's turn, which owns nothing."""
        owned: list[_Owned] = []
        seen = set()
        end = 0
        for text, origin in self._segments:
            start, end = end, end + len(text)
            if origin is None:
                continue
            owner = _TOOLS if origin.field is Field.TOOLS else origin.message
            # A result's header may name its call, which does not make it a part of the call's message.
            if owner is None or (origin.field is Field.CALL and owner in seen):
                continue
            seen.add(owner)
            if owned and owned[-1].owner == owner:
                start = owned.pop().start
            owned.append(_Owned(owner, start, end))
        return [*owned, _Owned(_NEXT_TURN, end, end)]

    def border(self, start: int, end: int) -> int:
        """Where the template's text between two messages stops closing the first and begins to open the second."""
        tokens = self._tokens[bisect_left(self._tokens, (start,)) : bisect_left(self._tokens, (end,))]
        spelled = [(self._text[left:right], left, right) for left, right in tokens]
        after_ends = (right for token, _, right in spelled if token in self._turn_ends)
        at_openers = (left for token, left, _ in spelled if not token.startswith(("</", "[/")))
        border = next(after_ends, None) or next(at_openers, None) or (tokens[-1][1] if tokens else start)
        line_breaks = _LINE_BREAKS.match(self._text, border, end)
        return min(line_breaks.end() if line_breaks else border, end)

    def stretches(self, start: int, end: int) -> list[Stretch]:
        runs = _RUN_OF_ONE_KIND.finditer(self._canvas, start, end)
        return [Stretch(_KINDS[chr(self._canvas[run.start()])], *run.span()) for run in runs]


def _apart(tokens: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Without those that begin inside another."""
    reached = 0
    for start, end in tokens:
        if start >= reached:
            reached = end
            yield start, end
