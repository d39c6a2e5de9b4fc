"""One generation as several requests, or legs. Each goes on from the text of those before it.

The reader sees one text and one `Outcome`. The prompt and its cache hit are the first leg's, the tokens of all legs add
up, and they share the limit. The engine's prefix cache keeps a later leg from costing the prompt again.
"""

import asyncio
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace

from toolwire.engines.base import Generation, Outcome
from toolwire.engines.errors import ContextOverflow, EngineError
from toolwire.format.markers import exact_stems, present
from toolwire.format.spec import Format
from toolwire.model.model import Model

# vLLM and SGLang tell the cache hit only at their own end. After a call, that is this near or else far off.
LAST_TOKENS = 16
LAST_TOKENS_WAIT = 2.0  # Seconds.
_SHORTEST_CLOSER = 4  # A shorter one, such as `]`, is common inside a call.

Request = Callable[[Generation, Outcome], AsyncGenerator[str, None]]


class Legs:
    def __init__(self, request: Request, model: Model, generation: Generation, outcome: Outcome) -> None:
        self._request = request
        self._tokenizer = model.tokenizer
        self._outcome = outcome
        self._first: Outcome | None = None
        self._latest = Outcome()
        self.rest = generation  # What is left to generate.
        self.stopped = False  # The latest leg ended at one of its stop strings.
        if generation.prompt_ids is not None and not generation.images:
            outcome.prompt_tokens = len(generation.prompt_ids)

    @property
    def ran_out(self) -> bool:
        return self._latest.finish == "length"

    async def run(self, leg: Generation) -> AsyncGenerator[str, None]:
        """The text of a leg, which is made from `rest`. One with stop strings moves `rest` on to its end."""
        earlier = self._outcome.completion_tokens
        pieces: list[str] = []
        self.stopped = False
        if leg.max_tokens is not None and leg.max_tokens < 1:
            self._latest = Outcome("length")
            return
        try:
            async with aclosing(self._begin(leg)) as texts:
                try:
                    async for text in texts:
                        self._count(earlier)
                        pieces.append(text)
                        yield text
                except GeneratorExit:
                    await self._hear_out(texts)
                    raise
        except ContextOverflow:
            if not earlier:
                raise
            self._latest.finish = "length"  # The prompt did fit, and the output has filled the context.
        finally:
            self._count(earlier)
        if leg.stop:
            written = "".join(pieces)
            self.stopped = written.endswith(tuple(leg.stop))
            await self.advance(written, self._latest.completion_tokens)

    async def peek(self, leg: Generation) -> tuple[str, int]:
        """A leg's text and its number of tokens. Neither counts, unless `keep` is told so."""
        async with aclosing(self._begin(leg)) as texts:
            text = "".join([text async for text in texts])
        self._count_prompt()
        return text, self._latest.completion_tokens

    async def keep(self, text: str, tokens: int) -> None:
        self._outcome.completion_tokens += tokens
        await self.advance(text, tokens)

    async def advance(self, text: str, tokens: int = 0) -> None:
        """Adds text to the prompt, for which this many tokens of the limit were spent."""
        rest = self.rest
        ids = rest.prompt_ids
        if ids is not None and self._tokenizer is not None:
            ids = ids + await asyncio.to_thread(self._tokenizer.encode, text)
        limit = None if rest.max_tokens is None else rest.max_tokens - tokens
        self.rest = replace(rest, prompt=rest.prompt + text, prompt_ids=ids, max_tokens=limit)

    def finish(self) -> None:
        self._outcome.finish = self._latest.finish

    def _begin(self, leg: Generation) -> AsyncGenerator[str, None]:
        self._latest = Outcome()
        self._first = self._first or self._latest
        return self._request(leg, self._latest)

    def _count(self, earlier: int) -> None:
        self._outcome.completion_tokens = earlier + self._latest.completion_tokens
        self._count_prompt()

    def _count_prompt(self) -> None:
        if self._first is self._latest:
            self._outcome.prompt_tokens = self._outcome.prompt_tokens or self._latest.prompt_tokens
            self._outcome.cached_tokens = self._latest.cached_tokens

    async def _hear_out(self, texts: AsyncGenerator[str, None]) -> None:
        """The reader has stopped. If that was at a call, the engine is about to stop too and to tell its usage."""
        task = asyncio.current_task()
        if not self.rest.ends_at_call or self._first is not self._latest or (task and task.cancelling()):
            return
        most = self._latest.completion_tokens + LAST_TOKENS
        with suppress(TimeoutError, EngineError):
            async with asyncio.timeout(LAST_TOKENS_WAIT):
                async for _ in texts:
                    if self._latest.completion_tokens >= most:
                        return


async def ending_at_call(legs: Legs, format: Format) -> AsyncGenerator[str, None]:
    """The engine stops by itself at the call's closer, however the model would run on, and so tells its usage.

    If the reader asks for more, the closer was only quoted, and a second leg writes the rest. A grammar cannot go on in
    a second leg, and neither may the engine's own parameters.
    """
    may_stop = legs.rest.grammar is None and not legs.rest.extra
    async with aclosing(legs.run(replace(legs.rest, stop=_closers(format) if may_stop else ()))) as texts:
        async for text in texts:
            yield text
    if legs.stopped:
        async with aclosing(legs.run(legs.rest)) as texts:
            async for text in texts:
                yield text
    legs.finish()


def _closers(format: Format) -> Sequence[str]:
    outermost = [present(syntax.section.close) or syntax.call.close for syntax in format.calls]
    closers = exact_stems(*outermost)
    return [closer for closer in closers if len(closer) >= _SHORTEST_CLOSER and not closer.endswith(format.end)]
