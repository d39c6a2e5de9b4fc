"""For exo: one stage that takes the place of all the parsers in its `apply_all_parsers`.

exo pushes a response for each token, and then draws from its stages until one gives None. So a None that comes in goes
out at once. Its APIs end a reply at the first chunk with a finish reason, and a chunk of calls has one. So all of a
turn's calls go out together, last.
"""

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal

from toolwire.errors import ToolwireError
from toolwire.messages.parts import Content, Reasoning
from toolwire.messages.tools import Tools, read_tools
from toolwire.parsing.events import Event
from toolwire.parsing.tokens import decode
from toolwire.plugins.detection import FormatChoice, detect_model
from toolwire.plugins.gated import GatedTokenParser
from toolwire.plugins.mlx import eos_ids
from toolwire.plugins.relay import history_id, report

__all__ = ["parse_responses"]

_ONLY_AT_THE_END = {"finish_reason": None, "usage": None, "stats": None}
_ONCE_A_TOKEN = {"logprob": None, "top_logprobs": None}


def parse_responses(
    responses: Iterable[Any], prompt: str, tokenizer: Any, tools: Tools, *, format: FormatChoice = None
) -> Generator[Any, None, None]:
    """exo's `GenerationResponse`s in; its reasoning and content, and then a `ToolCallResponse` or a finish reason, out.

    The last may come before exo's own, when the turn is over and the model runs on.
    """
    stage = None
    for response in responses:
        if response is None:
            yield None
            continue
        if response.finish_reason == "error":
            yield response
            return
        try:
            stage = stage or _Stage(prompt, tokenizer, tools, format)
        except ToolwireError as error:  # Raised, one request's bad tools would end the runner and all its requests.
            yield response.model_copy(update={"text": str(error), "finish_reason": "error"})
            return
        yield from stage.step(response)
        if stage.has_ended:
            return


class _Stage:
    def __init__(self, prompt: str, tokenizer: Any, tools: Tools, format: FormatChoice) -> None:
        model = detect_model(tokenizer, format, host_has_encoders=True)
        declared = read_tools(tools or None)
        if not declared:
            model = replace(model, format=model.prose)
        self.has_ended = False
        self._prompt = prompt
        self._tokenizer = tokenizer
        self._format = model.format
        self._stop_ids = {*model.stop_ids, *eos_ids(tokenizer)}
        self._parser = GatedTokenParser(
            model, declared, prompt, self._stop_ids, whole_calls=True, looks_past_calls=True
        )
        self._tokens = 0

    def step(self, response: Any) -> Iterator[Any]:
        self._tokens += 1
        reason: Literal["stop", "length"] = "stop"
        if self._parser.done:
            # The turn ended a token ago. This one was awaited since it is mostly EOS, which has exo's own counts.
            events: Sequence[Event] = ()
        elif response.finish_reason is None:
            yield from _prose(response, self._parser.feed([response.token]))
            return
        else:
            events = self._parser.feed(self._last_ids(response))
            reason = "stop" if self._parser.done else "length"
        yield from _prose(response, [*events, *self._parser.finish(reason)])
        self.has_ended = True
        yield self._ending(response, "length" if reason == response.finish_reason == "length" else "stop")

    def _last_ids(self, response: Any) -> list[int]:
        """At a client's stop string, exo has taken that out of the token's text. The parser then sees a cut."""
        if response.finish_reason != "stop" or response.token in self._stop_ids:
            return [response.token]
        kept = decode(self._tokenizer, [response.token])
        while not response.text.endswith(kept):
            kept = kept[:-1]
        return self._encode(kept)

    def _ending(self, last: Any, finish_reason: str) -> Any:
        from exo.api.types import ToolCallItem  # type: ignore[import-not-found]
        from exo.shared.types.worker.runner_response import ToolCallResponse  # type: ignore[import-not-found]

        turn = self._parser.turn
        report(turn.problems)
        usage = last.usage or self._usage()
        if not turn.tool_calls:
            return last.model_copy(update={"text": "", "finish_reason": finish_reason, "usage": usage} | _ONCE_A_TOKEN)
        calls = [
            ToolCallItem(
                id=history_id(self._format, call.name, position, call.id), name=call.name, arguments=call.arguments
            )
            for position, call in enumerate(turn.tool_calls)
        ]
        return ToolCallResponse(tool_calls=calls, usage=usage, stats=last.stats)

    def _usage(self) -> Any:
        """exo counts only when generation ends by itself."""
        from exo.api.types import CompletionTokensDetails, PromptTokensDetails, Usage

        prompt_tokens = len(self._encode(self._prompt))
        return Usage(
            prompt_tokens=prompt_tokens,
            completion_tokens=self._tokens,
            total_tokens=prompt_tokens + self._tokens,
            prompt_tokens_details=PromptTokensDetails(),
            completion_tokens_details=CompletionTokensDetails(),
        )

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))


def _prose(response: Any, events: Sequence[Event]) -> Iterator[Any]:
    """Copies of the token's response, one for each piece of reasoning or content that it lets out."""
    cleared = _ONLY_AT_THE_END
    for event in events:
        if isinstance(event, Content | Reasoning):
            yield response.model_copy(
                update={"text": event.text, "is_thinking": isinstance(event, Reasoning)} | cleared
            )
            cleared = _ONLY_AT_THE_END | _ONCE_A_TOKEN
