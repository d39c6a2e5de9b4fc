"""The lines of a data set as samples, in this process or in several."""

import multiprocessing
import signal
import warnings
from argparse import Namespace
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import chain, islice
from typing import Any, NamedTuple

import msgspec

from toolwire.cli.jsonl import decode_line
from toolwire.cli.model_flags import load_model
from toolwire.errors import InputError, ToolwireError
from toolwire.files import decode_json
from toolwire.json_text import Json
from toolwire.messages.tools import Tool
from toolwire.model.training.encoded import EncodedPrompt

IGNORED = -100  # The label that PyTorch's loss leaves out.
_BATCH_LINES = 64
_BATCH_CHARACTERS = 2**18
_BATCHES_A_WORKER = 3  # That are read ahead.

NumberedLine = tuple[int, str | None]


class EncodedLine(NamedTuple):
    number: int
    rows: bytes = b""  # A JSON line for each sample.
    samples: int = 0
    tokens: int = 0
    trained_tokens: int = 0
    notes: tuple[str, ...] = ()
    error: str = ""


class LineEncoder:
    def __init__(self, flags: Namespace, tools: dict[str, Tool] | None) -> None:
        """`tools` are for a line that has none."""
        self.model = load_model(flags)
        self.model.require_renderer()
        self.tokenizer = self.model.required_tokenizer()
        self._tools = tools
        self._thinking = None if flags.thinking is None else flags.thinking == "on"

    def samples(self, line: str | None) -> list[EncodedPrompt]:
        record = _read_record(line)
        tools = record.get("tools") or self._tools
        options = record.get("chat_template_kwargs")
        samples = self.model.samples(record["messages"], tools, thinking=self._thinking, options=options)
        if not samples:
            raise InputError("It has no message of the assistant's to train on.")
        return samples

    def encode(self, batch: list[NumberedLine]) -> list[EncodedLine]:
        return [self._encode_line(number, line) for number, line in batch]

    def _encode_line(self, number: int, line: str | None) -> EncodedLine:
        try:
            with warnings.catch_warnings(record=True, action="always") as caught:
                samples = self.samples(line)
        except ToolwireError as error:
            return EncodedLine(number, error=str(error))
        return EncodedLine(
            number,
            rows=b"".join(msgspec.json.encode(_row(sample)) + b"\n" for sample in samples),
            samples=len(samples),
            tokens=sum(len(sample.ids) for sample in samples),
            trained_tokens=sum(sum(sample.sampled) for sample in samples),
            notes=tuple(str(each.message) for each in caught),
        )


def _read_record(line: str | None) -> Json:
    record: Any = decode_line(line)
    if isinstance(record, list):
        return {"messages": record}
    for key in ("messages", "tools", "chat_template_kwargs") if isinstance(record, dict) else ():
        if record.get(key) and isinstance(record[key], str):  # Data sets do that, since a column needs one shape.
            record[key] = decode_json(record[key], f'Its "{key}"')
    if not isinstance(record, dict) or not isinstance(record.get("messages"), list):
        raise InputError('It must be an object with a "messages" list.')
    return record


def _row(sample: EncodedPrompt) -> Json:
    labels = [id if is_sampled else IGNORED for id, is_sampled in zip(sample.ids, sample.sampled, strict=True)]
    return {"input_ids": sample.ids, "labels": labels}


def encode_lines(
    lines: Iterable[NumberedLine], encoder: LineEncoder, flags: Namespace, tools: dict[str, Tool] | None, workers: int
) -> Iterator[EncodedLine]:
    """In their order. Each worker loads the model again, so none is started for a single batch."""
    batches = _batches(lines)
    first = list(islice(batches, 2))
    if workers == 1 or len(first) < 2:
        yield from chain.from_iterable(map(encoder.encode, chain(first, batches)))
        return
    context = multiprocessing.get_context("spawn")  # The tokenizer has threads, which a fork would lose.
    pool = ProcessPoolExecutor(workers, context, initializer=_start_worker, initargs=(flags, tools))
    running: deque[Future[list[EncodedLine]]] = deque()
    try:
        for batch in chain(first, batches):
            running.append(pool.submit(_encode_in_worker, batch))
            if len(running) >= workers * _BATCHES_A_WORKER:
                yield from running.popleft().result()
        while running:
            yield from running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _batches(lines: Iterable[NumberedLine]) -> Iterator[list[NumberedLine]]:
    batch: list[NumberedLine] = []
    characters = 0
    for number, line in lines:
        batch.append((number, line))
        characters += len(line or "")
        if len(batch) == _BATCH_LINES or characters >= _BATCH_CHARACTERS:
            yield batch
            batch = []
            characters = 0
    if batch:
        yield batch


_worker: LineEncoder


def _start_worker(flags: Namespace, tools: dict[str, Tool] | None) -> None:
    global _worker
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The command itself answers Ctrl-C.
    with warnings.catch_warnings(action="ignore"):  # It has given them already.
        _worker = LineEncoder(flags, tools)


def _encode_in_worker(batch: list[NumberedLine]) -> list[EncodedLine]:
    return _worker.encode(batch)
