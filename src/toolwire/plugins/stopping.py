"""The stop rule inside a server, at the place where a generation can be ended.

A server's parsers cannot end one, so a second parser follows the ids there. What it needs to know of the request
travels with the sampling parameters, as text, since that place may be in another process.

A closer that is one token is also made a stop token, in case the request reaches an engine that does not run the rule.
One that does takes that token off the list again, because a stop token would cut a value that quotes it, and a grammar
would not let the model write it. It still ends the turn where a quote seems only to have been left open.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

import msgspec

from toolwire.errors import InputError, ToolwireError
from toolwire.format.spec import Format, format_from_json, format_to_json
from toolwire.messages.tools import Tool, read_tools
from toolwire.parsing.embedded import EmbeddedParser
from toolwire.parsing.events import FailedCall
from toolwire.parsing.tokens import Decoder, decode
from toolwire.plugins.detection import prompt_tail
from toolwire.plugins.relay import call_gate, logger

STOP_RULE = "toolwire_stop_rule"  # Its key among a request's extra sampling parameters.
_LIKE_A_CALLS_END = re.compile(r"""["'][)\]}]+\s*\Z""")
_MAX_REREADINGS = 4  # Each reads the whole turn.


class _Description(msgspec.Struct):
    format: str
    tools: list[dict[str, Any]]
    parallel_calls: bool = True
    answers_in_json: bool = False
    closer_ids: frozenset[int] = frozenset()


_format_text = lru_cache(maxsize=16)(format_to_json)
_format_of = lru_cache(maxsize=16)(format_from_json)


def describe_stop_rule(
    format: Format,
    tools: Mapping[str, Tool],
    *,
    parallel_calls: bool,
    answers_in_json: bool = False,
    closer_ids: Collection[int] = (),
) -> str:
    """`closer_ids` are the stop tokens whose place the rule takes."""
    schemas = [{"name": tool.name, "parameters": tool.parameters} for tool in tools.values()]
    description = _Description(_format_text(format), schemas, parallel_calls, answers_in_json, frozenset(closer_ids))
    return msgspec.json.encode(description).decode()


class StopRule:
    def __init__(self, description: object, tokenizer: Any, prompt_ids: Sequence[int], min_tokens: int = 0) -> None:
        try:
            request = msgspec.json.decode(str(description), type=_Description)
            tools = read_tools(request.tools) or {}
            # These are the options for a reply that is not streamed, whose parser is the last to be sure of an end.
            self._new_parser = partial(
                EmbeddedParser,
                _format_of(request.format),
                tools,
                prompt=prompt_tail(tokenizer, prompt_ids),
                answers_in_json=request.answers_in_json,
                whole_calls=True,
                failed_calls=True,
                looks_past_calls=True,
            )
            self._parser = self._new_parser()
        except (ToolwireError, msgspec.DecodeError, ValueError, RecursionError):
            raise InputError(f"Only toolwire sets {STOP_RULE}. Leave it out.") from None
        self.closer_ids = request.closer_ids
        self.tokens_read = 0
        self._min_tokens = min_tokens
        self._decoder = _QuickDecoder(tokenizer)
        self._gate = call_gate(tools, parallel_calls=request.parallel_calls)
        self._turn_is_over = False
        self._has_failed = False
        self._pieces: list[str] = []
        self._rereadings = 0

    def feed(self, ids: Sequence[int]) -> int | None:
        """How many of these new ids to keep, if the generation ends among them."""
        for count, id in enumerate(ids, 1):
            self.tokens_read += 1
            if not (self._turn_is_over or self._has_failed):
                self._read(id)
            if self._turn_is_over and self.tokens_read >= self._min_tokens:
                return count
        return None

    def _read(self, id: int) -> None:
        try:
            text = self._decoder.step(id)
            self._pieces.append(text)
            if events := self._parser.feed(text):
                self._gate.filter(events)
            is_over = self._parser.done or self._gate.is_shut
            self._turn_is_over = is_over or (id in self.closer_ids and self._ends_broken_call())
        except Exception:  # This loop serves every request, and an error in it would stop the server.
            logger.exception("The stop rule failed, so this generation runs on to its end token.")
            self._has_failed = True

    def _ends_broken_call(self) -> bool:
        """After `path="C:\\")` the closer's own token is inside a string, which would go on to the token limit."""
        if self._rereadings == _MAX_REREADINGS or not _LIKE_A_CALLS_END.search("".join(self._pieces[-9:-1])):
            return False
        self._rereadings += 1
        parser = self._new_parser()
        events = [*parser.feed("".join(self._pieces)), *parser.finish("stop")]
        return any(type(event) is FailedCall for event in events)


class _QuickDecoder:
    """This runs for each token of each request in an engine's busiest loop, so a token is decoded only once."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._spellings = _spellings(tokenizer)
        self._in_character: Decoder | None = None

    def step(self, id: int) -> str:
        if self._in_character is None:
            if id not in self._spellings:
                # After another token, because the first of a text may lose its leading space.
                self._spellings[id] = decode(self._tokenizer, [id, id])[len(decode(self._tokenizer, [id])) :]
            text = self._spellings[id]
            if "\ufffd" not in text:
                return text
            self._in_character = Decoder(self._tokenizer)
        if text := self._in_character.step(id):
            self._in_character = None
        return text


@lru_cache(maxsize=16)
def _spellings(tokenizer: Any) -> dict[int, str]:
    return {}
