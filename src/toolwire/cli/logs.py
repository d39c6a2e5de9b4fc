"""`toolwire parse --jsonl`: a file of logged outputs, a line at a time."""

from collections import Counter
from dataclasses import asdict, dataclass, field, replace

from toolwire.cli.explain import print_explanation
from toolwire.cli.inputs import open_input
from toolwire.cli.jsonl import decode_line, progress, read_lines
from toolwire.cli.line_ends import as_logged
from toolwire.cli.raw_output import RawOutput
from toolwire.cli.terminal import count, note, to_json
from toolwire.errors import InputError
from toolwire.parsing.events import Turn

_FIELDS = ("text", "tools", "prompt", "finish")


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
    with open_input(path) as file, progress(file) as advance:
        for number, line in enumerate(read_lines(file), 1):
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
    record = decode_line(line)
    if isinstance(record, str):
        return replace(defaults, text=record)
    if not isinstance(record, dict) or record.get("text") is None:
        raise InputError('It must be a JSON string, or an object with "text".')
    return replace(defaults, **{name: record[name] for name in _FIELDS if record.get(name) is not None})
