"""For mlx-lm: the three values that its tool parsing takes, and a stream of events that stops by itself."""

import json
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from types import EllipsisType
from typing import Any, NamedTuple

from toolwire.delivery.gate import CallGate, complete_calls
from toolwire.delivery.handback import ArgumentRules, Carrier
from toolwire.errors import FormatError
from toolwire.format.markers import stem, written_text
from toolwire.format.syntax import TaggedBody
from toolwire.messages.tools import Tool, Tools, read_tools
from toolwire.parsing.embedded import EmbeddedParser
from toolwire.parsing.events import Event, FailedCall, Problem, Turn
from toolwire.parsing.values.schema import ValueSchema
from toolwire.plugins.detection import FormatChoice, PluginModel, detect_model
from toolwire.plugins.gated import GatedTokenParser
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
    reader = _CallsBetweenMarkers(detect_model(tokenizer, format))
    return ToolParser(reader.start, reader.end, reader.parse)


class _CallsBetweenMarkers:
    """The host also sends a call that was cut, and never says whether the end marker came.

    So only that one closer is supplied, and a call that lacks another is refused.
    """

    def __init__(self, model: PluginModel) -> None:
        format = model.format
        syntax = format.calls[0]
        self.start = stem(syntax.wrapper.open[0]) if syntax.wrapper.open else ""
        self.end = written_text(syntax.wrapper.close)
        if not self.start or format.routed:
            raise FormatError(
                f"No single marker starts the calls of {format.name}, and mlx-lm needs one. Use stream_turn."
            )
        self._format = format
        self._writes_python = model.writes_python_constants
        self._end_is_only_closer = isinstance(syntax.body, TaggedBody) and written_text(syntax.call.close) == self.end

    def parse(self, text: str, tools: Tools | EllipsisType = ...) -> list[dict[str, Any]]:
        declared = self._tools_of_text(text) if tools is ... else read_tools(tools or None)
        events = self._events(self.start + text + self.end, declared)
        # Without the marker that we supply, a call that was merely cut does not fail. With no tools there is no agent.
        if _has_failed(events) and not (tools and _has_failed(self._events(self.start + text, declared))):
            events = [event for event in events if not isinstance(event, FailedCall)]
        events = CallGate(declared or {}, ArgumentRules(Carrier.OBJECT)).filter(events)
        if tools is ...:  # The schemas are our own invention.
            events = [event for event in events if not (isinstance(event, Problem) and event.code == "type_mismatch")]
        report(events)
        made = complete_calls(events)
        codes = {event.code for event in events if isinstance(event, Problem)}
        if not made or "missing_closer" in codes:
            raise ValueError(f"No complete {self._format.name} call ({', '.join(sorted(codes)) or 'only text'}).")
        calls: list[dict[str, Any]] = [
            {
                "id": history_id(self._format, call.name, position, call.id),
                "name": call.name,
                "arguments": json.loads(call.arguments),
            }
            for position, call in enumerate(made)
        ]
        if tools is ...:
            self._infer_types(text, calls)
        if self._end_is_only_closer and declared and (tool := declared.get(calls[-1]["name"])):
            _require_arguments(tool, calls[-1]["arguments"])
        return calls

    def _events(self, text: str, tools: Mapping[str, Tool] | None) -> list[Event]:
        parser = EmbeddedParser(self._format, tools, whole_calls=True, failed_calls=True)
        return [*parser.feed(text), *parser.finish("length")]

    def _tools_of_text(self, text: str) -> dict[str, Tool] | None:
        """For a host that gives no tools: those that are called, with every raw value as text."""
        calls = complete_calls(self._events(self.start + text + self.end, None))
        tools = [{"name": call.name, "parameters": _ALL_TEXT} for call in calls]
        return read_tools(tools or None)

    def _infer_types(self, text: str, calls: list[dict[str, Any]]) -> None:
        """exo converts text afterwards only where a schema has a plain `type`, and never turns a value back into text.

        So a value gets a type if it is spelled as the template would write it. `1.10` or an indented file stays text.
        """
        inferred = complete_calls(self._events(self.start + text + self.end, None))
        for call, typed in zip(calls, inferred, strict=False):
            arguments = call["arguments"]
            with suppress(ValueError):  # Text that only looks like a number may have more digits than Python reads.
                for key, value in json.loads(typed.arguments).items():
                    if key in arguments and arguments[key] in self._spellings(value):
                        arguments[key] = value

    def _spellings(self, value: object) -> list[str]:
        """As JSON on one line, and as Python prints it if the template does so."""
        in_json = [
            json.dumps(value, ensure_ascii=False),
            json.dumps(value, ensure_ascii=False, separators=(",", ":")),
            json.dumps(value),
        ]
        return [*in_json, str(value)] if self._writes_python else in_json


def _has_failed(events: Sequence[Event]) -> bool:
    return any(isinstance(event, FailedCall) for event in events)


def _require_arguments(tool: Tool, arguments: dict[str, Any]) -> None:
    """Where the end marker is a call's only closer, a missing argument is the one sign of a cut between two."""
    if missing := [key for key in ValueSchema(tool.parameters).required if key not in arguments]:
        raise ValueError(f"The call lacks {missing[0]!r}, so it may have been cut.")


class TurnStream:
    """An iterator of events. At its end, `turn` is the turn, and `response` is mlx-lm's last, with its counts."""

    def __init__(self, parser: GatedTokenParser, responses: Generator[Any, None, None]) -> None:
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


def eos_ids(tokenizer: Any) -> set[int]:
    """Those at which mlx-lm stops. Only its wrapper of a tokenizer has them."""
    ids = getattr(tokenizer, "eos_token_ids", None)
    return ids if isinstance(ids, set) else set()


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
    parser = GatedTokenParser(
        known,
        tools,
        known.prompt_tail(ids),
        eos_ids(tokenizer),
        parallel_calls=parallel_calls,
        whole_calls=whole_calls,
    )
    return TurnStream(parser, stream_generate(model, tokenizer, ids, **settings))
