"""`toolwire parse --jsonl`: a file of logged outputs, a line at a time."""

import codecs
import io
import json
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from typing import BinaryIO

from toolwire.cli.display import console
from toolwire.cli.explain import print_explanation
from toolwire.cli.inputs import open_input
from toolwire.cli.line_ends import as_logged
from toolwire.cli.raw_output import RawOutput
from toolwire.cli.terminal import count, note, to_json
from toolwire.errors import InputError
from toolwire.files import decode_json
from toolwire.parsing.events import Turn

_LINE_LIMIT = 2**26  # Characters.
_FIELDS = ("text", "tools", "prompt", "finish")

# No JSON holds a raw NUL, so it marks the line that had undecodable bytes, and the next line is read as usual.
codecs.register_error("toolwire.nul", lambda error: ("\0", getattr(error, "end", 0)))


@dataclass
class _Totals:
    outputs: int = 0
    calls: int = 0
    bad_lines: int = 0
    problems: Counter[str] = field(default_factory=Counter)  # By code.

    def add(self, turn: Turn) -> None:
        self.outputs += 1
        self.calls += len(turn.tool_calls)
        self.problems.update(problem.code for problem in turn.problems)

    def report(self) -> None:
        counts = (
            count(self.outputs, "output"),
            count(self.calls, "call"),
            count(self.problems.total(), "problem"),
            count(self.bad_lines, "bad line"),
        )
        note(", ".join(counts))
        for code, times in self.problems.most_common():
            note(f"{times:>9,}  {code}")


def parse_log(path: str, defaults: RawOutput, *, explain: bool, line_ends: str = "auto") -> bool:
    """Whether every line could be read. A bad one is reported, and the rest go on."""
    totals = _Totals()
    with open_input(path) as file, _progress(file) as advance:
        for number, line in enumerate(_lines(file, json.detect_encoding(file.peek(4))), 1):
            advance(number)
            if line is not None and not line.strip():
                continue
            try:
                output = as_logged(_read_line(line, defaults), line_ends, number)
                totals.add(_print_line(number, output, explain=explain))
            except InputError as error:
                note(f"line {number}: {error}")
                totals.bad_lines += 1
    totals.report()
    return not totals.bad_lines


def _print_line(number: int, output: RawOutput, *, explain: bool) -> Turn:
    if explain:
        return print_explanation(output, title=f"line {number}")
    turn = output.parse()
    details = {"line": number, "finish_reason": turn.finish_reason, "problems": list(map(asdict, turn.problems))}
    print(to_json(turn.to_openai() | {"toolwire": details}, indent=None))
    return turn


def _read_line(line: str | None, defaults: RawOutput) -> RawOutput:
    record = _decode_line(line)
    if isinstance(record, str):
        return replace(defaults, text=record)
    if not isinstance(record, dict) or record.get("text") is None:
        raise InputError('It must be a JSON string, or an object with "text".')
    return replace(defaults, **{name: record[name] for name in _FIELDS if record.get(name) is not None})


def _decode_line(line: str | None) -> object:
    if line is None:
        raise InputError(f"It is longer than {_LINE_LIMIT:,} characters.")
    if "\0" in line:
        raise InputError("It is not UTF-8 or UTF-16 text.")
    try:
        return decode_json(line, "It")
    except InputError as error:
        cause = error.__context__
        if isinstance(cause, json.JSONDecodeError):  # Its own line number would always be 1.
            raise InputError(f"It is not valid JSON: {cause.msg} (column {cause.pos + 1}).") from None
        raise


def _lines(file: BinaryIO, encoding: str) -> Iterator[str | None]:
    """None stands for a line that is too long to hold."""
    with io.TextIOWrapper(file, encoding, "toolwire.nul") as text:
        while line := text.readline(_LINE_LIMIT):
            if len(line) < _LINE_LIMIT:
                yield line.removeprefix("\ufeff")  # Files that were joined keep each one's byte-order mark.
                continue
            yield None
            while line and not line.endswith("\n"):
                line = text.readline(_LINE_LIMIT)


@contextmanager
def _progress(file: BinaryIO) -> Iterator[Callable[[int], None]]:
    """Gives a function to tell of each line. It draws a bar on a terminal, unless the results are scrolling there."""
    if not sys.stderr.isatty() or sys.stdout.isatty():
        yield lambda number: None
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn

    size = os.fstat(file.fileno()).st_size if file.seekable() else None
    columns = BarColumn(), TaskProgressColumn(), "line {task.fields[line]:,}"
    with Progress(*columns, console=console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=size, line=0)
        yield lambda number: bar.update(task, completed=file.tell() if size else 0, line=number)
