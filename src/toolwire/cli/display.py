"""Labelled fields, laid out with Rich. It is slow to import, so what `parse` always needs is in `terminal`."""

import textwrap

from rich.console import Console

from toolwire.cli.terminal import one_line, printable
from toolwire.format.spec import Format
from toolwire.format.writer import write_turn
from toolwire.messages.parts import ToolCall
from toolwire.parsing.events import Turn

_LABEL_WIDTH = 14


def console(*, stderr: bool = False) -> Console:
    """One that reads no markup or emoji codes in what it is given, and leaves wrapping to the terminal."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def show_field(out: Console, label: str, *values: str, style: str = "") -> None:
    """A label, and beside it each value on a line of its own. With no values, nothing is shown."""
    lines = (printable(line) for value in values for line in value.split("\n"))
    for line in lines:
        for row in _wrapped(out, line):
            out.print(label.ljust(_LABEL_WIDTH), style="bold", end="")
            out.print(row, style=style)
            label = ""


def show_turn(out: Console, turn: Turn) -> None:
    """The calls, the problems and the finish reason."""
    show_field(out, "tool calls", *(f"{call.name} {call.arguments}" for call in turn.tool_calls), style="green")
    show_field(out, "problems", *(f"{problem.code}: {problem.message}" for problem in turn.problems), style="red")
    show_field(out, "finish", turn.finish_reason)


def sample_call(format: Format) -> str:
    return one_line(write_turn(format, "", "", [ToolCall("call_1", "f", '{"x": 1}')]).strip())


def _wrapped(out: Console, line: str) -> list[str]:
    """A pipe gets the line whole, so that it can be searched."""
    if not out.is_terminal:
        return [line]
    return textwrap.wrap(line, max(out.width - _LABEL_WIDTH, 20), break_on_hyphens=False) or [line]
