"""A model's files, its chat template, and the format that the two show."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

from toolwire.format.spec import Format

if TYPE_CHECKING:
    from toolwire.model.loaded import LoadedModel
    from toolwire.parsing.parser import Parser


class Model:
    """Renders prompts for one model and parses its output. Make one with `Model.load`. Threads may share it."""

    def __init__(self, loaded: "LoadedModel") -> None:
        self._loaded = loaded

    @classmethod
    def load(
        cls,
        source: str | os.PathLike[str],
        *,
        format: Format | str | os.PathLike[str] | None = None,
        chat_template: str | os.PathLike[str] | None = None,
        revision: str | None = None,
    ) -> "Model":
        """Load a hub id, a folder, a .gguf file or a .jinja file. No weights are read and no code is run.

        `format` overrides detection. `chat_template` replaces the model's own: a path, Jinja text, or the name of one
        of its templates. `revision` is a branch, tag or commit of a hub id.
        """
        from toolwire.model.loaded import load_model  # Jinja is imported only once a model is wanted.

        return cls(load_model(source, format=format, chat_template=chat_template, revision=revision))

    @property
    def format(self) -> Format:
        return self._loaded.format

    @property
    def format_source(self) -> Literal["catalog", "response_template", "derived", "taught", "given"]:
        return self._loaded.detection.source

    def render(
        self,
        messages: Iterable[Any],
        tools: Iterable[Any] | None = None,
        *,
        thinking: bool | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> str:
        """The prompt for OpenAI-style messages. It warns of anything that the template cannot take.

        `thinking` sets the template's own switch, whatever that is called. `options` are passed to it as variables.
        """
        return self._loaded.render(messages, tools, thinking=thinking, options=options)

    def parser(self, tools: Iterable[Any] | None = None, *, prompt: str = "", **options: Any) -> "Parser":
        """A parser for one turn, which also knows this model's stop markers. `options` are those of `Parser`."""
        return self._loaded.parser(tools, prompt=prompt, **options)

    def __repr__(self) -> str:
        return f"<Model {self._loaded.name!r}: {self.format.name} ({self.format_source})>"
