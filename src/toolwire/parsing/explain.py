"""A parse that also says what each stretch of the text was taken for."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from toolwire.format.registry import FormatLike
from toolwire.messages.tools import Tools
from toolwire.parsing.events import Turn
from toolwire.parsing.parser import Parser

KINDS = ("markup", "reasoning", "content", "name", "value", "dropped")


@dataclass(frozen=True, slots=True)
class Span:
    kind: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Explanation:
    turn: Turn
    spans: list[Span]  # In order, covering the whole text.
    stopped_at: int | None  # Where the parser was done, unless the text ran out first.


class _Explainer(Parser):
    def explain(self, text: str, finish: Literal["stop", "length"]) -> Explanation:
        strokes: list[tuple[str, int, int]] = []
        self._output.spans = strokes
        self.feed(text)
        self.finish(finish)
        # A later stroke covers an earlier one, as when a call turns out to be content.
        canvas = bytearray(len(text))
        for kind, start, end in strokes:
            canvas[start:end] = bytes([KINDS.index(kind)]) * (end - start)
        runs = re.finditer(b"|".join(b"%c+" % kind for kind in range(len(KINDS))), canvas)
        return Explanation(self.turn, [Span(KINDS[run[0][0]], *run.span()) for run in runs], self._stopped_at)


def explain(
    text: str, format: FormatLike, tools: Tools = None, *, finish: Literal["stop", "length"] = "stop", **options: Any
) -> Explanation:
    return _Explainer(format, tools, **options).explain(text, finish)
