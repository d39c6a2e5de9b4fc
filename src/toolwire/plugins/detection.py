"""The model behind an engine's tokenizer."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any

from toolwire.errors import ModelError, ToolwireError
from toolwire.format.markers import stripped, written_text
from toolwire.format.registry import FormatLike
from toolwire.format.spec import Format
from toolwire.format.state import reasoning_is_open
from toolwire.format.tokens import inner_text
from toolwire.messages.parts import PastCall
from toolwire.messages.tools import Tools
from toolwire.model.detect.detection import FormatSource
from toolwire.model.files.model_files import AddedToken, named_templates
from toolwire.model.model import Model
from toolwire.model.template.sentinels import ASK, IDS, KEYS, NAMES, QUESTION, probe_round
from toolwire.parsing.tokens import TokenParser, added_tokens, decode
from toolwire.plugins.encoders import find_encoders

logger = logging.getLogger("toolwire")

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
    writes_python_constants: bool  # Its template spells a call's values `True` and `None`.

    @property
    def prose(self) -> Format:
        """The format for a request that offers no tools, in which a call is only text."""
        return replace(self.format, calls=())

    @property
    def reasoning_markers(self) -> tuple[str, str]:
        """As they are written, without layout. Empty if the format has no reasoning."""
        return written_text(self.format.reasoning.open), written_text(self.format.reasoning.close)

    @property
    def closer_texts(self) -> tuple[str, ...]:
        """Closers after which nothing follows, where one token spells them."""
        syntax = self.format.calls[0]
        closers = stripped(syntax.section.close) if syntax.ends_turn else ()
        return tuple(closer for closer in closers if closer in self.tokens)

    @property
    def closer_ids(self) -> frozenset[int]:
        return frozenset(self.tokens[closer] for closer in self.closer_texts)

    @cached_property
    def final_tokens(self) -> dict[int, str]:
        """The text of each token that generation may have stopped at."""
        ids = self.stop_ids | self.closer_ids
        words = set(self.last_words)
        return {id: text for text, id in self.tokens.items() if id in ids or text in words}

    def prompt_tail(self, ids: Any) -> str:
        return prompt_tail(self.tokenizer, ids)

    def token_parser(self, tools: Tools, prompt: str, stop_ids: Iterable[int] = (), **options: Any) -> TokenParser:
        stops = self.stop_ids.union(stop_ids)
        return TokenParser(self.format, self.tokenizer, tools, prompt=prompt, stop_ids=stops, **options)

    def opens_reasoning(self, prompt: str) -> bool:
        return reasoning_is_open(self.format, prompt)


def prompt_tail(tokenizer: Any, ids: Sequence[int]) -> str:
    return decode(tokenizer, ids[-_PROMPT_TAIL:])


def detect_model(tokenizer: Any, format: FormatChoice = None, *, host_has_encoders: bool = False) -> PluginModel:
    """Engines build several parsers for each request, so detection runs once for a tokenizer and is kept.

    A host that has encoders of its own tells a model of its tools even if the tokenizer's template cannot.
    """
    templates = named_templates(getattr(tokenizer, "chat_template", None), "the tokenizer")
    template = templates.get("tool_use") or templates.get("default") or ""
    given = format or os.environ.get(FORMAT_VARIABLE) or None
    return _detect(
        tokenizer, template, os.fspath(given) if isinstance(given, os.PathLike) else given, host_has_encoders
    )


@lru_cache(maxsize=16)
def _detect(tokenizer: Any, template: str, format: Format | str | None, host_has_encoders: bool) -> PluginModel:
    if host_has_encoders and find_encoders(_name(tokenizer), fetch=False):
        template = ""
    try:
        model = _load(tokenizer, template, format)
    except ModelError as error:
        raise ModelError(f"{error} Inside an engine, {FORMAT_VARIABLE} names the format.") from None
    if host_has_encoders and model.detection.source is FormatSource.TAUGHT:
        with suppress(ModelError):  # Its vocabulary shows no format either.
            model = _load(tokenizer, "", None)
            template = ""
    _log(model, has_template=bool(template))
    return PluginModel(
        tokenizer=tokenizer,
        format=model.format,
        tokens={text: token.id for text, token in model.added_tokens.items()},
        stop_ids=frozenset(model.stop_ids),
        last_words=_last_words(model.format, model.added_tokens),
        writes_python_constants=_writes_python_constants(model),
    )


def _name(tokenizer: Any) -> str:
    """A folder or a hub id."""
    return str(getattr(tokenizer, "name_or_path", "") or "")


def _load(tokenizer: Any, template: str, format: Format | str | None) -> Model:
    name = _name(tokenizer)
    listed = {} if tokenizer is None else added_tokens(tokenizer)  # An engine may run without one.
    load = partial(
        Model.from_template,
        template,
        name=name or "this model",
        bos_token=getattr(tokenizer, "bos_token", None) or "",
        eos_token=getattr(tokenizer, "eos_token", None) or "",
        added_tokens={token.content: AddedToken(id, token.special) for id, token in listed.items()},
        response_template=getattr(tokenizer, "response_template", None),
        format=format,
    )
    encoders = {} if format else find_encoders(name, fetch=False)
    model = load(encoders=encoders)
    # An engine downloads no encoder. It is worth a request only where the vocabulary has left several formats.
    if model.detection.rivals and not (template or encoders) and (encoders := find_encoders(name, fetch=True)):
        return load(encoders=encoders)
    return model


def _log(model: Model, *, has_template: bool) -> None:
    logger.info("The format of %r is %s (%s).", model.name, model.format.name, model.format_source)
    if has_template and not model.template_shows_tools:
        logger.warning(
            "The chat template of %r does not show tools, so with it the model will not know of them. Put `toolwire "
            "serve` in front of the engine, or give the engine a template that does and name its format in %s.",
            model.name,
            FORMAT_VARIABLE,
        )
    if rivals := model.detection.rivals:
        logger.warning(
            "The format of %r may also be %s, so those calls are read too. %s settles it.",
            model.name,
            " or ".join(rival.name for rival in rivals),
            FORMAT_VARIABLE,
        )


def _writes_python_constants(model: Model) -> bool:
    call = PastCall(IDS[0], NAMES[0], {KEYS[0]: True, KEYS[1]: None})
    try:
        written = model.prompt([QUESTION, *probe_round(call)]).text.rpartition(ASK)[2]
    except ToolwireError:
        return False
    return "True" in written or "None" in written


def _last_words(format: Format, added: Mapping[str, AddedToken]) -> tuple[str, ...]:
    """An engine also stops at tokens that only the generation settings name. Those are special, and no markup."""
    markup = "\n".join([inner_text(format), *format.run_on])
    unused = [text for text, token in added.items() if token.special and text.strip() and text not in markup]
    return tuple(dict.fromkeys([*stripped(format.end), *unused]))
