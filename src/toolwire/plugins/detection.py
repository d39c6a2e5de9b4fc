"""The model behind an engine's tokenizer."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

from toolwire.errors import ModelError
from toolwire.format.markers import stripped, written_text
from toolwire.format.registry import FormatLike
from toolwire.format.spec import Format
from toolwire.format.state import reasoning_is_open
from toolwire.format.tokens import inner_text
from toolwire.messages.tools import Tools
from toolwire.model.files.model_files import AddedToken, named_templates
from toolwire.model.model import Model
from toolwire.parsing.tokens import TokenParser, added_tokens, decode

FormatChoice = FormatLike | None

FORMAT_VARIABLE = "TOOLWIRE_FORMAT"
_PROMPT_TAIL = 1024  # Tokens. Only its tail says in what state a prompt leaves the model.


@dataclass(frozen=True)
class PluginModel:
    """What the plugins need to know of a model."""

    tokenizer: Any
    format: Format  # With the model's own stop markers.
    tokens: dict[str, int]  # The added tokens.
    stop_ids: frozenset[int]  # Always end the turn.
    last_words: tuple[str, ...]  # Output that ends with one of these stopped by itself.

    @property
    def prose(self) -> Format:
        """The format for a request that offers no tools, in which a call is only text."""
        return replace(self.format, calls=())

    @property
    def reasoning_markers(self) -> tuple[str, str]:
        """As they are written, without layout. Empty if the format has no reasoning."""
        return written_text(self.format.reasoning.open), written_text(self.format.reasoning.close)

    @property
    def closer_ids(self) -> frozenset[int]:
        """Closers after which nothing follows, where one token spells them."""
        syntax = self.format.calls[0]
        closers = stripped(syntax.section.close) if syntax.ends_turn else ()
        return frozenset(self.tokens[closer] for closer in closers if closer in self.tokens)

    @cached_property
    def final_tokens(self) -> dict[int, str]:
        """The text of each token that generation may have stopped at."""
        ids = self.stop_ids | self.closer_ids
        words = set(self.last_words)
        return {id: text for text, id in self.tokens.items() if id in ids or text in words}

    def prompt_tail(self, ids: Any) -> str:
        return decode(self.tokenizer, ids[-_PROMPT_TAIL:])

    def token_parser(self, tools: Tools, prompt: str, stop_ids: Iterable[int] = (), **options: Any) -> TokenParser:
        stops = self.stop_ids.union(stop_ids)
        return TokenParser(self.format, self.tokenizer, tools, prompt=prompt, stop_ids=stops, **options)

    def opens_reasoning(self, prompt: str) -> bool:
        return reasoning_is_open(self.format, prompt)


def detect_model(tokenizer: Any, format: FormatChoice = None) -> PluginModel:
    """Engines build several parsers for each request, so detection runs once for a tokenizer and is kept."""
    templates = named_templates(getattr(tokenizer, "chat_template", None), "the tokenizer")
    template = templates.get("tool_use") or templates.get("default") or ""
    given = format or os.environ.get(FORMAT_VARIABLE) or None
    return _detect(tokenizer, template, os.fspath(given) if isinstance(given, os.PathLike) else given)


@lru_cache(maxsize=16)
def _detect(tokenizer: Any, template: str, format: Format | str | None) -> PluginModel:
    listed = {} if tokenizer is None else added_tokens(tokenizer)  # An engine may run without one.
    added = {token.content: AddedToken(id, token.special) for id, token in listed.items()}
    try:
        model = Model.from_template(
            template,
            name=getattr(tokenizer, "name_or_path", "") or "this model",
            bos_token=getattr(tokenizer, "bos_token", None) or "",
            eos_token=getattr(tokenizer, "eos_token", None) or "",
            added_tokens=added,
            response_template=getattr(tokenizer, "response_template", None),
            format=format,
        )
    except ModelError as error:
        raise ModelError(f"{error} Inside an engine, {FORMAT_VARIABLE} names the format.") from None
    return PluginModel(
        tokenizer=tokenizer,
        format=model.format,
        tokens={text: token.id for text, token in added.items()},
        stop_ids=frozenset(model.stop_ids),
        last_words=_last_words(model.format, added),
    )


def _last_words(format: Format, added: dict[str, AddedToken]) -> tuple[str, ...]:
    """An engine also stops at tokens that only the generation settings name. Those are special, and no markup."""
    markup = "\n".join([inner_text(format), *format.run_on])
    unused = [text for text, token in added.items() if token.special and text.strip() and text not in markup]
    return tuple(dict.fromkeys([*stripped(format.end), *unused]))
