"""A parse that also says what each stretch of the text was taken for."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from toolwire.format.registry import FormatLike
from toolwire.messages.tools import Tools
from toolwire.parsing.emitter import Span, SpanKind
from toolwire.parsing.events import Turn
from toolwire.parsing.restoring import RestoringParser
from toolwire.parsing.scan.source import Finish

_KINDS = list(SpanKind)  # Markup is the first, so it is what a blank canvas holds.
_RUN_OF_ONE_KIND = re.compile(b"|".join(b"%c+" % number for number in range(len(_KINDS))))


@dataclass(frozen=True, slots=True)
class Explanation:
    turn: Turn
    spans: list[Span]  # In order, covering the whole text.
    stopped_at: int | None  # Where the parser was done, unless the text ran out first.


class _Explainer(RestoringParser):
    def explain(self, text: str, finish: Finish) -> Explanation:
        painted: list[Span] = []
        self._emitter.spans = painted
        self.feed(text)
        self.finish(finish)
        return Explanation(self.turn, _flatten(painted, len(text)), self._stopped_at)


def _flatten(painted: list[Span], size: int) -> list[Span]:
    """What shows after each span has been painted over those before it."""
    canvas = bytearray(size)
    for kind, start, end in painted:
        canvas[start:end] = bytes([_KINDS.index(kind)]) * (end - start)
    return [Span(_KINDS[canvas[run.start()]], *run.span()) for run in _RUN_OF_ONE_KIND.finditer(canvas)]


def explain(
    text: str,
    format: FormatLike,
    tools: Tools = None,
    *,
    finish: Finish = "stop",
    defused: Collection[str] = (),
    **options: Any,
) -> Explanation:
    """`options` are those of `EmbeddedParser`."""
    return _Explainer(format, tools, defused=defused, **options).explain(text, finish)
