"""`Model`: one model's files, renderer, format and tokenizer."""

import contextlib
import os
import threading
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, SupportsIndex

from toolwire.errors import InputError, ModelError
from toolwire.format.registry import FormatLike, get_format
from toolwire.format.spec import Format
from toolwire.format.tokens import TAG, inner_text, is_markup, marker_text, sure_tokens
from toolwire.grammar import Grammar, build_grammar
from toolwire.grammar.build import build_call_grammar
from toolwire.grammar.rewind import CallSite
from toolwire.messages.choice import ToolChoice, ToolChoiceLike
from toolwire.messages.message import Message, Note, has_media
from toolwire.messages.reading import read_messages
from toolwire.messages.tools import Tool, Tools, read_tools
from toolwire.model.detect.detection import Detection, FormatSource, detect, given, rendered_first
from toolwire.model.detect.probes import Prober
from toolwire.model.detect.roundtrip import ONE_CALL, round_trip
from toolwire.model.encoders import Encoder, beside_encoder, read_encoder
from toolwire.model.files.model_files import AddedToken, ModelFiles, named_templates
from toolwire.model.files.sources import read_model, read_template
from toolwire.model.prompt.builder import PromptBuilder, RenderOptions
from toolwire.model.prompt.defusing import find_defused
from toolwire.model.prompt.guard import Guard, guard_for
from toolwire.model.prompt.prompt import Prompt
from toolwire.model.renderers import template_renderers
from toolwire.model.template.capabilities import Capabilities
from toolwire.model.template.renderer import ProbeBudget, Renderer
from toolwire.model.tokenizer import Tokenizer, load_tokenizer
from toolwire.model.training import samples
from toolwire.model.training.encoded import EncodedPrompt
from toolwire.model.training.encoder import ConversationEncoder
from toolwire.model.training.extending import continuation
from toolwire.model.training.reading import read_dialogue, read_ids, read_later_messages
from toolwire.parsing.parser import Parser
from toolwire.parsing.restoring import RestoringParser
from toolwire.parsing.tokens import TokenParser


class Model:
    """Renders prompts for one model and parses its output. Make one with `Model.load`. Threads may share it.

    `load`, `format`, `format_source`, `stop_ids`, `render`, `encode`, `samples`, `extend`, `parser`, `token_parser` and
    `grammar` are public. The rest serves toolwire itself.
    """

    def __init__(self, files: ModelFiles, format: FormatLike | None = None) -> None:
        self.name = files.name
        self.bos_token = files.named_tokens.get("bos_token", "")
        self.eos_token = files.named_tokens.get("eos_token", "")
        self.added_tokens: Mapping[str, AddedToken] = files.added_tokens
        self.sampling_defaults: Mapping[str, Any] = files.sampling_defaults
        self.context_length = files.context_length
        self._files = files
        self._token_ids = {text: token.id for text, token in files.added_tokens.items()}
        self._tokenizer: Tokenizer | None = None
        self._tokenizer_lock = threading.Lock()

        chosen = None if format is None else get_format(format)
        special = [text for text, token in files.added_tokens.items() if token.special]
        budget = ProbeBudget()
        encoder = read_encoder(files)
        renderers = template_renderers(files, budget) or encoder.renderers
        prober = Prober(renderers.for_tools, budget, self.eos_token, special) if renderers else None
        self.detection = given(chosen, prober) if chosen else _detect(prober, files, encoder)
        if renderers:
            self.detection = _with_unknown_edges(self.detection, renderers.for_tools, files)

        family = rendered_first(self.detection.format, prober) if prober else self.detection.format
        self.stop_markers = self._find_stop_markers(family, prober)
        self._stop_ids = self._find_stop_ids()
        self._format = replace(
            family,
            calls=(*family.calls, *(syntax for rival in self.detection.rivals for syntax in rival.calls)),
            end=tuple(dict.fromkeys((*family.end, *self.stop_markers))),
        )
        markers = marker_text(self._format)
        self.special_markers = tuple(text for text in special if text.strip() and text in markers)

        self._guard = self._make_guard(prober)
        self._image_guards: dict[frozenset[str], Guard] = {}
        taught = self.detection.source is FormatSource.TAUGHT
        builders = {each: PromptBuilder(each, self._format, budget, taught=taught) for each in set(renderers or ())}
        self._builder_for_tools = builders[renderers.for_tools] if renderers else None
        self._builder_for_chat = builders[renderers.for_chat] if renderers else None
        self.template_shows_tools = bool(prober and prober.shows_tools)
        self.render_fault = "" if renderers else _render_fault(files, encoder)
        """Why no prompt can be rendered, and what to do about it. Empty if one can."""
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

    @classmethod
    def from_template(
        cls,
        template: Any,
        *,
        name: str,
        bos_token: str = "",
        eos_token: str = "",
        added_tokens: Mapping[str, tuple[int, bool]] | None = None,
        response_template: Any = None,
        encoders: Mapping[str, str] | None = None,
        format: FormatLike | None = None,
    ) -> "Model":
        """For a model that an engine has loaded. `template` is Jinja text, several by name, or None."""
        edges = {"bos_token": bos_token, "eos_token": eos_token}
        files = ModelFiles(
            name,
            templates=named_templates(template, name),
            named_tokens={key: text for key, text in edges.items() if text},
            added_tokens={text: AddedToken(*token) for text, token in (added_tokens or {}).items()},
            lists_tokens=bool(added_tokens),
            response_template=response_template,
            encoders=dict(encoders or {}),
        )
        return cls(files, format)

    @property
    def format(self) -> Format:
        """The family's format, with this template's own syntax first and this model's stop markers among its ends."""
        return self._format

    @property
    def format_source(self) -> Literal["catalog", "response_template", "derived", "taught", "given"]:
        return self.detection.source.value

    @property
    def stop_ids(self) -> tuple[int, ...]:
        """The ids at which an engine must end the turn."""
        return self._stop_ids

    @property
    def tokenizer(self) -> Tokenizer | None:
        """None if the model's files hold none. It is loaded on first use, which can take a second."""
        with self._tokenizer_lock:
            if self._tokenizer is None:
                self._tokenizer = load_tokenizer(self._files)
            return self._tokenizer

    def require_renderer(self) -> None:
        """For a caller that is of no use without prompts, so that it fails at its start and not on each request."""
        if self.render_fault:
            raise ModelError(self.render_fault)

    def render(
        self,
        messages: Iterable[Any],
        tools: Tools = None,
        *,
        thinking: bool | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> str:
        """The prompt for OpenAI-style messages. It warns of anything that the template cannot take.

        `thinking` sets the template's own switch, whatever that is called. `options` are passed to it as variables.
        """
        settings = RenderOptions(thinking, variables=options)
        prompt = self._build(read_messages(messages), tools, settings, self._guard.turns_only())
        _warn(prompt.notes)
        return prompt.text

    def encode(
        self,
        messages: Iterable[Any],
        tools: Tools = None,
        *,
        thinking: bool | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> EncodedPrompt:
        """The prompt that the gateway would send for these messages, as token ids."""
        encoder = self._encoder(tools, thinking, options)
        notes: list[Note] = []
        prompt = samples.encode(encoder, read_dialogue(messages, encoder.capabilities), notes)
        _warn(notes)
        return prompt

    def samples(
        self,
        messages: Iterable[Any],
        tools: Tools = None,
        *,
        thinking: bool | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> list[EncodedPrompt]:
        """What to train on: each of the assistant's turns once, after the very prompt that it would have had."""
        encoder = self._encoder(tools, thinking, options)
        notes: list[Note] = []
        found = samples.samples(encoder, read_dialogue(messages, encoder.capabilities), notes)
        _warn(notes)
        return found

    def extend(
        self,
        ids: Iterable[SupportsIndex],
        messages: Iterable[Any],
        new_messages: Iterable[Any],
        tools: Tools = None,
        *,
        thinking: bool | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> list[int] | None:
        """The ids untouched, and then the tokens up to the model's next turn. None if those are not certain.

        `ids` are a prompt's and then those that were sampled, and `messages` end with the turn that they make.
        """
        encoder = self._encoder(tools, thinking, options)
        given = read_ids(ids)
        old = read_dialogue(messages, encoder.capabilities).messages
        new = read_later_messages(new_messages, encoder.capabilities)
        if not (given and old and new):
            raise InputError("extend needs ids, the messages that they hold, and at least one new message.")
        notes: list[Note] = []
        rest = continuation(encoder, given, old + new, len(old) - 1, notes)
        _warn(notes)
        if rest is None:
            return None
        given += rest  # It is our own copy.
        return given

    def prompt(
        self,
        messages: Sequence[Message],
        tools: Tools = None,
        *,
        thinking: bool | None = None,
        effort: str | None = None,
        options: Mapping[str, Any] | None = None,
        image_markers: frozenset[str] = frozenset(),
        with_ids: bool = False,
    ) -> Prompt:
        """The prompt for a client's request. Unlike `render`, it keeps users and tools from writing markup too.

        Messages may have images if `capabilities` say so. An engine takes `image_markers` for an image's place.
        It has `ids` if they are asked for and the model has a tokenizer.
        """
        has_images = has_media(messages) and any(message.has_images for message in messages)
        guard = self._image_guard(image_markers) if has_images else self._guard
        tokenizer = self.tokenizer if with_ids else None
        return self._build(messages, tools, RenderOptions(thinking, effort, options), guard, tokenizer)

    def parser(self, tools: Tools = None, *, prompt: str | EncodedPrompt = "", **options: Any) -> Parser:
        """A parser for one turn, which also knows this model's stop markers. `options` are those of `Parser`.

        Where `render` has defused a token in the prompt, it takes the zero-width space out of the model's copies.
        """
        if isinstance(prompt, str) and (defused := find_defused(prompt, self._guard.in_trusted)):
            return RestoringParser(self._format, tools, prompt=prompt, defused=defused, **options)
        return Parser(self._format, tools, prompt=_text_of(prompt), **options)

    def token_parser(self, tools: Tools = None, *, prompt: str | EncodedPrompt = "", **options: Any) -> TokenParser:
        """Like `parser`, for the ids that the model samples."""
        backend = self.required_tokenizer().backend
        return TokenParser(self._format, backend, tools, prompt=_text_of(prompt), stop_ids=self.stop_ids, **options)

    def grammar(
        self,
        tools: Tools,
        *,
        prompt: str | EncodedPrompt = "",
        syntax: Literal["lark", "xgrammar", "gbnf"] = "lark",
        tool_choice: ToolChoiceLike = "required",
        parallel_calls: bool = True,
        response_schema: Mapping[str, Any] | None = None,
    ) -> Grammar:
        """`build_grammar` with this model's own markers and tokens."""
        return build_grammar(
            self._format,
            tools,
            syntax=syntax,
            tool_choice=tool_choice,
            parallel_calls=parallel_calls,
            prompt=_text_of(prompt),
            response_schema=response_schema,
            tokens=self._token_ids,
        )

    def call_grammar(
        self,
        tools: Mapping[str, Tool],
        site: CallSite,
        *,
        syntax: Literal["lark", "xgrammar", "gbnf"],
        tool_choice: ToolChoice,
    ) -> Grammar:
        """`build_call_grammar` with this model's own markers and tokens."""
        tokens = self._token_ids
        return build_call_grammar(self._format, tools, site, syntax=syntax, tool_choice=tool_choice, tokens=tokens)

    def capabilities(self, *, with_tools: bool) -> Capabilities:
        """Those of the renderer that such a request goes to."""
        return self._builder(with_tools=with_tools).capabilities

    def schema_losses(self) -> list[str]:
        """The features of tools' schemas that the template cannot show as they are. It probes on first use."""
        return self._builder_for_tools.schema_losses() if self._builder_for_tools else []

    def __repr__(self) -> str:
        return f"<Model {self.name!r}: {self.format.name} ({self.format_source})>"

    def _build(
        self,
        messages: Sequence[Message],
        tools: Tools,
        options: RenderOptions,
        guard: Guard,
        tokenizer: Tokenizer | None = None,
    ) -> Prompt:
        offered = list((read_tools(tools) or {}).values())
        return self._builder(with_tools=bool(offered)).build(messages, offered, options, guard, tokenizer)

    def _encoder(self, tools: Tools, thinking: bool | None, options: Mapping[str, Any] | None) -> ConversationEncoder:
        offered = list((read_tools(tools) or {}).values())
        return ConversationEncoder(
            builder=self._builder(with_tools=bool(offered)),
            guard=self._guard,
            tokenizer=self.required_tokenizer(),
            format=self._format,
            stop_markers=self.stop_markers,
            tools=offered,
            options=RenderOptions(thinking, variables=options),
        )

    def required_tokenizer(self) -> Tokenizer:
        if self.tokenizer is None:
            raise ModelError(
                f"{self.name} has no tokenizer.json, and token ids need one. Load the model's folder or hub id."
            )
        return self.tokenizer

    def _builder(self, *, with_tools: bool) -> PromptBuilder:
        builder = self._builder_for_tools if with_tools else self._builder_for_chat
        if builder is None:
            raise ModelError(self.render_fault)
        return builder

    def _make_guard(self, prober: Prober | None) -> Guard:
        named = [*filter(is_markup, self._files.named_tokens.values()), *self.stop_markers]
        source = prober.source if prober else ""
        return guard_for(self._format, self.added_tokens, named, source, prober.plain_chat() if prober else "")

    def _image_guard(self, markers: frozenset[str]) -> Guard:
        """A placeholder need not be a special token, nor any token that we know of."""
        if markers not in self._image_guards:
            supports = (self.capabilities(with_tools=with_tools).images for with_tools in (False, True))
            tokens = [token for support in supports if support for token in TAG.findall(support.placeholder)]
            self._image_guards[markers] = self._guard.including([*tokens, *markers])
        return self._image_guards[markers]

    def _find_stop_markers(self, family: Format, prober: Prober | None) -> tuple[str, ...]:
        shown = _shown_stop_markers(prober, family, self.detection.source) if prober else ()
        configured = [text for text, token in self.added_tokens.items() if token.id in self._files.stop_ids]
        # The catalog lists the end markers of a whole family, and the vocabulary tells which are this model's.
        takes_all = not self.added_tokens and self.detection.source is not FormatSource.TAUGHT
        listed = [marker for marker in family.end if takes_all or marker in self.added_tokens]
        inner = inner_text(family)
        found = dict.fromkeys([*shown, *configured, self.eos_token, *listed])
        return tuple(text for text in found if text not in inner)

    def _find_stop_ids(self) -> tuple[int, ...]:
        """Not an ordinary token, which a quoted string may hold, nor one that also stands inside a turn."""
        added = set(self._token_ids.values())
        unnamed = [id for id in self._files.stop_ids if id not in added]
        tokens = [self.added_tokens[text] for text in self.stop_markers if text in self.added_tokens]
        safe = [token.id for token in tokens if token.special or token.id in self._files.stop_ids]
        return tuple(dict.fromkeys([*safe, *unnamed]))

    def _warn_of_missing_tokens(self) -> None:
        if not self._files.lists_tokens:
            return
        # A token may hold the marker's brackets or leave them to ordinary text, or sit in the base vocabulary.
        needed = sure_tokens(self._format.calls[0])
        missing = [token for token in needed if not any(token in added for added in self.added_tokens)]
        with contextlib.suppress(ModelError):  # A damaged tokenizer is reported when ids are asked for.
            if missing and (tokenizer := self.tokenizer):
                missing = [token for token in missing if tokenizer.token_id(token) is None]
        if missing:
            warnings.warn(
                f"The tokenizer of {self.name} lacks these marker tokens of the format {self.format.name}: "
                f"{', '.join(missing)}. Tool calls may fail. Check that the tokenizer's files belong to this model.",
                stacklevel=4,
            )


def _text_of(prompt: str | EncodedPrompt) -> str:
    return prompt.text if isinstance(prompt, EncodedPrompt) else prompt


def _warn(notes: Iterable[Note]) -> None:
    for note in dict.fromkeys(notes):
        warnings.warn(note, stacklevel=3)


def _detect(prober: Prober | None, files: ModelFiles, encoder: Encoder) -> Detection:
    if files.templates:
        return beside_encoder(detect(prober, files), encoder)
    return encoder.detection or detect(prober, files)


def _shown_stop_markers(prober: Prober, format: Format, source: FormatSource) -> Sequence[str]:
    """A given format may not read the template's calls. It then cannot tell their closers from the turn's end."""
    a_call = {"a call": ONE_CALL}
    if source is not FormatSource.GIVEN or any(
        round_trip(prober, format, a_call, tidy=tidy).ok for tidy in (False, True)
    ):
        return prober.stop_markers(format)
    return prober.terminators(format)


def _render_fault(files: ModelFiles, encoder: Encoder) -> str:
    lack = f"{files.name} has no Jinja chat template, so its output can be parsed but no prompt can be rendered."
    return " ".join(filter(None, (lack, encoder.fault, files.template_advice)))


def _with_unknown_edges(detection: Detection, renderer: Renderer, files: ModelFiles) -> Detection:
    """A template that comes alone does not say what BOS and EOS are."""
    if files.added_tokens:
        return detection
    losses = [
        f"{name}: the template prints it, and only the model's folder says what it is, so it is left out"
        for name in ("bos_token", "eos_token")
        if name in renderer.variables and name not in files.named_tokens
    ]
    return replace(detection, losses=[*detection.losses, *losses])
