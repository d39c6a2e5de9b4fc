"""The streaming parser: it drives the coroutines, and lets most pieces pass without waking them."""

from collections.abc import Callable, Sequence
from typing import Literal

from toolwire.errors import InputError
from toolwire.format.registry import FormatLike, get_format
from toolwire.messages.tools import Tools, read_tools
from toolwire.parsing.emitter import Emitter, SpanKind
from toolwire.parsing.events import Event, FinishReason, Turn
from toolwire.parsing.limits import MAX_HELD
from toolwire.parsing.options import ParserOptions
from toolwire.parsing.scan.channels import Route
from toolwire.parsing.scan.scanners import Scanner
from toolwire.parsing.scan.source import BATCH, Source
from toolwire.parsing.turn.lookahead import HeldTooLong
from toolwire.parsing.turn.plan import compile_format
from toolwire.parsing.turn.progress import TurnProgress
from toolwire.parsing.turn.reader import TurnReader

_LONG = 1024  # A scanner is the faster way for a longer piece.
_NEVER: Callable[[str], bool] = frozenset().__contains__


class Parser:
    """Reads one turn of one model, piece by piece. Any split of the same text gives the same result.

    `prompt` is the text that the model continues; its tail shows whether reasoning is open.
    """

    def __init__(
        self,
        format: FormatLike,
        tools: Tools = None,
        *,
        prompt: str = "",
        parallel_calls: bool = True,
        whole_calls: bool = False,
        repair: bool = True,
        max_trailing_prose: int | None = 512,
        hold: int = 0,
    ) -> None:
        if not isinstance(prompt, str):
            raise InputError(f"prompt must be the rendered text, not a {type(prompt).__name__}.")
        if max_trailing_prose is not None and (not isinstance(max_trailing_prose, int) or max_trailing_prose < 0):
            raise InputError("max_trailing_prose must be a number of characters from 0 up, or None for no limit.")
        if not isinstance(hold, int) or hold < 0:
            raise InputError("hold must be a number of characters from 0 up. To hold all, use whole_calls=True.")
        self._plan = compile_format(get_format(format))
        self._source = Source()
        self._emitter = Emitter(None if whole_calls else hold)
        self._options = ParserOptions(read_tools(tools), parallel_calls, repair)
        self._progress = TurnProgress(self._plan, self._source, self._emitter, self._options, max_trailing_prose)
        self._steps = TurnReader(self._plan, self._source, self._emitter, self._options, self._progress).read(prompt)
        self._scanner: Scanner | None = next(self._steps)  # The one that the coroutines wait for.

        # The fast path. The route's test and its channel's event are kept at hand, since each lookup shows.
        self._route: Route | None = None
        self._is_plain = _NEVER
        self._event: Callable[[str], Event] | None = None
        self._passed: list[str] = []  # What went along the route, and is not yet in the source or the channel.
        self._carried = ""  # What the route could not decide.

        self._stopped_at: int | None = None  # Where the turn was done, unless the text ran out first.
        self.done = False
        """The turn is over, so generation can stop. Whatever is fed from now on is dropped and reported."""

    def feed(self, text: str) -> Sequence[Event]:
        """The events that this piece decides."""
        # There are three ways, the cheapest first. They share one function, because a call adds a fifth to the first.
        # 1. The piece has no character that could matter.
        is_plain = self._is_plain
        if is_plain(text) and text:
            passed = self._passed
            passed.append(text)
            if len(passed) > BATCH:
                self._record_passed()
            event = self._event
            return (event(text),) if event else ()
        if not isinstance(text, str):
            raise InputError(f"feed takes decoded text, not {type(text).__name__}.")

        # 2. It has some, but one pattern shows that they end nothing.
        if self._route:
            path = self._route[0]
            text = self._carried + text
            if len(text) < _LONG and (match := path.match(text)):
                decided = match[1]
                self._carried = text[len(decided) :]
                self._is_plain = _NEVER if self._carried else path.is_plain
                self._passed.append(decided)
                if len(self._passed) > BATCH:
                    self._record_passed()
                event = self._event
                return (event(path.convert(decided)),) if event and decided else ()
            self._carried = ""
            if self._passed:
                self._record_passed()
        elif self._source.finish:
            raise InputError("This parser has finished its turn. Make a new one for each turn.")

        # 3. The waiting scanner gets it.
        self._source.receive(text)
        return self._run()

    def finish(self, reason: Literal["stop", "length"] = "stop") -> Sequence[Event]:
        """Ends the input: "stop" if the model ended by itself or the parser was done, "length" if it was cut."""
        if reason not in ("stop", "length"):
            raise InputError(f'The finish reason must be "stop" or "length", not {reason!r}.')
        if self._source.finish:
            return ()
        self._record_passed()
        self._source.receive(self._carried)
        self._source.finish = reason
        if self.done:
            self._report_dropped()
        return self._run()

    @property
    def turn(self) -> Turn:
        """What has been decided so far, and after `finish` the whole turn."""
        self._record_passed()
        emitter = self._emitter
        content = emitter.content.joined()
        reasoning = emitter.reasoning.joined()
        return Turn(content, reasoning, list(emitter.calls), self._finish_reason(), list(emitter.problems))

    def _finish_reason(self) -> FinishReason:
        if self._emitter.cut:
            return "length"
        if self._emitter.calls:
            return "tool_calls"  # Even if prose after them was cut.
        return "length" if self._source.finish == "length" and self._stopped_at is None else "stop"

    def _record_passed(self) -> None:
        """Leaves the source and the channel as the scanner would have. The events have gone out already."""
        if self._passed and self._route:
            path, channel = self._route
            text = "".join(self._passed)
            self._passed.clear()
            self._source.size += len(text)
            self._source.recent.append(text)
            channel.recent.append(path.convert(text))

    def _run(self) -> Sequence[Event]:
        """Runs scanner after scanner until one needs more text, and chooses the route for the next piece."""
        source = self._source
        scanner = self._scanner
        try:
            while scanner:
                result = scanner.scan(source)
                if result is not None:
                    scanner = self._steps.send(result)
                elif source.held_from is not None and source.offset - source.held_from > MAX_HELD:
                    scanner = self._steps.throw(HeldTooLong())
                else:
                    break
        except StopIteration:
            scanner = None
            self._stop()
        self._scanner = scanner

        # A piece may pass the scanner only if no text waits before it, and no lookahead has to count it.
        route = None
        if not scanner or source.position == len(source.text):
            source.text = ""
            source.position = 0
            if scanner and source.held_from is None:
                route = scanner.route()
                if route and route[1].is_counting:
                    route = None
        self._route = route
        if route:
            path, channel = route
            self._is_plain = path.is_plain
            self._event = channel.event
        else:
            self._is_plain = _NEVER

        events = self._emitter.events  # The channels hold this list, so it is emptied and not replaced.
        decided = events.copy()
        events.clear()
        return decided

    def _stop(self) -> None:
        self.done = True
        if not self._progress.ran_out:
            self._stopped_at = self._source.offset
        if self._source.finish:
            self._report_dropped()

    def _report_dropped(self) -> None:
        """Reports the text after the end of the turn, unless it is only closing markup."""
        if self._stopped_at is None:
            return
        dropped = self._source.slice(self._stopped_at, self._source.size)
        markup = self._plan.leftovers
        rest = markup.whole.sub("", dropped).strip()
        if rest and not markup.beginning.match(rest):
            self._emitter.report("dropped_text", dropped, self._stopped_at)
            self._emitter.paint(SpanKind.DROPPED, self._stopped_at, self._source.size)


def parse(
    text: str,
    format: FormatLike,
    tools: Tools = None,
    *,
    prompt: str = "",
    finish: Literal["stop", "length"] = "stop",
    parallel_calls: bool = True,
    whole_calls: bool = False,
    repair: bool = True,
    max_trailing_prose: int | None = 512,
    hold: int = 0,
) -> Turn:
    """The turn in a model's whole output: the streaming parser, fed once."""
    parser = Parser(
        format,
        tools,
        prompt=prompt,
        parallel_calls=parallel_calls,
        whole_calls=whole_calls,
        repair=repair,
        max_trailing_prose=max_trailing_prose,
        hold=hold,
    )
    parser.feed(text)
    parser.finish(finish)
    return parser.turn
