"""How far the turn has come. The readers of headers, prose and calls all move it on."""

from enum import Enum, auto

from toolwire.parsing.emitter import Emitter, SpanKind
from toolwire.parsing.options import ParserOptions
from toolwire.parsing.scan.channels import ProseChannel
from toolwire.parsing.scan.lexer import MarkerMatch
from toolwire.parsing.scan.source import Source
from toolwire.parsing.turn.plan import TurnPlan


class Region(Enum):
    HEADER = auto()  # The place between two regions, where the next one may announce itself.
    REASONING = auto()
    CONTENT = auto()
    DONE = auto()


class TurnProgress:
    def __init__(
        self, plan: TurnPlan, source: Source, emitter: Emitter, options: ParserOptions, max_trailing_prose: int | None
    ) -> None:
        self._plan = plan
        self._source = source
        self._emitter = emitter
        self._options = options
        self._max_trailing_prose = max_trailing_prose
        self.lexers = plan.lexers(past_call=False, orphans=options.allows_orphans)
        self.ran_out = False  # The input ended before the turn did.
        self.answer_offset: int | None = None  # Where reasoning ended, or turned out to be absent.
        self.reasoned = False
        self.past_call = False
        self.prose_limit: int | None = None  # The offset at which prose after the latest call becomes run-on.
        self.closer_owed = False  # The latest call lacked a closer, which may yet come.
        self.answer_start: int | None = None  # Where a call that has no opener may stand.
        self.doubted_opener_end: int | None = None  # Of a message's opener that stood in code or in a sentence.
        self.prose_start = 0  # Of the content since the latest call.

    def pass_call(self) -> None:
        self.past_call = True
        self.prose_start = self._source.offset
        self.lexers = self._plan.lexers(past_call=True, orphans=self._options.allows_orphans)
        if self._max_trailing_prose is not None:
            self.prose_limit = self._source.offset + self._max_trailing_prose

    def emit_as_text(self, prose: ProseChannel, start: int, end: int) -> None:
        """What was held as a marker or a call is text after all. It stops at the limit, but always makes progress."""
        if self.prose_limit is not None:
            end = min(end, max(self.prose_limit, start + 1))
        prose.write(self._source.slice(start, end))
        self.paint(prose, start, end)
        self._source.seek(end)

    def paint(self, prose: ProseChannel, start: int, end: int) -> None:
        emitter = self._emitter
        if emitter.spans is not None:
            emitter.paint(SpanKind.CONTENT if prose is emitter.content else SpanKind.REASONING, start, end)

    def pause(self) -> None:
        self._emitter.reasoning.pause("\n")
        self._emitter.content.pause("\n" if self._plan.routed else "")

    def cut(self, unfinished: MarkerMatch) -> Region:
        self.ran_out = True
        self._emitter.report_cut(unfinished.text, unfinished.start)
        return Region.DONE

    def begin_answer(self, offset: int) -> None:
        if self.answer_offset is None:
            self.answer_offset = offset
