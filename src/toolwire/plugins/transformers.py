"""For transformers' `generate`: a stopping criterion, an event streamer and a logits processor."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, overload

import torch
from transformers import LogitsProcessor, LogitsProcessorList, StoppingCriteria, StoppingCriteriaList
from transformers.generation.streamers import BaseStreamer

from toolwire.errors import FormatError, InputError
from toolwire.format.response_template import export_response_template
from toolwire.grammar import build_grammar
from toolwire.messages.choice import Mode, ToolChoiceLike, read_tool_choice
from toolwire.messages.tools import Tools, read_tools
from toolwire.model.template.sentinels import ASK
from toolwire.parsing.events import Event, Turn
from toolwire.plugins.detection import FormatChoice, detect_model
from toolwire.plugins.gated import GatedTokenParser

if TYPE_CHECKING:
    from llguidance import LLTokenizer

__all__ = ["EventStreamer", "GrammarProcessor", "TurnCriteria", "generate", "response_template"]


class _Rows:
    """A cursor in each row of a batch. Assisted generation shows tokens that it then takes back."""

    def __init__(self, prompt_ids: torch.Tensor) -> None:
        if getattr(prompt_ids, "ndim", None) != 2:
            raise InputError("input_ids must be the two-dimensional tensor that generate is given.")
        self._width = prompt_ids.shape[1]
        self._read: list[list[int]] = [[] for _ in prompt_ids]

    def advance(self, input_ids: torch.Tensor) -> Iterator[tuple[int, bool, list[int]]]:
        """Each row's number, whether it starts over, and its tokens from where it goes on."""
        if len(input_ids) != len(self._read):
            raise InputError(
                f"generate runs {len(input_ids)} rows for {len(self._read)} prompts. Beam search is not supported; "
                "for several samples, repeat the prompt's row."
            )
        for row, ids in enumerate(input_ids[:, self._width :].tolist()):
            read = self._read[row]
            self._read[row] = ids
            starts_over = ids[: len(read)] != read
            yield row, starts_over, ids if starts_over else ids[len(read) :]


class TurnCriteria(StoppingCriteria):
    """Stops each row when its turn is over. One instance serves one call of `generate`. `options` are the parser's."""

    def __init__(
        self,
        tokenizer: Any,
        input_ids: torch.Tensor,
        tools: Tools = None,
        *,
        format: FormatChoice = None,
        **options: Any,
    ) -> None:
        self._rows = _Rows(input_ids)
        self._model = detect_model(tokenizer, format)
        self._tools = read_tools(tools)
        self._options = options
        self._prompts = [self._model.prompt_tail(row) for row in input_ids.tolist()]
        self._parsers = [self._parser(row) for row in range(len(self._prompts))]
        self._padding = None if tokenizer.pad_token_id == tokenizer.eos_token_id else tokenizer.pad_token_id

    def __call__(self, input_ids: torch.Tensor, scores: Any = None, **kwargs: Any) -> Any:
        for row, starts_over, ids in self._rows.advance(input_ids):
            if starts_over:
                self._parsers[row] = self._parser(row)
            for id in ids:
                if not self._parsers[row].done and id != self._padding:
                    self._parsers[row].feed([id])
        return torch.tensor([parser.done for parser in self._parsers], device=input_ids.device)

    def turns(self, sequences: torch.Tensor) -> list[Turn]:
        """Each row's turn, given what `generate` returned."""
        self(sequences)
        for parser in self._parsers:
            parser.finish("stop" if parser.done else "length")
        return [parser.turn for parser in self._parsers]

    def _parser(self, row: int) -> GatedTokenParser:
        return GatedTokenParser(self._model, self._tools, self._prompts[row], **self._options)


class EventStreamer(BaseStreamer):
    """Iterate over one row's events while `generate` runs in another thread. Afterwards, `turn` is the whole turn."""

    def __init__(self, tokenizer: Any, tools: Tools = None, *, format: FormatChoice = None, **options: Any) -> None:
        self._model = detect_model(tokenizer, format)
        self._tools = read_tools(tools)
        self._options = options
        self._parser: GatedTokenParser | None = None
        self._queue: SimpleQueue[Sequence[Event] | None] = SimpleQueue()

    @property
    def turn(self) -> Turn:
        return self._parser.turn if self._parser else Turn()

    def put(self, value: torch.Tensor) -> None:
        if self._parser is not None:
            self._queue.put(self._parser.feed(value.flatten().tolist()))
        elif value.ndim > 1 and len(value) > 1:
            self._queue.put(None)
            raise InputError("EventStreamer follows one row. For a batch, use TurnCriteria.turns.")
        else:  # The prompt comes first.
            prompt = self._model.prompt_tail(value.flatten().tolist())
            self._parser = GatedTokenParser(self._model, self._tools, prompt, **self._options)

    def end(self) -> None:
        if self._parser is not None:
            self._queue.put(self._parser.finish("stop" if self._parser.done else "length"))
        self._queue.put(None)

    def __iter__(self) -> Iterator[Event]:
        while (events := self._queue.get()) is not None:
            yield from events


class GrammarProcessor(LogitsProcessor):
    """Holds each row to the format's grammar for these tools. It needs llguidance, and serves one `generate`."""

    def __init__(
        self,
        tokenizer: Any,
        input_ids: torch.Tensor,
        tools: Tools,
        *,
        tool_choice: ToolChoiceLike = "required",
        parallel_calls: bool = True,
        format: FormatChoice = None,
    ) -> None:
        from toolwire.grammar.mask import Mask

        self._rows = _Rows(input_ids)
        model = detect_model(tokenizer, format)
        tools = read_tools(tools)
        self._end_ids = model.stop_ids | ({tokenizer.eos_token_id} - {None})
        self._padding = tokenizer.pad_token_id
        vocabulary = _vocabulary(tokenizer, self._end_ids)
        grammars = [
            build_grammar(
                model.format,
                tools,
                tool_choice=tool_choice,
                parallel_calls=parallel_calls,
                prompt=model.prompt_tail(row),
                tokens=model.tokens,
            )
            for row in input_ids.tolist()
        ]
        self.unenforced = grammars[0].unenforced
        self._starts = [partial(Mask, vocabulary, grammar.text) for grammar in grammars]
        self._masks: list[Mask | None] = [start() for start in self._starts]

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> Any:
        scores = scores.clone()
        for row, starts_over, ids in self._rows.advance(input_ids):
            mask = self._starts[row]() if starts_over else self._masks[row]
            if self._padding in ids or not self._end_ids.isdisjoint(ids):
                mask = None  # The row is over, and is only padded from here.
            if mask is not None:
                for id in ids:
                    mask.advance(id)
                scores[row] = mask.apply(scores[row])
            self._masks[row] = mask
        return scores


@lru_cache(maxsize=4)
def _vocabulary(tokenizer: Any, end_ids: Iterable[int]) -> "LLTokenizer":
    from toolwire.grammar.mask import mask_vocabulary

    if not hasattr(tokenizer, "backend_tokenizer"):
        raise InputError("A grammar needs a fast tokenizer, one with a tokenizer.json.")
    return mask_vocabulary(tokenizer.backend_tokenizer.to_str(), sorted(end_ids))


@overload
def generate(model: Any, tokenizer: Any, prompt: str, tools: Tools = None, **settings: Any) -> Turn: ...
@overload
def generate(model: Any, tokenizer: Any, prompt: list[str], tools: Tools = None, **settings: Any) -> list[Turn]: ...
def generate(
    model: Any,
    tokenizer: Any,
    prompt: str | list[str],
    tools: Tools = None,
    *,
    tool_choice: ToolChoiceLike = "auto",
    parallel_calls: bool = True,
    format: FormatChoice = None,
    **settings: Any,
) -> Turn | list[Turn]:
    """The turn for a rendered prompt, or one for each of several. `settings` go to `model.generate`."""
    tools = read_tools(tools)
    batch = [prompt] if isinstance(prompt, str) else prompt
    if not batch or not all(text and isinstance(text, str) for text in batch):
        raise InputError("prompt must be rendered text or a list of such, as Model.render gives.")
    # The criteria and the grammar know padding by the tokenizer's id, and many a tokenizer has only an end token.
    padding = tokenizer.eos_token_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id
    settings["pad_token_id"] = padding
    ids, attention_mask = _padded_batch(tokenizer, batch, padding, model.device)
    if settings.get("stop_strings"):
        settings["tokenizer"] = tokenizer

    options: dict[str, Any] = {"parallel_calls": parallel_calls, "stop_ids": _end_ids(model, settings)}
    if read_tool_choice(tool_choice).mode is Mode.NONE:
        options["repair"] = False  # Recovery would take an answer in JSON for a call.
    criteria = TurnCriteria(tokenizer, ids, tools, format=format, **options)
    settings["stopping_criteria"] = StoppingCriteriaList([*(settings.get("stopping_criteria") or ()), criteria])
    if tool_choice != "auto":
        grammar = GrammarProcessor(
            tokenizer, ids, tools, tool_choice=tool_choice, parallel_calls=parallel_calls, format=format
        )
        settings["logits_processor"] = LogitsProcessorList([*(settings.get("logits_processor") or ()), grammar])

    output = model.generate(ids, attention_mask=attention_mask, **settings)
    turns = criteria.turns(getattr(output, "sequences", output))
    return turns[0] if isinstance(prompt, str) else turns


def _padded_batch(tokenizer: Any, batch: list[str], padding: int, device: Any) -> tuple[torch.Tensor, torch.Tensor]:
    """The ids, padded on the left, and their attention mask."""
    rows = tokenizer(batch, add_special_tokens=False)["input_ids"]
    width = max(map(len, rows))
    ids = [[padding] * (width - len(row)) + row for row in rows]
    mask = [[0] * (width - len(row)) + [1] * len(row) for row in rows]
    return torch.tensor(ids, device=device), torch.tensor(mask, device=device)


def _end_ids(model: Any, settings: dict[str, Any]) -> Sequence[int]:
    """The tokens at which `model.generate` stops by itself."""
    config = settings.get("generation_config") or model.generation_config
    ends = settings.get("eos_token_id", config.eos_token_id)
    return [ends] if isinstance(ends, int) else ends or ()


def response_template(tokenizer: Any, *, format: FormatChoice = None) -> dict[str, Any]:
    """The tokenizer's format as a `response_template`. Raises `FormatError` where one cannot express it."""
    model = detect_model(tokenizer, format)
    if not tokenizer.chat_template:
        raise FormatError("A response_template needs the start of the assistant's turn. Give the tokenizer a template.")
    asked = _after_question(tokenizer, add_generation_prompt=False)
    opened = _after_question(tokenizer, add_generation_prompt=True)
    # The anchor is what opens every assistant turn, so it ends where the prompt begins to write the turn itself.
    anchor = opened.removeprefix(asked) or opened
    for marker in filter(None, model.reasoning_markers):
        anchor = anchor.partition(marker)[0]
    return export_response_template(model.format, anchor)


def _after_question(tokenizer: Any, *, add_generation_prompt: bool) -> str:
    """What the template writes after the text of a lone user's message."""
    question = [{"role": "user", "content": ASK}]
    prompt: str = tokenizer.apply_chat_template(question, tokenize=False, add_generation_prompt=add_generation_prompt)
    return prompt.rpartition(ASK)[2]
