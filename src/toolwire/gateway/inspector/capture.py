"""All that is kept of a request. It refers to no model and no engine, so it keeps neither in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import is_
from sys import getsizeof

from toolwire.gateway.apis.writing import encode_json
from toolwire.gateway.inspector.conversation import tail_fingerprints
from toolwire.gateway.inspector.kept_text import KeptText
from toolwire.gateway.inspector.listing import Listing, listing_of
from toolwire.gateway.saved import SavedRendering
from toolwire.gateway.tracing.summary import RequestSummary
from toolwire.gateway.tracing.trace import RequestTrace, TimedStep
from toolwire.generation.prepare import PreparedRequest
from toolwire.generation.reading import ReadingRules
from toolwire.generation.result import GenerationResult
from toolwire.generation.rollout import Rollout
from toolwire.generation.transcript import AttemptRecord
from toolwire.messages.parts import ToolCall
from toolwire.model.prompt.prompt import Prompt

_BASE_SIZE = 6000  # Bytes for the row and the objects, beside their texts.
_OBJECT_SIZE = 400  # For a part, a problem or an attempt, likewise.
_MAX_ERROR = 2000  # Characters.
_NO_ROLLOUT = Rollout()


class CapturedPrompt:
    def __init__(self, prepared: PreparedRequest) -> None:
        request = prepared.request
        self.prefill = prepared.prefill
        self.is_defused = bool(prepared.defused)  # It went as text, with a zero-width space in each quoted token.
        self.format = prepared.model.format
        self.engine = prepared.engine.name
        self.notes = prepared.notes
        self.tail = tail_fingerprints(request.messages)
        self.rendering = SavedRendering(
            thinking=request.thinking,
            effort=request.effort,
            template_options=request.default_options,
            hides_tools=prepared.hides_tools,
            images=prepared.image_input,
        )
        self._hollow = prepared.prompt.without_text()
        self._text = KeptText(prepared.prompt.exact_text)
        self._shared_pieces = 0  # Of its ids, which a later one holds too.

    def prompt(self) -> Prompt:
        return self._hollow.with_text(self._text.whole())

    def share_start(self, later: "CapturedPrompt") -> None:
        self._text.share_start(later._text)
        if (ids := self._hollow.ids) and (later_ids := later._hollow.ids):
            self._shared_pieces = len(list(takewhile(bool, map(is_, ids.pieces, later_ids.pieces))))

    @property
    def size(self) -> int:
        prompt = self._hollow
        ids = (
            sum(map(getsizeof, prompt.ids.pieces[self._shared_pieces :])) + getsizeof(prompt.ids.pieces)
            if prompt.ids
            else 0
        )
        images = sum([len(image.base64) for image in prompt.images])
        others = getsizeof(prompt.roles) + sum(map(getsizeof, self.notes))
        return prompt.size + self._text.size + ids + images + others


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
    body: KeptText[bytes]
    whole_body: KeptText[bytes]  # Empty unless the body refers to stored items.
    prepared: CapturedPrompt | None = None
    choices: Sequence[CapturedChoice] = ()
    reply: bytes = b""

    @property
    def size(self) -> int:
        """In bytes. What it shares with the cache of conversations counts in full."""
        data = self.body.size + self.whole_body.size + len(self.reply) + getsizeof(self.error)
        prompt = self.prepared.size if self.prepared else 0
        return _BASE_SIZE + data + prompt + sum([choice.size for choice in self.choices])

    def without_text(self) -> "Capture":
        empty = KeptText(b"")
        return replace(self, is_whole=False, body=empty, whole_body=empty, prepared=None, choices=(), reply=b"")

    def share_start(self, later: "Capture") -> None:
        """`later` must be kept for at least as long."""
        self.body.share_start(later.body)
        self.whole_body.share_start(later.whole_body)
        if self.prepared and later.prepared:
            self.prepared.share_start(later.prepared)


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
        body=KeptText(trace.body),
        whole_body=KeptText(encode_json(trace.whole_body) if trace.whole_body else b""),
        prepared=CapturedPrompt(trace.prepared) if trace.prepared else None,
        choices=choices,
        reply=reply,
    )


def _lean(result: GenerationResult) -> GenerationResult:
    """The reply has its tokens and its raw text, if they were asked for."""
    if result.raw is None and result.rollout == _NO_ROLLOUT:
        return result
    return replace(result, raw=None, rollout=_NO_ROLLOUT)
