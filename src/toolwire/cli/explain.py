"""`toolwire parse --explain`: the raw text by region, with the stop and each problem at its place."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console
from rich.style import Style
from rich.text import Text

from toolwire.cli.display import console, show_field, show_turn
from toolwire.cli.raw_output import RawOutput
from toolwire.cli.terminal import printable
from toolwire.parsing.events import Turn
from toolwire.parsing.explain import Explanation, explain


class _Look(NamedTuple):
    style: str
    letter: str  # Stands under the region where there is no colour.


_REGIONS = {
    "reasoning": _Look("magenta", "r"),
    "content": _Look("none", "c"),
    "markup": _Look("blue", "-"),
    "name": _Look("bold yellow", "n"),
    "value": _Look("green", "v"),
    "dropped": _Look("red strike", "x"),
}
# A tab has no width of its own, and a newline would hide which region it belongs to.
_SHOWN_AS = {"\t": "\\t", "\n": "↵"}
_GUTTER = 8
# A remark is indented to its column, so rows without a bound would make the output quadratic.
_PIPE_WIDTH = 120


class _Remark(NamedTuple):
    position: int  # An offset in the text at first, and then a column in its row.
    text: str


class _Run(NamedTuple):
    region: str
    characters: list[str]  # As they are shown.


class _Styled(NamedTuple):
    text: str
    style: str = ""


@dataclass
class _Row:
    """A line of the text, or as much of one as fits the terminal."""

    number: int | None  # None where a line goes on.
    runs: list[_Run] = field(default_factory=list)
    remarks: list[_Remark] = field(default_factory=list)
    width: int = 0

    def add(self, region: str, shown: str, cells: int) -> None:
        if not self.runs or self.runs[-1].region != region:
            self.runs.append(_Run(region, []))
        self.runs[-1].characters.append(shown)
        self.width += cells

    def remark_here(self, text: str) -> None:
        self.remarks.append(_Remark(self.width, text))


def print_explanation(output: RawOutput, title: str | None = None) -> Turn:
    explanation = explain(output.text, output.format, output.tools, **output.options())
    show_explanation(output.text, explanation, title)
    return explanation.turn


def show_explanation(text: str, explanation: Explanation, title: str | None = None) -> None:
    out = console()
    if title:
        out.print(f"\n{title}", style="bold")
    _print_regions(out, text, explanation)
    out.print()
    show_turn(out, explanation.turn)
    if explanation.stopped_at is None:
        show_field(out, "stop", "did not fire: the text ran to its end")
    else:
        show_field(out, "stop", f"fired at character {explanation.stopped_at:,} of {len(text):,}")


def _print_regions(out: Console, text: str, explanation: Explanation) -> None:
    coloured = out.color_system is not None and not out.no_color
    legend = [Text(name if coloured else f"{look.letter} {name}", look.style) for name, look in _REGIONS.items()]
    out.print(Text(" " * _GUTTER) + Text("  ").join(legend), end="\n\n")
    width = max((out.width if out.is_terminal else _PIPE_WIDTH) - _GUTTER, 20)
    for row in _rows(text, explanation, width):
        for line in _lines(row, width, lettered=not coloured):
            # Written directly, since Rich's layout costs many times the rest on a long text.
            shown = (Style.parse(piece.style).render(piece.text) if coloured else piece.text for piece in line)
            print("".join(shown), file=out.file)


def _remarks(explanation: Explanation) -> deque[_Remark]:
    """In the order of the text. The stop comes before the problems at its place."""
    remarks = [_Remark(problem.offset, problem.code) for problem in explanation.turn.problems]
    if explanation.stopped_at is not None:
        remarks.insert(0, _Remark(explanation.stopped_at, "the stop fired here"))
    return deque(sorted(remarks, key=lambda remark: remark.position))


def _rows(text: str, explanation: Explanation, width: int) -> Iterator[_Row]:
    remarks = _remarks(explanation)
    places = ((offset, span.kind) for span in explanation.spans for offset in range(span.start, span.end))
    line_number = 1
    row = _Row(line_number)
    for offset, region in places:
        character = text[offset]
        shown = _SHOWN_AS.get(character) or printable(character)
        cells = cell_len(shown)
        if row.width + cells > width:
            yield row
            row = _Row(None)
        while remarks and remarks[0].position <= offset:
            row.remark_here(remarks.popleft().text)
        row.add(region, shown, cells)
        if character == "\n":
            yield row
            line_number += 1
            row = _Row(line_number)
    for remark in remarks:
        row.remark_here(remark.text)
    if row.runs or row.remarks:
        yield row


def _lines(row: _Row, width: int, *, lettered: bool) -> Iterator[list[_Styled]]:
    """The row, and what stands under it."""
    runs = [("".join(run.characters), _REGIONS[run.region]) for run in row.runs]
    yield [_gutter(row.number), *(_Styled(text, look.style) for text, look in runs)]
    if lettered:
        yield [_gutter(None), *(_Styled(look.letter * cell_len(text)) for text, look in runs)]
    for remark in row.remarks:
        yield [_gutter(None), _Styled(_pointer(remark, width), "bold red")]


def _gutter(number: int | None) -> _Styled:
    return _Styled(f"{number or ''} | ".rjust(_GUTTER), "dim")


def _pointer(remark: _Remark, width: int) -> str:
    column, text = remark
    fits_after = column + len(text) + 2 <= width
    fits_before = len(text) < column
    if fits_before and not fits_after:
        return f"{text} ^".rjust(column + 1)
    return f"{' ' * column}^ {text}"
