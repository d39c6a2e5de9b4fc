"""A request as a file. The inspector writes it, and `toolwire parse` and `toolwire render` read it.

Users keep these, so a change to a field needs a new `VERSION` and a migration, unless it only adds one with a default.
"""

import json
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from toolwire.engines.base import ImageInput
from toolwire.errors import InputError
from toolwire.format.spec import Format, format_from_json
from toolwire.gateway.apis.reading import convert
from toolwire.gateway.apis.table import APIS
from toolwire.generation.defaults import RequestDefaults
from toolwire.generation.prompt import render_prompt
from toolwire.generation.reading import OutputReader, ReadingRules
from toolwire.json_text import Json
from toolwire.messages.tools import read_tools
from toolwire.model.model import Model
from toolwire.model.prompt.prompt import Prompt

VERSION = 1


class SavedRendering(Struct, kw_only=True):
    """What bore on the prompt beside the request itself: the operator's defaults, and what the engine can do."""

    thinking: bool | None = None
    effort: str | None = None
    template_options: Json = {}
    hides_tools: bool = False
    images: ImageInput = ImageInput()


class SavedOutput(Struct, kw_only=True):
    """One attempt. A resample's text starts with what was kept of the one before."""

    choice: int = 0
    text: str
    finish: Literal["stop", "length"] = "stop"


class SavedRequest(Struct, kw_only=True):
    toolwire_request: Annotated[int, Meta(ge=1)] = VERSION
    about: Json = {}  # For people: the release, the time, the log's fields, and any error.
    api: str
    request: Json  # With any stored items in their place.
    rendering: SavedRendering = msgspec.field(default_factory=SavedRendering)
    prompt: str | None = None  # None if it was refused before that. So is the format.
    format: Json | None = None  # As in a format file.
    tools: list[Any] = []  # As the model was offered them.
    reading: ReadingRules = ReadingRules()
    outputs: list[SavedOutput] = []

    def to_json(self) -> bytes:
        text = json.dumps(msgspec.to_builtins(self), indent=2, ensure_ascii=False)
        return f"{text}\n".encode(errors="backslashreplace")  # A lone surrogate becomes its escape in JSON.

    def reader(self, format: Format | None = None) -> OutputReader:
        """With the format that the gateway used, unless another is given."""
        if format is None and self.format is None:
            raise InputError("The request was refused before it had a prompt, so there is no output to read.")
        format = format or format_from_json(json.dumps(self.format), "The saved request's format")
        return OutputReader(format, read_tools(self.tools) or {}, self.prompt or "", self.reading)

    def render(self, model: Model) -> Prompt:
        """Its notes start with those from reading the request."""
        rendering = self.rendering
        defaults = RequestDefaults(
            thinking=rendering.thinking, effort=rendering.effort, template_options=rendering.template_options
        )
        request = defaults.fill(APIS[self.api].read_request(self.request).generation)
        prompt = render_prompt(request, model, hide_tools=rendering.hides_tools, image_input=rendering.images)
        prompt.notes = [*request.notes, *prompt.notes]
        return prompt


def read_saved(data: Json) -> SavedRequest:
    version = data.get("toolwire_request")
    if isinstance(version, int) and version > VERSION:
        raise InputError(f"This release reads saved requests of version {VERSION}, not {version}. Upgrade toolwire.")
    saved = convert(data, SavedRequest)
    if saved.api not in APIS:
        raise InputError(f"api: must be one of {', '.join(APIS)}.")
    return saved
