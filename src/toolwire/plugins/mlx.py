"""For mlx-lm and exo: the three values that their tool parsing takes, and a stream of events that stops by itself."""

import json
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from types import EllipsisType
from typing import Any, NamedTuple

from toolwire.errors import FormatError
from toolwire.format.markers import fill, split_holes
from toolwire.format.spec import Format
from toolwire.format.syntax import TaggedBody
from toolwire.messages.tools import Tools, read_tools
from toolwire.parsing.events import Event, Turn
from toolwire.parsing.parser import parse
from toolwire.parsing.tokens import TokenParser
from toolwire.parsing.values.schema import ValueSchema
from toolwire.plugins.detection import FormatChoice, served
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
    wire = served(tokenizer, format).format
    start, end = _markers(wire)
    syntax = wire.calls[0]
    end_is_only_closer = isinstance(syntax.body, TaggedBody) and fill(syntax.call.close).strip() == end

    def parse_tool_call(text: str, tools: Tools | EllipsisType = ...) -> list[dict[str, Any]]:
        if tools is ...:
            # exo gives no tools. It turns text into its schemas' types afterwards, but never a number back into text.
            names = [call.name for call in parse(start + text + end, wire, finish="length").tool_calls]
            tools = [{"name": name, "parameters": _ALL_TEXT} for name in names]
        # The host also sends a call that was cut, and never says whether the end marker came. So only that one closer
        # is supplied, and a call that lacks another is refused.
        declared = read_tools(tools or None)
        turn = parse(start + text + end, wire, declared, finish="length")
        report(turn.problems)
        codes = {problem.code for problem in turn.problems}
        if not turn.tool_calls or "missing_closer" in codes:
            raise ValueError(f"No complete {wire.name} call ({', '.join(sorted(codes)) or 'only text'}).")
        calls: list[dict[str, Any]] = [
            {"id": history_id(wire, call.name, at, call.id), "name": call.name, "arguments": json.loads(call.arguments)}
            for at, call in enumerate(turn.tool_calls)
        ]
        # Where the end marker is a call's only closer, a missing argument is the one sign of a cut between two.
        if end_is_only_closer and (tool := (declared or {}).get(calls[-1]["name"])):
            required = ValueSchema(tool.parameters).required
            if missing := [key for key in required if key not in calls[-1]["arguments"]]:
                raise ValueError(f"The call lacks {missing[0]!r}, so it may have been cut.")
        return calls

    return ToolParser(start, end, parse_tool_call)


def _markers(format: Format) -> tuple[str, str]:
    calls = format.calls[0]
    outer = calls.section if calls.section.open else calls.call
    start = split_holes(outer.open[0])[0].strip() if outer.open else ""
    if not start or format.message.open:
        raise FormatError(f"No single marker starts the calls of {format.name}, and mlx-lm needs one. Use stream_turn.")
    return start, fill(outer.close).strip()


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

    known = served(tokenizer, format)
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
