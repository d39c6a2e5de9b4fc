"""An output's way through a parser, and its events as vLLM's deltas."""

from collections.abc import Sequence
from typing import Any

from vllm.entrypoints.generate.base.protocol import DeltaFunctionCall, DeltaMessage, DeltaToolCall
from vllm.parser.utils import count_history_tool_calls

from toolwire.messages.parts import Content, Reasoning
from toolwire.parsing.events import Arguments, CallStart, Event, Problem
from toolwire.plugins.detection import PluginModel
from toolwire.plugins.relay import GatedRelay, history_id, report
from toolwire.plugins.vllm.request import allows_parallel_calls, answers_in_json, callable_tools, offered_tools


def relay_for(model: PluginModel, request: Any, **options: Any) -> GatedRelay:
    tools = callable_tools(request)
    return GatedRelay(
        model,
        tools,
        calls=bool(tools),
        parallel_calls=not tools or allows_parallel_calls(request),
        answers_in_json=answers_in_json(request),
        **options,
    )


class DeltaStream:
    """Without a request, nothing is read as a call."""

    def __init__(self, model: PluginModel, request: Any = None, prompt: str = "") -> None:
        self._model = model
        self._relay = relay_for(model, request, prompt=prompt)
        self._earlier_calls = count_history_tool_calls(request) if offered_tools(request) else 0
        self._withheld = ""

    def feed(self, text: str, ids: Sequence[int]) -> DeltaMessage | None:
        return self._delta(self._read(text, ids))

    def finish(self, text: str = "", ids: Sequence[int] = ()) -> DeltaMessage | None:
        return self._delta([*self._read(text, ids), *self._relay.feed(self._withheld), *self._relay.finish()])

    def _read(self, text: str, ids: Sequence[int]) -> Sequence[Event]:
        # The id of the token that stops generation arrives, but its text may not.
        if ids:
            self._withheld = self._model.final_tokens.get(ids[-1], "")
        if self._withheld and text.endswith(self._withheld):
            self._withheld = ""
        return self._relay.feed(text)

    def _delta(self, events: Sequence[Event]) -> DeltaMessage | None:
        texts: dict[str, Any] = {}  # vLLM sends every field that is set, so only those with something to say are.
        calls: list[DeltaToolCall] = []
        for event in events:
            match event:
                case Content(text):
                    texts["content"] = texts.get("content", "") + text
                case Reasoning(text):
                    texts["reasoning"] = texts.get("reasoning", "") + text
                case Arguments(index, text) if calls and calls[-1].index == index:
                    calls[-1].function.arguments += text
                case Arguments(index, text):
                    calls.append(DeltaToolCall(index=index, function=DeltaFunctionCall(arguments=text)))
                case CallStart(index, written, name):
                    id = history_id(self._model.format, name, self._earlier_calls + index, written)
                    function = DeltaFunctionCall(name=name, arguments="")
                    calls.append(DeltaToolCall(index=index, id=id, type="function", function=function))
                case Problem():
                    report([event])
        if calls:
            return DeltaMessage(**texts, tool_calls=calls)
        return DeltaMessage(**texts) if texts else None
