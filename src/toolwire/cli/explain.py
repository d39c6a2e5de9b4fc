"""`toolwire parse --explain`: the raw text by region, with the stop and each problem at its place."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from rich.cells import cell_len
from rich.console import Console
from rich.style import Style
from rich.text import Text

from toolwire.cli.output import Output
from toolwire.cli.terminal import console, printable, show_field
from toolwire.parsing.events import Turn
from toolwire.parsing.explain import Explanation, explain

# Each region's colour, and the letter that stands under it where there is no colour.
_REGIONS = {
    "reasoning": ("magenta", "r"),
    "content": ("none", "c"),
    "markup": ("blue", "-"),
    "name": ("bold yellow", "n"),
    "value": ("green", "v"),
    "dropped": ("red strike", "x"),
}
_GUTTER = 8
# A remark is indented to its column, so rows without a bound would make the output quadratic.
_PIPE_WIDTH = 120


@dataclass
class _Row:
    """A line of the text, or as much of one as fits the terminal."""

    number: int | None
    runs: list[tuple[str, list[str]]] = field(default_factory=list)  # A region, and its characters as shown.
    remarks: list[tuple[int, str]] = field(default_factory=list)  # A column, and what happened there.
    width: int = 0


def print_explanation(output: Output, title: str | None = None) -> Turn:
    found = explain(output.text, output.format, output.tools, prompt=output.prompt, finish=output.finish)
    out = console()
    coloured = out.color_system is not None and not out.no_color
    if title:
        out.print(f"\n{title}", style="bold")
    legend = [Text(kind if coloured else f"{letter} {kind}", style) for kind, (style, letter) in _REGIONS.items()]
    out.print(Text(" " * _GUTTER) + Text("  ").join(legend), end="\n\n")
    width = max((out.width if out.is_terminal else _PIPE_WIDTH) - _GUTTER, 20)
    for row in _rows(output.text, found, width):
        # Written directly, since Rich's layout costs many times the rest on a long text.
        for parts in _lines(row, width, lettered=not coloured):
            shown = (Style.parse(style).render(part) if coloured else part for part, style in parts)
            print("".join(shown), file=out.file)
    out.print()
    show_turn(out, found.turn)
    if found.stopped_at is None:
        show_field(out, "stop", "did not fire: the text ran to its end")
    else:
        show_field(out, "stop", f"fired at character {found.stopped_at:,} of {len(output.text):,}")
    return found.turn


def show_turn(out: Console, turn: Turn) -> None:
    """The calls and the problems."""
    show_field(out, "tool calls", *(f"{call.name} {call.arguments}" for call in turn.tool_calls), style="green")
    show_field(out, "problems", *(f"{problem.code}: {problem.message}" for problem in turn.problems), style="red")
    show_field(out, "finish", turn.finish_reason)


def _rows(text: str, found: Explanation, width: int) -> Iterator[_Row]:
    remarks = [(problem.offset, problem.code) for problem in found.turn.problems]
    if found.stopped_at is not None:
        remarks.insert(0, (found.stopped_at, "the stop fired here"))
    pending = deque(sorted(remarks, key=lambda remark: remark[0]))
    line = 1
    row = _Row(line)
    for span in found.spans:
        for offset in range(span.start, span.end):
            character = text[offset]
            # A tab has no width of its own, and a newline would hide which region it belongs to.
            shown = {"\t": "\\t", "\n": "↵"}.get(character) or printable(character)
            cells = cell_len(shown)
            if row.width + cells > width:
                yield row
                row = _Row(None)
            while pending and pending[0][0] <= offset:
                row.remarks.append((row.width, pending.popleft()[1]))
            if not row.runs or row.runs[-1][0] != span.kind:
                row.runs.append((span.kind, []))
            row.runs[-1][1].append(shown)
            row.width += cells
            if character == "\n":
                yield row
                line += 1
                row = _Row(line)
    row.remarks += [(row.width, remark) for _, remark in pending]
    if row.runs or row.remarks:
        yield row


def _lines(row: _Row, width: int, *, lettered: bool) -> Iterator[list[tuple[str, str]]]:
    """The row and what stands under it, each line as parts with their styles."""
    runs = [("".join(shown), *_REGIONS[kind]) for kind, shown in row.runs]
    margin = (f"{'':>{_GUTTER - 3}} | ", "dim")
    number = (f"{row.number or '':>{_GUTTER - 3}} | ", "dim")
    yield [number, *((shown, style) for shown, style, _ in runs)]
    if lettered:
        yield [margin, *((letter * cell_len(shown), "") for shown, _, letter in runs)]
    for column, remark in row.remarks:
        # Near the right edge, a remark goes before its arrow.
        before = len(remark) < column > width - len(remark) - 2
        pointer = f"{remark} ^".rjust(column + 1) if before else f"{' ' * column}^ {remark}"
        yield [margin, (pointer, "bold red")]
