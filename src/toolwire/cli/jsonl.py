"""A file of JSON lines, read a line at a time."""

import codecs
import io
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import BufferedReader
from typing import BinaryIO

from toolwire.cli.display import console
from toolwire.errors import InputError
from toolwire.files import decode_json

_LINE_LIMIT = 2**26  # Characters.

# No JSON holds a raw NUL, so it marks the line that had undecodable bytes, and the next line is read as usual.
codecs.register_error("toolwire.nul", lambda error: ("\0", getattr(error, "end", 0)))


def decode_line(line: str | None) -> object:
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


def read_lines(file: BufferedReader) -> Iterator[str | None]:
    """None stands for a line that is too long to hold."""
    with io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), "toolwire.nul") as text:
        while line := text.readline(_LINE_LIMIT):
            if len(line) < _LINE_LIMIT:
                yield line.removeprefix("\ufeff")  # Files that were joined keep each one's byte-order mark.
                continue
            yield None
            while line and not line.endswith("\n"):
                line = text.readline(_LINE_LIMIT)


@contextmanager
def progress(file: BinaryIO, *, prints: bool = True) -> Iterator[Callable[[int], None]]:
    """Gives a function to tell of each line. It draws a bar on a terminal, unless the results are scrolling there."""
    if not sys.stderr.isatty() or (prints and sys.stdout.isatty()):
        yield lambda number: None
        return
    from rich.progress import BarColumn, Progress, TaskProgressColumn

    size = os.fstat(file.fileno()).st_size if file.seekable() else None
    columns = BarColumn(), TaskProgressColumn(), "line {task.fields[line]:,}"
    with Progress(*columns, console=console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=size, line=0)
        yield lambda number: bar.update(task, completed=file.tell() if size else 0, line=number)
