"""`toolwire encode`: conversations as `input_ids` and `labels`."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from io import BufferedReader
from itertools import groupby
from typing import BinaryIO

from rich.text import Text

from toolwire.cli.display import console
from toolwire.cli.inputs import STDIN, open_input, origin, read_tools_file
from toolwire.cli.jsonl import progress, read_lines
from toolwire.cli.terminal import count, note, one_line, printable
from toolwire.cli.training_lines import EncodedLine, LineEncoder, NumberedLine, encode_lines
from toolwire.errors import InputError

_MOST_NOTES = 20  # Different ones. Some name a message, and so come in endless variety.


class _Totals:
    def __init__(self) -> None:
        self.bad_lines = 0
        self._lines = 0
        self._samples = 0
        self._tokens = 0
        self._trained_tokens = 0
        self._notes: set[str] = set()

    def add(self, line: EncodedLine) -> None:
        if line.error:
            note(f"line {line.number}: {line.error}")
            self.bad_lines += 1
            return
        self._lines += 1
        self._samples += line.samples
        self._tokens += line.tokens
        self._trained_tokens += line.trained_tokens
        for remark in line.notes:
            if remark not in self._notes and len(self._notes) < _MOST_NOTES:
                self._notes.add(remark)
                note(f"note, first on line {line.number}: {remark}")

    def report(self) -> None:
        tokens = f"{count(self._tokens, 'token')} of which {self._trained_tokens:,} are trained on"
        counts = (count(self._lines, "conversation"), count(self._samples, "sample"), tokens)
        note(", ".join((*counts, count(self.bad_lines, "bad line"))))


def run(flags: Namespace) -> None:
    if flags.data == flags.tools == STDIN:
        raise InputError("Standard input cannot hold both the data and the tools. Name a file for one of them.")
    tools = read_tools_file(flags.tools)
    with open_input(flags.data) as file:
        encoder = LineEncoder(flags, tools)
        if flags.show:
            return _show(encoder, file, flags)
        totals = _Totals()
        with _open_output(flags) as output, progress(file, prints=flags.output is None) as advance:
            for line in encode_lines(_numbered(file, advance), encoder, flags, tools, flags.workers or _cores()):
                output.write(line.rows)
                totals.add(line)
    totals.report()
    sys.exit(1 if totals.bad_lines else 0)


def _numbered(file: BufferedReader, advance: Callable[[int], None]) -> Iterator[NumberedLine]:
    for number, line in enumerate(read_lines(file), 1):
        advance(number)
        if line is None or line.strip():
            yield number, line


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _open_output(flags: Namespace) -> AbstractContextManager[BinaryIO]:
    if flags.output is None:
        return nullcontext(sys.stdout.buffer)
    if flags.data != STDIN and os.path.exists(flags.output) and os.path.samefile(flags.output, flags.data):
        raise InputError("--output names the data's own file. Name another.")
    try:
        return open(flags.output, "wb")
    except OSError as cause:
        raise InputError(f"Cannot write {one_line(flags.output)}: {cause.strerror}.") from None


def _show(encoder: LineEncoder, file: BufferedReader, flags: Namespace) -> None:
    """Brackets mark the same as the colour, for a reader who has none."""
    lines = (line for number, line in enumerate(read_lines(file), 1) if number == flags.show)
    line = next(lines, "")
    if line is not None and not line.strip():
        raise InputError(f"{origin(flags.data)} has no conversation on line {flags.show}.")
    try:
        samples = encoder.samples(line)
    except InputError as error:
        raise InputError(f"line {flags.show}: {error}") from None
    screen = console()
    for number, sample in enumerate(samples, 1):
        trained = f"{sum(sample.sampled):,} of {count(len(sample.ids), 'token')} are trained on, between ⟦ and ⟧"
        screen.print(Text(f"Sample {number} of {len(samples)}: {trained}", style="bold"), soft_wrap=True)
        text = Text()
        for is_sampled, run in groupby(zip(sample.ids, sample.sampled, strict=True), key=lambda token: token[1]):
            piece = printable(encoder.tokenizer.decode([id for id, _ in run]))
            text.append(f"⟦{piece}⟧" if is_sampled else piece, style="green" if is_sampled else "dim")
        screen.print(text, soft_wrap=True, end="\n\n")
