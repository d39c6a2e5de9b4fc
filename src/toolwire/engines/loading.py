"""A `Model` that is ready for requests, from files or from what a server says. None of it holds up the event loop."""

import asyncio
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from typing import Any, TypeVar

from toolwire.engines.options import EngineOptions
from toolwire.errors import ModelError
from toolwire.json_text import Json
from toolwire.model.files.sources import read_template
from toolwire.model.model import Model

T = TypeVar("T")


async def load_model(source: str, options: EngineOptions) -> Model:
    return await in_background(_load_model, source, options)


async def described_model(
    name: str, description: Json, added_tokens: Mapping[str, tuple[int, bool]], options: EngineOptions
) -> Model:
    """`description` has the fields of a tokenizer_config.json, or of llama-server's `/props`."""
    return await in_background(_described_model, name, description, added_tokens, options)


def described_templates(description: Json) -> dict[str, str]:
    fields = {"default": description.get("chat_template"), "tool_use": description.get("chat_template_tool_use")}
    return {name: template for name, template in fields.items() if template and isinstance(template, str)}


async def in_background(work: Callable[..., T], *arguments: Any) -> T:
    """Like `asyncio.to_thread`, but a process that is told to stop does not wait for a download to end."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work(*arguments))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


def _load_model(source: str, options: EngineOptions) -> Model:
    model = Model.load(source, format=options.format, chat_template=options.chat_template, revision=options.revision)
    model.require_renderer()
    _check_tokenizer(model)
    return model


def _described_model(
    name: str, description: Json, added_tokens: Mapping[str, tuple[int, bool]], options: EngineOptions
) -> Model:
    templates = described_templates(description)
    if options.chat_template:
        templates = {"default": templates.get(options.chat_template) or read_template(options.chat_template)}
    return Model.from_template(
        templates,
        name=name,
        bos_token=str(description.get("bos_token") or ""),
        eos_token=str(description.get("eos_token") or ""),
        added_tokens=added_tokens,
        format=options.format,
    )


def _check_tokenizer(model: Model) -> None:
    """A model loads its tokenizer on first use. That must be now, or every request would meet a broken one."""
    tokenizer = model.tokenizer
    if tokenizer is None:
        return
    try:
        tokenizer.encode("Hello, world.")
    except Exception as cause:  # The library raises nothing more exact.
        raise ModelError(
            f"The tokenizer of {model.name} cannot encode text: {cause}. Replace its tokenizer's file."
        ) from None
