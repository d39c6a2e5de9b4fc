"""A loaded model, with all that the gateway, the command and the plugins need. It may be shared between threads."""

import contextlib
import os
import threading
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

from toolwire.errors import ModelError
from toolwire.format.registry import FormatLike, get_format
from toolwire.format.tokens import inner_text, is_markup, sure_tokens
from toolwire.grammar import Grammar, build_grammar
from toolwire.messages.message import Message
from toolwire.messages.reading import read_messages
from toolwire.messages.tools import Tools, read_tools
from toolwire.model.detect.detection import detect, given, rendered_first
from toolwire.model.detect.probes import Prober
from toolwire.model.files.sources import AddedToken, ModelFiles, named_templates, read_model, read_template
from toolwire.model.prompt.control import MARK, ControlTokens, _settled, defused
from toolwire.model.prompt.prompting import Prompter, Request, Voice
from toolwire.model.template.sandbox import Template
from toolwire.model.tokenizer import Tokenizer
from toolwire.parsing.parser import Parser


@dataclass(frozen=True)
class Prompt:
    text: str  # Control tokens that the conversation spells are defused here,
    exact_text: str
    quotes: list[int]
    notes: list[str]  # Whatever could not be honoured.


class Model:
    def __init__(self, files: ModelFiles, format: FormatLike | None = None) -> None:
        self.name, self._files = files.name, files
        self.bos_token, self.eos_token = (files.named_tokens.get(key, "") for key in ("bos_token", "eos_token"))
        self.added_tokens: Mapping[str, AddedToken] = files.added_tokens
        self.sampling_defaults: Mapping[str, Any] = files.sampling_defaults
        self.context_length = files.context_length
        self._lock = threading.Lock()
        self._tokenizer: Tokenizer | None = None

        chosen = None if format is None else get_format(format)
        self._for_tools, self._for_chat = _prompters(files)
        special = [text for text, token in files.added_tokens.items() if token.special]
        self.prober = prober = Prober(self._for_tools, special) if self._for_tools else None
        self.detection = given(chosen, prober) if chosen else detect(prober, files)
        if prober and not files.added_tokens:
            self.detection.losses.extend(
                f"{name}: the template prints it, and only the model's folder says what it is, so it is left out"
                for name in ("bos_token", "eos_token")
                if name in prober.variables and name not in files.named_tokens
            )
        self.format = rendered_first(self.detection.format, prober) if prober else self.detection.format
        self.stop_markers = self._find_stop_markers()
        self.format = replace(
            self.format,
            calls=(*self.format.calls, *(syntax for rival in self.detection.rivals for syntax in rival.calls)),
            end=tuple(dict.fromkeys((*self.format.end, *self.stop_markers))),
        )
        self.stop_ids = self._find_stop_ids()
        markers = "\n".join([inner_text(self.format), *self.format.end, *self.format.run_on])
        self.special_markers = tuple(text for text in special if text.strip() and text in markers)
        self._warn_of_missing_tokens()

    @classmethod
    def load(
        cls,
        source: str | os.PathLike[str],
        *,
        format: FormatLike | None = None,
        chat_template: str | os.PathLike[str] | None = None,
        revision: str | None = None,
    ) -> "Model":
        """Load a hub id, a folder, a .gguf file or a .jinja file. No weights are read and no code is run.

        `format` overrides detection. `chat_template` replaces the model's own: a path, Jinja text, or the name of one
        of its templates. `revision` is a branch, tag or commit of a hub id.
        """
        files = read_model(source, revision)
        if chat_template is not None:
            files.templates = {"default": files.templates.get(str(chat_template)) or read_template(chat_template)}
        return cls(files, format)

    @property
    def format_source(self) -> str:
        return self.detection.source

    @property
    def tokenizer(self) -> Tokenizer | None:
        with self._lock:
            if self._tokenizer is None and self._files.tokenizer_path:
                self._tokenizer = Tokenizer.load(self._files.tokenizer_path)
            return self._tokenizer

    def grammar(self, tools: Tools, *, prompt: str = "", **options: Any) -> Grammar:
        tokens = {text: token.id for text, token in self.added_tokens.items()}
        return build_grammar(self.format, tools, prompt=prompt, tokens=tokens, **options)

    @classmethod
    def from_template(
        cls,
        template: Any,
        *,
        name: str,
        bos_token: str = "",
        eos_token: str = "",
        added_tokens: Mapping[str, tuple[int, bool]] | Iterable[tuple[str, tuple[int, bool]]] = (),
        response_template: Any = None,
        format: FormatLike | None = None,
    ) -> "Model":
        """For a model that an engine has loaded. `template` is Jinja text, several by name, or None."""
        named = {key: text for key, text in (("bos_token", bos_token), ("eos_token", eos_token)) if text}
        added = {text: AddedToken(*token) for text, token in dict(added_tokens).items()}
        files = ModelFiles(name, named_templates(template, name), named, added, lists_tokens=bool(added))
        files.response_template = response_template
        return cls(files, format)

    def __repr__(self) -> str:
        return f"<Model {self.name!r}: {self.format.name} ({self.format_source})>"

    def prompt(
        self,
        messages: Sequence[Message],
        tools: Tools = None,
        *,
        thinking: bool | None = None,
        effort: str | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> Prompt:
        request = Request(messages, read_tools(tools), thinking, effort, options)
        marked = self._marked(request, guard_markup=True)
        pieces = _settled(marked).split(MARK)
        return Prompt(
            defused(marked), "".join(pieces), [at - 1 for at in accumulate(map(len, pieces[:-1]))], request.notes
        )

    def render(
        self,
        messages: Iterable[Any],
        tools: Iterable[Any] | None = None,
        *,
        thinking: bool | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> str:
        request = Request(read_messages(messages), read_tools(tools), thinking, None, options)
        marked = self._marked(request, guard_markup=False)
        for note in request.notes:
            warnings.warn(note, stacklevel=2)
        return defused(marked)

    def parser(self, tools: Iterable[Any] | None = None, *, prompt: str = "", **options: Any) -> Parser:
        return Parser(self.format, tools, prompt=prompt, **options)

    def _marked(self, request: Request, *, guard_markup: bool) -> str:
        if self._for_tools is None or self._for_chat is None:
            raise ModelError(
                f"{self.name} has no Jinja chat template, so its output can be parsed but no prompt can be rendered. "
                "Give a template with --chat-template (chat_template=)."
            )
        control, taught = self._control, self.detection.source == "taught"
        voice = Voice(self.format, taught, control.turns, control.all if guard_markup else control.turns)
        return (self._for_tools if request.tools else self._for_chat).render(request, voice)

    @cached_property
    def _control(self) -> ControlTokens:
        source, skeleton = (self.prober.source, self.prober.skeleton()) if self.prober else ("", "")
        erased = self._for_tools.habits.template.erased if self._for_tools else ()
        named = [text for text in self._files.named_tokens.values() if is_markup(text)]
        return ControlTokens(self.format, self.added_tokens, [*named, *self.stop_markers], source, skeleton, erased)

    def _find_stop_markers(self) -> tuple[str, ...]:
        shown = self.prober.stop_markers(self.format) if self.prober else ()
        configured = [text for text, token in self.added_tokens.items() if token.id in self._files.stop_ids]
        # The catalog lists the end markers of a whole family, and the vocabulary tells which are this model's.
        trusted = not self.added_tokens and self.detection.source != "taught"
        known = [marker for marker in self.format.end if trusted or marker in self.added_tokens]
        inner = inner_text(self.format)
        return tuple(text for text in dict.fromkeys([*shown, *configured, self.eos_token, *known]) if text not in inner)

    def _find_stop_ids(self) -> tuple[int, ...]:
        """Not an ordinary token, which a quoted string may hold, nor one that also stands inside a turn."""
        added = {token.id for token in self.added_tokens.values()}
        unnamed = [id for id in self._files.stop_ids if id not in added]
        tokens = [self.added_tokens[text] for text in self.stop_markers if text in self.added_tokens]
        safe = [token.id for token in tokens if token.special or token.id in self._files.stop_ids]
        return tuple(dict.fromkeys([*safe, *unnamed]))

    def _warn_of_missing_tokens(self) -> None:
        if not self._files.lists_tokens:
            return
        missing = [token for token in sure_tokens(self.format.calls[0]) if token not in self.added_tokens]
        # A token may hold the marker's brackets or leave them to ordinary text, or sit in the base vocabulary.
        missing = [token for token in missing if not any(token in added for added in self.added_tokens)]
        with contextlib.suppress(ModelError):  # A damaged tokenizer is reported when ids are asked for.
            if missing and (tokenizer := self.tokenizer):
                missing = [token for token in missing if tokenizer.token_id(token) is None]
        if missing:
            warnings.warn(
                f"The tokenizer of {self.name} lacks these marker tokens of the format {self.format.name}: "
                f"{', '.join(missing)}. Tool calls may fail. Check that the tokenizer's files belong to this model.",
                stacklevel=4,
            )


def _prompters(files: ModelFiles) -> tuple[Prompter | None, Prompter | None]:
    """For a request with tools and for one without. As in transformers, a model may have a template for each."""
    templates = files.templates
    if not templates:
        return None, None
    if len(templates) > 1 and not {"default", "tool_use"} & templates.keys():
        raise ModelError(
            f"{files.name} has several chat templates ({', '.join(templates)}) and none is the default. "
            "Name one with --chat-template (chat_template=)."
        )
    default = templates.get("default") or templates.get("tool_use") or next(iter(templates.values()))
    for_tools = templates.get("tool_use", default)
    prompters = {source: Prompter(Template(source, files.named_tokens)) for source in {for_tools, default}}
    return prompters[for_tools], prompters[default]
