"""What the page is told of one request, and the file that it downloads. All of it may be slow, and runs in a thread."""

import json
from contextlib import suppress
from datetime import UTC, datetime

import msgspec

from toolwire import __version__
from toolwire.errors import InputError
from toolwire.format.spec import format_to_json
from toolwire.gateway.apis.reading import ApiRequest
from toolwire.gateway.apis.table import APIS
from toolwire.gateway.body import decode_body
from toolwire.gateway.inspector.capture import Capture
from toolwire.gateway.inspector.output_view import show_attempts, show_parts
from toolwire.gateway.inspector.timeline import timeline
from toolwire.gateway.saved import SavedOutput, SavedRequest
from toolwire.generation.reading import OutputReader
from toolwire.generation.request import GenerationRequest
from toolwire.json_text import Json


def read_again(captured: Capture) -> GenerationRequest:
    """For a request that has a prompt. Its body is kept, and its messages and tools are not, being far larger."""
    return _read(captured, _decoded_body(captured))


def _decoded_body(captured: Capture) -> Json:
    body, _ = decode_body((captured.whole_body or captured.body).whole())
    return body


def _read(captured: Capture, body: Json) -> GenerationRequest:
    request: ApiRequest = APIS[captured.listing.summary.api or ""].read_request(body)
    return request.generation


def overview(captured: Capture) -> Json:
    prepared = captured.prepared
    choices = []
    if prepared and captured.choices:
        tools = read_again(captured).tools
        prompt = prepared.prompt().text
        for choice in captured.choices:
            reader = OutputReader(prepared.format, tools, prompt, choice.rules)
            choices.append({"attempts": show_attempts(choice, reader), "parts": show_parts(choice.result.parts)})
    notes = list(prepared.notes) if prepared else []
    notes += [note for choice in captured.choices for note in choice.result.notes]
    return {
        "listing": captured.listing,
        "is_whole": captured.is_whole,
        "has_body": bool(captured.body),
        "can_be_saved": prepared is not None or _body_of(captured) is not None,
        "error": captured.error,
        "user_agent": captured.user_agent,
        "refers_to_stored": bool(captured.whole_body),
        "format": prepared and prepared.format.name,
        "engine": prepared and prepared.engine,
        "notes": list(dict.fromkeys(notes)),
        "choices": choices,
        "timeline": timeline(captured),
    }


def saved_request(captured: Capture) -> SavedRequest | None:
    """None if its body was no JSON object, or was never read."""
    body = _body_of(captured)
    if body is None:
        return None
    listing = captured.listing
    time = datetime.fromtimestamp(listing.time, UTC).isoformat(timespec="seconds")
    about = {"toolwire": __version__, "time": time, **msgspec.structs.asdict(listing.summary), "error": captured.error}
    saved = SavedRequest(about=about, api=listing.summary.api or "", request=body)
    if prepared := captured.prepared:
        saved.about["engine"] = prepared.engine
        saved.rendering = prepared.rendering
        saved.prompt = prepared.prompt().text
        saved.format = json.loads(format_to_json(prepared.format))
        saved.tools = [tool.to_openai() for tool in _read(captured, body).tools.values()]
    for number, choice in enumerate(captured.choices):
        saved.reading = choice.rules
        saved.outputs += [SavedOutput(choice=number, text=each.text, finish=each.finish) for each in choice.attempts]
    return saved


def _body_of(captured: Capture) -> Json | None:
    with suppress(InputError):
        return _decoded_body(captured)
    return None
