"""`Model`: one model's files, renderer, format and tokenizer."""

import contextlib
import os
import threading
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from toolwire.errors import ModelError
from toolwire.format.registry import FormatLike, get_format
from toolwire.format.spec import Format
from toolwire.format.tokens import inner_text, is_markup, marker_text, sure_tokens
from toolwire.grammar import Grammar, build_grammar
from toolwire.grammar.build import build_call_grammar
from toolwire.grammar.rewind import CallSite
from toolwire.messages.choice import ToolChoice, ToolChoiceLike
from toolwire.messages.message import Message
from toolwire.messages.reading import read_messages
from toolwire.messages.tools import Tool, Tools, read_tools
from toolwire.model.detect.detection import Detection, FormatSource, detect, given, rendered_first
from toolwire.model.detect.probes import Prober
from toolwire.model.files.model_files import AddedToken, ModelFiles, named_templates
from toolwire.model.files.sources import read_model, read_template
from toolwire.model.prompt.builder import PromptBuilder, RenderOptions
from toolwire.model.prompt.guard import Guard, guard_for
from toolwire.model.prompt.prompt import Prompt
from toolwire.model.template.jinja.renderer import JinjaRenderer
from toolwire.model.template.renderer import ProbeBudget, Renderer
from toolwire.model.tokenizer import Tokenizer
from toolwire.parsing.parser import Parser


class _Renderers(NamedTuple):
    """As in transformers, a model may have one template for requests with tools and another for the rest."""

    for_tools: Renderer
    for_chat: Renderer


class Model:
    """Renders prompts for one model and parses its output. Make one with `Model.load`. Threads may share it.

    `load`, `format`, `format_source`, `render`, `parser` and `grammar` are public. The rest serves toolwire itself.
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
        renderers = _renderers(files, budget)
        prober = Prober(renderers.for_tools, budget, self.eos_token, special) if renderers else None
        self.detection = given(chosen, prober) if chosen else detect(prober, files)
        if renderers:
            self.detection = _with_unknown_edges(self.detection, renderers.for_tools, files)

        family = rendered_first(self.detection.format, prober) if prober else self.detection.format
        self.stop_markers = self._find_stop_markers(family, prober)
        self.stop_ids = self._find_stop_ids()
        self._format = replace(
            family,
            calls=(*family.calls, *(syntax for rival in self.detection.rivals for syntax in rival.calls)),
            end=tuple(dict.fromkeys((*family.end, *self.stop_markers))),
        )
        markers = marker_text(self._format)
        self.special_markers = tuple(text for text in special if text.strip() and text in markers)

        self._guard = self._make_guard(prober)
        taught = self.detection.source is FormatSource.TAUGHT
        builders = {each: PromptBuilder(each, self._format, budget, taught=taught) for each in set(renderers or ())}
        self._builder_for_tools = builders[renderers.for_tools] if renderers else None
        self._builder_for_chat = builders[renderers.for_chat] if renderers else None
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
    def tokenizer(self) -> Tokenizer | None:
        """None without a tokenizer.json. It is loaded on first use, which can take a second."""
        with self._tokenizer_lock:
            if self._tokenizer is None and self._files.tokenizer_path:
                self._tokenizer = Tokenizer(self._files.tokenizer_path)
            return self._tokenizer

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
        for note in prompt.notes:
            warnings.warn(note, stacklevel=2)
        return prompt.text

    def prompt(
        self,
        messages: Sequence[Message],
        tools: Tools = None,
        *,
        thinking: bool | None = None,
        effort: str | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> Prompt:
        """The prompt for a client's request. Unlike `render`, it keeps users and tools from writing markup too."""
        return self._build(messages, tools, RenderOptions(thinking, effort, options), self._guard)

    def parser(self, tools: Tools = None, *, prompt: str = "", **options: Any) -> Parser:
        """A parser for one turn, which also knows this model's stop markers. `options` are those of `Parser`."""
        return Parser(self._format, tools, prompt=prompt, **options)

    def grammar(
        self,
        tools: Tools,
        *,
        prompt: str = "",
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
            prompt=prompt,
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

    def __repr__(self) -> str:
        return f"<Model {self.name!r}: {self.format.name} ({self.format_source})>"

    def _build(self, messages: Sequence[Message], tools: Tools, options: RenderOptions, guard: Guard) -> Prompt:
        offered = list((read_tools(tools) or {}).values())
        builder = self._builder_for_tools if offered else self._builder_for_chat
        if builder is None:
            raise ModelError(
                f"{self.name} has no Jinja chat template, so its output can be parsed but no prompt can be rendered. "
                "Give a template with --chat-template (chat_template=)."
            )
        return builder.build(messages, offered, options, guard)

    def _make_guard(self, prober: Prober | None) -> Guard:
        named = [*filter(is_markup, self._files.named_tokens.values()), *self.stop_markers]
        source = prober.source if prober else ""
        return guard_for(self._format, self.added_tokens, named, source, prober.plain_chat() if prober else "")

    def _find_stop_markers(self, family: Format, prober: Prober | None) -> tuple[str, ...]:
        shown = prober.stop_markers(family) if prober else ()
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


def _renderers(files: ModelFiles, budget: ProbeBudget) -> _Renderers | None:
    templates = files.templates
    if not templates:
        return None
    if len(templates) > 1 and not {"default", "tool_use"} & templates.keys():
        raise ModelError(
            f"{files.name} has several chat templates ({', '.join(templates)}) and none is the default. "
            "Name one with --chat-template (chat_template=)."
        )
    for_chat = templates.get("default") or templates.get("tool_use") or next(iter(templates.values()))
    for_tools = templates.get("tool_use", for_chat)
    renderers = {source: JinjaRenderer(source, files.named_tokens, budget) for source in {for_tools, for_chat}}
    return _Renderers(renderers[for_tools], renderers[for_chat])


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
