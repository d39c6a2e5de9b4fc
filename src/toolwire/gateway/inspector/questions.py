"""What the page needs to know. Each question goes to every worker, which answers from its own journal."""

import asyncio
import time
from operator import attrgetter
from typing import Literal

import msgspec
from msgspec import Struct

from toolwire.gateway.apis.writing import encode_json
from toolwire.gateway.inspector.capture import Capture, CapturedPrompt
from toolwire.gateway.inspector.conversation import Closeness, closeness, fingerprint_positions
from toolwire.gateway.inspector.divergence import Divergence, PromptCopy, divergence
from toolwire.gateway.inspector.journal import Journal
from toolwire.gateway.inspector.prompt_view import prompt_sections
from toolwire.gateway.inspector.views import overview, read_again, saved_request
from toolwire.gateway.inspector.workers import Workers
from toolwire.json_text import Json

View = Literal["overview", "body", "prompt", "reply", "file"]


class _List(Struct, tag=True):
    since: float


class _Show(Struct, tag=True):
    id: str
    view: View | Literal["copy"]


class _FindPrevious(Struct, tag=True):
    sender: tuple[str | None, str | None, str]
    before: float
    positions: dict[int, int]  # Of the later request's messages, by fingerprint.


_Question = _List | _Show | _FindPrevious


class _Listed(Struct):
    ids: list[str]
    changed: list[msgspec.Raw]


class _Candidate(Struct):
    rank: tuple[Closeness, float]  # Of two that are as close, the later wins.
    id: str


class Inquiry:
    """The monotonic clock is the machine's, so a moment means the same to every worker."""

    def __init__(self, journal: Journal, folder: str | None) -> None:
        self._journal = journal
        self.workers = Workers(folder, self._answer)

    async def requests(self, since: float) -> Json:
        """The ids of all, and the rows that have changed. `now` is the next call's `since`."""
        now = time.monotonic()
        lists = [msgspec.json.decode(answer, type=_Listed) for answer in await self._ask(_List(since))]
        ids = [id for listed in lists for id in listed.ids]
        return {"now": now, "ids": ids, "changed": [row for listed in lists for row in listed.changed]}

    async def show(self, id: str, view: View) -> bytes | None:
        """None if no worker has the request, or it has nothing of that kind."""
        return next(iter(await self._ask(_Show(id, view))), None)

    async def _ask(self, question: _Question) -> list[bytes]:
        return await self.workers.ask_all(msgspec.json.encode(question))

    async def _answer(self, question: bytes) -> bytes:
        match msgspec.json.decode(question, type=_Question):
            case _List(since):
                return encode_json({"ids": self._journal.ids(), "changed": self._journal.changed_since(since)})
            case _Show(id, view):
                captured = self._journal.find(id)
                return await self._show(captured, view) if captured else b""
            case search:
                return self._nearest(search)

    async def _show(self, captured: Capture, view: View | Literal["copy"]) -> bytes:
        match view:
            case "overview":
                return await asyncio.to_thread(lambda: encode_json(overview(captured)))
            case "body":
                return captured.body.whole()
            case "reply":
                return captured.reply
            case "file":
                saved = await asyncio.to_thread(saved_request, captured)
                return await asyncio.to_thread(saved.to_json) if saved else b""
            case "prompt" if captured.prepared:
                return await self._prompt(captured, captured.prepared)
            case "copy" if captured.prepared:
                return await asyncio.to_thread(lambda: encode_json(_copy(captured)))
        return b""

    async def _prompt(self, captured: Capture, prepared: CapturedPrompt) -> bytes:
        parting = await self._divergence(captured) if captured.choices else None
        sections = await asyncio.to_thread(
            lambda: prompt_sections(prepared.prompt(), prepared.format, prepared.prefill, parting)
        )
        return encode_json({"sections": sections, "divergence": parting, "is_defused": prepared.is_defused})

    async def _divergence(self, captured: Capture) -> Divergence | None:
        positions = await asyncio.to_thread(lambda: fingerprint_positions(read_again(captured).messages))
        answers = await self._ask(_FindPrevious(_sender(captured), captured.began, positions))
        candidates = [msgspec.json.decode(answer, type=_Candidate) for answer in answers]
        copies = await self._ask(_Show(max(candidates, key=attrgetter("rank")).id, "copy")) if candidates else []
        if not copies:
            return None
        return await asyncio.to_thread(
            lambda: divergence(msgspec.json.decode(copies[0], type=PromptCopy), _copy(captured))
        )

    def _nearest(self, search: _FindPrevious) -> bytes:
        """Among those whose prompt the engine has read."""
        candidates = []
        for captured in self._journal.finished():
            summary = captured.listing.summary
            was_read = summary.first_token_seconds is not None or summary.finish is not None
            if captured.began >= search.before or _sender(captured) != search.sender or not was_read:
                continue
            if captured.prepared and (close := closeness(captured.prepared.tail, search.positions)):
                candidates.append(_Candidate((close, captured.began), summary.id))
        return encode_json(max(candidates, key=attrgetter("rank"))) if candidates else b""


def _sender(captured: Capture) -> tuple[str | None, str | None, str]:
    """A conversation keeps its model, its API and its client, while two agents may be given the same task."""
    summary = captured.listing.summary
    return summary.model, summary.api, captured.user_agent


def _copy(captured: Capture) -> PromptCopy:
    assert captured.prepared is not None
    prompt = captured.prepared.prompt()
    summary = captured.listing.summary
    ids = None if prompt.ids is None or prompt.images else prompt.ids.to_list()  # They do not count an image's tokens.
    return PromptCopy(summary.id, prompt.exact_text, ids, summary.prompt_tokens or 0)
