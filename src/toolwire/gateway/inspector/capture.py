"""All that is kept of a request. It refers to no model and no engine, so it keeps neither in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from sys import getsizeof

from toolwire.format.spec import Format
from toolwire.gateway.apis.writing import encode_json
from toolwire.gateway.inspector.conversation import tail_fingerprints
from toolwire.gateway.inspector.listing import Listing, listing_of
from toolwire.gateway.saved import SavedRendering
from toolwire.gateway.tracing.summary import RequestSummary
from toolwire.gateway.tracing.trace import RequestTrace, TimedStep
from toolwire.generation.prepare import PreparedRequest
from toolwire.generation.reading import ReadingRules
from toolwire.generation.result import GenerationResult
from toolwire.generation.rollout import Rollout
from toolwire.generation.transcript import AttemptRecord
from toolwire.messages.message import Note
from toolwire.messages.parts import ToolCall
from toolwire.model.prompt.prompt import Prompt

_BASE_SIZE = 6000  # Bytes for the row and the objects, beside their texts.
_OBJECT_SIZE = 400  # For a part, a problem or an attempt, likewise.
_MAX_ERROR = 2000  # Characters.
_NO_ROLLOUT = Rollout()


@dataclass(slots=True, kw_only=True)
class CapturedPrompt:
    prompt: Prompt
    prefill: str
    is_defused: bool  # It went as text, with a zero-width space in each quoted token.
    rendering: SavedRendering
    format: Format
    engine: str
    notes: Sequence[Note]
    tail: tuple[int, ...]  # The fingerprints of its last messages.

    @property
    def size(self) -> int:
        prompt = self.prompt
        ids = sum(map(getsizeof, prompt.ids.pieces)) if prompt.ids else 0
        images = sum([len(image.base64) for image in prompt.images])
        return prompt.size + ids + images + getsizeof(prompt.roles) + sum(map(getsizeof, self.notes))


@dataclass(slots=True)
class CapturedChoice:
    result: GenerationResult
    attempts: Sequence[AttemptRecord]
    rules: ReadingRules

    @property
    def size(self) -> int:
        texts = [part.name + part.arguments if isinstance(part, ToolCall) else part.text for part in self.result.parts]
        texts += [attempt.text for attempt in self.attempts]
        for problem in self.result.problems:
            texts += (problem.raw, problem.message)
        texts += self.rules.defused
        return sum(map(getsizeof, texts)) + _OBJECT_SIZE * len(texts)


@dataclass(slots=True, kw_only=True)
class Capture:
    listing: Listing
    began: float
    ended: float | None
    steps: Sequence[TimedStep]
    error: str
    user_agent: str
    is_whole: bool = True  # Otherwise it was too large, and what follows is empty.
    body: bytes = b""
    whole_body: bytes = b""
    prepared: CapturedPrompt | None = None
    choices: Sequence[CapturedChoice] = ()
    reply: bytes = b""

    @property
    def size(self) -> int:
        """In bytes. What it shares with another, or with the cache of conversations, counts in full."""
        data = len(self.body) + len(self.whole_body) + len(self.reply) + getsizeof(self.error)
        prompt = self.prepared.size if self.prepared else 0
        return _BASE_SIZE + data + prompt + sum([choice.size for choice in self.choices])

    def without_text(self) -> "Capture":
        return replace(self, is_whole=False, body=b"", whole_body=b"", prepared=None, choices=(), reply=b"")


def capture(trace: RequestTrace, summary: RequestSummary, user_agent: str, reply: bytes) -> Capture:
    """Of a running request, as far as it has got."""
    results = trace.results()
    choices = [
        CapturedChoice(_lean(result), choice.loop.transcript(result.problems), choice.loop.reader.rules)
        for choice, result in zip(trace.choices.values(), results, strict=True)
    ]
    return Capture(
        listing=listing_of(trace, summary, results),
        began=trace.began,
        ended=trace.ended,
        steps=list(trace.steps),
        error=trace.error[:_MAX_ERROR],
        user_agent=user_agent,
        body=trace.body,
        whole_body=encode_json(trace.whole_body) if trace.whole_body else b"",
        prepared=_captured_prompt(trace.prepared) if trace.prepared else None,
        choices=choices,
        reply=reply,
    )


def _lean(result: GenerationResult) -> GenerationResult:
    """The reply has its tokens and its raw text, if they were asked for."""
    if result.raw is None and result.rollout == _NO_ROLLOUT:
        return result
    return replace(result, raw=None, rollout=_NO_ROLLOUT)


def _captured_prompt(prepared: PreparedRequest) -> CapturedPrompt:
    request = prepared.request
    rendering = SavedRendering(
        thinking=request.thinking,
        effort=request.effort,
        template_options=request.default_options,
        hides_tools=prepared.hides_tools,
        images=prepared.image_input,
    )
    return CapturedPrompt(
        prompt=prepared.prompt,
        prefill=prepared.prefill,
        is_defused=bool(prepared.defused),
        rendering=rendering,
        format=prepared.model.format,
        engine=prepared.engine.name,
        notes=prepared.notes,
        tail=tail_fingerprints(request.messages),
    )
