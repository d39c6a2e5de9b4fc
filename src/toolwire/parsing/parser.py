"""The streaming parser: it drives the machine, and lets most pieces pass without waking it."""

from collections.abc import Callable, Sequence
from typing import Literal

from toolwire.errors import InputError
from toolwire.format.registry import FormatLike, get_format
from toolwire.format.state import reasoning_is_open
from toolwire.messages.tools import Tools, read_tools
from toolwire.parsing.call import Options
from toolwire.parsing.events import Event, FinishReason, Turn
from toolwire.parsing.limits import MAX_HELD
from toolwire.parsing.machine import Machine
from toolwire.parsing.output import Output, Route
from toolwire.parsing.plan import compile_format
from toolwire.parsing.readers import Reader
from toolwire.parsing.source import BATCH, Source
from toolwire.parsing.trial import HeldTooLong

_LONG = 1024  # A reader is the faster way for a longer piece.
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
    ) -> None:
        if not isinstance(prompt, str):
            raise InputError(f"prompt must be the rendered text, not a {type(prompt).__name__}.")
        if max_trailing_prose is not None and (not isinstance(max_trailing_prose, int) or max_trailing_prose < 0):
            raise InputError("max_trailing_prose must be a number of characters from 0 up, or None for no limit.")
        self._plan = compile_format(get_format(format))
        self._source = Source()
        self._output = Output(whole_calls)
        self._options = Options(read_tools(tools), parallel_calls, repair)
        self._machine = Machine(self._plan, self._source, self._output, self._options, max_trailing_prose)
        self._steps = self._machine.turn(bool(prompt) and reasoning_is_open(self._plan.format, prompt))
        self._reader: Reader | None = next(self._steps)
        self._route: Route | None = None
        self._is_plain = _NEVER
        self._event: Callable[[str], Event] | None = None
        self._passed: list[str] = []  # What went along the route, and is not yet on record.
        self._carried = ""  # What the route could not decide.
        self._stopped_at: int | None = None
        self.done = False
        """The turn is over, so generation can stop. Whatever is fed from now on is dropped and reported."""

    def feed(self, text: str) -> Sequence[Event]:
        """The events that this piece decides."""
        if self._is_plain(text) and text:
            passed, event = self._passed, self._event
            passed.append(text)
            if len(passed) > BATCH:
                self._record_passed()
            return (event(text),) if event else ()
        if not isinstance(text, str):
            raise InputError(f"feed takes decoded text, not {type(text).__name__}.")
        if self._route:
            lane, text = self._route[0], self._carried + text
            if len(text) < _LONG and (match := lane.match(text)):
                decided, event = match[1], self._event
                self._carried = text[len(decided) :]
                self._is_plain = _NEVER if self._carried else lane.is_plain
                self._passed.append(decided)
                if len(self._passed) > BATCH:
                    self._record_passed()
                return (event(lane.convert(decided)),) if event and decided else ()
            self._carried = ""
            if self._passed:
                self._record_passed()
        elif self._source.finish:
            raise InputError("This parser has finished its turn. Make a new one for each turn.")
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
        output = self._output
        reason: FinishReason = "tool_calls" if output.calls else "stop"
        if output.cut or (self._source.finish == "length" and not output.calls and self._stopped_at is None):
            reason = "length"
        content, reasoning = output.content.joined(), output.reasoning.joined()
        return Turn(content, reasoning, list(output.calls), reason, list(output.problems))

    def _record_passed(self) -> None:
        if self._passed and self._route:
            (lane, channel), text = self._route, "".join(self._passed)
            self._passed.clear()
            self._source.size += len(text)
            self._source.recent.append(text)
            channel.recent.append(lane.convert(text))

    def _run(self) -> Sequence[Event]:
        source, reader = self._source, self._reader
        try:
            while reader:
                result = reader.read(source)
                if result is not None:
                    reader = self._steps.send(result)
                elif source.held_from is not None and source.offset - source.held_from > MAX_HELD:
                    reader = self._steps.throw(HeldTooLong())
                else:
                    break
        except StopIteration:
            reader = None
            self._stop()
        self._reader = reader
        route = None
        if not reader or source.position == len(source.text):
            source.text, source.position = "", 0
            route = reader.route() if reader and source.held_from is None else None
        self._route = route
        self._is_plain, self._event = (route[0].is_plain, route[1].event) if route else (_NEVER, None)
        events = self._output.events
        decided = events.copy()
        events.clear()
        return decided

    def _stop(self) -> None:
        self.done = True
        if not self._machine.ran_out:
            self._stopped_at = self._source.offset
        if self._source.finish:
            self._report_dropped()

    def _report_dropped(self) -> None:
        if self._stopped_at is None:
            return
        dropped = self._source.slice(self._stopped_at, self._source.size)
        markup = self._plan.leftovers
        rest = markup.whole.sub("", dropped).strip()
        if rest and not markup.beginning.match(rest):
            self._output.report("dropped_text", dropped, self._stopped_at)
            self._output.paint("dropped", self._stopped_at, self._source.size)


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
    )
    parser.feed(text)
    parser.finish(finish)
    return parser.turn
