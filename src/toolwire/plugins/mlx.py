"""For mlx-lm and exo: the three values that their tool parsing takes, and a stream of events that stops by itself."""

import json
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from types import EllipsisType
from typing import Any, NamedTuple

from toolwire.errors import FormatError
from toolwire.format.markers import stem, written_text
from toolwire.format.spec import Format
from toolwire.format.syntax import TaggedBody
from toolwire.messages.tools import Tool, Tools, read_tools
from toolwire.parsing.events import Event, Turn
from toolwire.parsing.parser import parse
from toolwire.parsing.tokens import TokenParser
from toolwire.parsing.values.schema import ValueSchema
from toolwire.plugins.detection import FormatChoice, detect_model
from toolwire.plugins.relay import history_id, report

__all__ = ["TurnStream", "stream_turn", "tool_parser"]

_ALL_TEXT = {"type": "object", "additionalProperties": {"type": "string"}}


class ToolParser(NamedTuple):
    """Named as `TokenizerWrapper` names its arguments."""

    tool_call_start: str
    tool_call_end: str
    tool_parser: Callable[..., list[dict[str, Any]]]


def tool_parser(tokenizer: Any, *, format: FormatChoice = None) -> ToolParser:
    """The start marker, the end marker, and the function that reads what stood between them."""
    reader = _CallsBetweenMarkers(detect_model(tokenizer, format).format)
    return ToolParser(reader.start, reader.end, reader.parse)


class _CallsBetweenMarkers:
    """The host also sends a call that was cut, and never says whether the end marker came.

    So only that one closer is supplied, and a call that lacks another is refused.
    """

    def __init__(self, format: Format) -> None:
        syntax = format.calls[0]
        self.start = stem(syntax.wrapper.open[0]) if syntax.wrapper.open else ""
        self.end = written_text(syntax.wrapper.close)
        if not self.start or format.routed:
            raise FormatError(
                f"No single marker starts the calls of {format.name}, and mlx-lm needs one. Use stream_turn."
            )
        self._format = format
        self._end_is_only_closer = isinstance(syntax.body, TaggedBody) and written_text(syntax.call.close) == self.end

    def parse(self, text: str, tools: Tools | EllipsisType = ...) -> list[dict[str, Any]]:
        declared = self._tools_of_text(text) if tools is ... else read_tools(tools or None)
        turn = self._turn(text, declared)
        report(turn.problems)
        codes = {problem.code for problem in turn.problems}
        if not turn.tool_calls or "missing_closer" in codes:
            raise ValueError(f"No complete {self._format.name} call ({', '.join(sorted(codes)) or 'only text'}).")
        calls: list[dict[str, Any]] = [
            {
                "id": history_id(self._format, call.name, position, call.id),
                "name": call.name,
                "arguments": json.loads(call.arguments),
            }
            for position, call in enumerate(turn.tool_calls)
        ]
        if self._end_is_only_closer and declared and (tool := declared.get(calls[-1]["name"])):
            _require_arguments(tool, calls[-1]["arguments"])
        return calls

    def _turn(self, text: str, tools: Tools) -> Turn:
        return parse(self.start + text + self.end, self._format, tools, finish="length")

    def _tools_of_text(self, text: str) -> dict[str, Tool] | None:
        """exo gives no tools. It turns text into its schemas' types afterwards, but never a number back into text."""
        tools = [{"name": call.name, "parameters": _ALL_TEXT} for call in self._turn(text, None).tool_calls]
        return read_tools(tools or None)


def _require_arguments(tool: Tool, arguments: dict[str, Any]) -> None:
    """Where the end marker is a call's only closer, a missing argument is the one sign of a cut between two."""
    if missing := [key for key in ValueSchema(tool.parameters).required if key not in arguments]:
        raise ValueError(f"The call lacks {missing[0]!r}, so it may have been cut.")


class TurnStream:
    """An iterator of events. At its end, `turn` is the turn, and `response` is mlx-lm's last, with its counts."""

    def __init__(self, parser: TokenParser, responses: Generator[Any, None, None]) -> None:
        self.response: Any = None
        self._parser = parser
        self._events = self._run(responses)

    @property
    def turn(self) -> Turn:
        return self._parser.turn

    def __iter__(self) -> Iterator[Event]:
        return self._events

    def _run(self, responses: Generator[Any, None, None]) -> Iterator[Event]:
        with closing(responses):
            for self.response in responses:
                yield from self._parser.feed([self.response.token])
                if self._parser.done:
                    break
        yield from self._parser.finish("stop" if self._parser.done else "length")


def stream_turn(
    model: Any,
    tokenizer: Any,
    prompt: str | Sequence[int],
    tools: Tools = None,
    *,
    parallel_calls: bool = True,
    whole_calls: bool = False,
    format: FormatChoice = None,
    **settings: Any,
) -> TurnStream:
    """`mlx_lm.stream_generate`, until the turn is over. `settings` go to it."""
    from mlx_lm import stream_generate

    known = detect_model(tokenizer, format)
    # A rendered prompt has its special tokens already.
    ids = tokenizer.encode(prompt, add_special_tokens=False) if isinstance(prompt, str) else list(map(int, prompt))
    stop_ids = getattr(tokenizer, "eos_token_ids", None)
    parser = known.token_parser(
        tools,
        known.prompt_tail(ids),
        stop_ids if isinstance(stop_ids, set) else (),
        parallel_calls=parallel_calls,
        whole_calls=whole_calls,
    )
    return TurnStream(parser, stream_generate(model, tokenizer, ids, **settings))
