"""The prompt by message, with its control tokens. The sections' text, joined, is the whole of it."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from toolwire.format.spec import Format
from toolwire.gateway.inspector.borders import Borders
from toolwire.gateway.inspector.divergence import Divergence
from toolwire.gateway.inspector.marked import Mark, Piece, Stretch, pieces_of
from toolwire.model.prompt.prompt import ControlToken, Prompt, Segment
from toolwire.model.template.traced import Field

_TOOLS = -1  # In place of a message's index.
_PREVIEW = 160  # Characters.


class PromptSection(Struct):
    title: str  # A message's role, or what else it is.
    preview: str
    characters: int
    pieces: list[Piece]


class _Supplied(NamedTuple):
    """From the first character that one message, or the tools, gave the prompt to the last."""

    message: int
    start: int
    end: int


class _Opening(NamedTuple):
    offset: int
    title: str
    preview: str


class _Canvas:
    """Each character's kind, as its first letter. A token is painted over whatever supplied it."""

    _KINDS = ("template", "input", "control", "quoted")
    _RUN = re.compile(b"t+|i+|c+|q+")

    def __init__(self, segments: Sequence[Segment], tokens: Sequence[ControlToken], quotes: frozenset[int]) -> None:
        self._letters = bytearray()
        for segment in segments:
            self._letters += (b"i" if segment.origin else b"t") * len(segment.text)
        for start, end, _ in tokens:
            self._letters[start:end] = (b"q" if start in quotes else b"c") * (end - start)

    def stretches(self, start: int, end: int) -> list[Stretch]:
        kinds = {ord(kind[0]): kind for kind in self._KINDS}
        return [Stretch(kinds[run[0][0]], *run.span()) for run in self._RUN.finditer(self._letters, start, end)]


def prompt_sections(prompt: Prompt, format: Format, prefill: str, divergence: Divergence | None) -> list[PromptSection]:
    text = prompt.exact_text
    segments = prompt.segments
    tokens = prompt.control_tokens
    quotes = frozenset(prompt.quotes)
    canvas = _Canvas(segments, tokens, quotes)
    borders = Borders(text, [token for token in tokens if token.start not in quotes], format)
    openings = [*_openings(prompt, _supplied(segments), borders), _Opening(len(text), "", "")]
    sections = []
    for (start, title, preview), (end, _, _) in pairwise(openings):
        if start < end:
            pieces = pieces_of(text, canvas.stretches(start, end), _marks(divergence, start, end, len(text)))
            sections.append(PromptSection(title, preview, end - start, pieces))
    if prefill:
        sections.append(PromptSection("prefill", prefill, len(prefill), [Piece("template", prefill)]))
    return sections


def _supplied(segments: Sequence[Segment]) -> list[_Supplied]:
    found: list[_Supplied] = []
    seen = set()
    end = 0
    for text, origin in segments:
        start = end
        end += len(text)
        if origin is None:
            continue
        message = _TOOLS if origin.field is Field.TOOLS else origin.message
        # A result's header may name its call, which does not make it a part of the call's message.
        if message is None or (origin.field is Field.CALL and message in seen):
            continue
        seen.add(message)
        if found and found[-1].message == message:
            start = found.pop().start
        found.append(_Supplied(message, start, end))
    return found


def _openings(prompt: Prompt, supplied: list[_Supplied], borders: Borders) -> Iterator[_Opening]:
    """An empty message, such as the result of `mkdir`, supplies nothing. It is looked for before the next that does."""
    text = prompt.exact_text
    titles = {_TOOLS: "tools", **dict(enumerate(prompt.roles)), len(prompt.roles): "next turn"}
    shown = {each.message for each in supplied}
    reached = -1  # The highest index so far.
    last_end = None
    for message, start, end in [*supplied, _Supplied(len(prompt.roles), len(text), len(text))]:
        empty = [index for index in range(reached + 1, message) if index not in shown]
        *of_empty, own = [0] if last_end is None else borders.between(last_end, start, len(empty))
        for offset, index in zip(of_empty, empty[len(empty) - len(of_empty) :], strict=True):
            yield _Opening(offset, titles[index], "(empty)")
        yield _Opening(own, titles[message], text[start:end][:_PREVIEW] or text[own:][:_PREVIEW])
        reached = max(reached, message)
        last_end = end


def _marks(divergence: Divergence | None, start: int, end: int, length: int) -> list[Mark]:
    if divergence is None or not start <= min(divergence.offset, length - 1) < end:
        return []
    if divergence.extends:
        return [Mark(divergence.offset, "boundary", "the previous prompt ended here")]
    return [Mark(divergence.offset, "divergence", "differs from here")]
