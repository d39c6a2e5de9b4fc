"""`toolwire formats` and `toolwire detect`."""

from typing import TYPE_CHECKING

from rich.text import Text

from toolwire.cli.terminal import console, one_line, show_field, to_json
from toolwire.format.registry import format_names, get_format
from toolwire.format.spec import Format
from toolwire.format.writer import write_turn
from toolwire.messages.parts import ToolCall

if TYPE_CHECKING:
    from toolwire.model.model import Model


def print_catalog() -> None:
    out = console()
    names = format_names()
    width = max(map(len, names)) + 2
    for name in names:
        line = Text.assemble((name.ljust(width), "bold"), _sample_call(get_format(name)))
        if out.is_terminal:
            line.truncate(out.width, overflow="ellipsis")
        out.print(line)


def print_detection(model: "Model", *, as_json: bool) -> None:
    detection = model.detection
    if as_json:
        facts = {
            "model": model.name,
            "format": model.format.name,
            "source": detection.source,
            "evidence": detection.evidence,
            "losses": detection.losses,
            "stop_markers": model.stop_markers,
            "special_markers": sorted(model.special_markers),
        }
        print(to_json(facts))
        return
    out = console()
    show_field(out, "model", model.name)
    show_field(out, "format", model.format.name, style="bold green")
    show_field(out, "source", detection.source)
    show_field(out, "a call", _sample_call(model.format))
    show_field(out, "evidence", *detection.evidence)
    show_field(out, "losses", *detection.losses or ["none"])
    show_field(out, "stop markers", "  ".join(map(one_line, model.stop_markers)) or "none")
    if model.special_markers:
        show_field(out, "special", "  ".join(sorted(model.special_markers)))


def _sample_call(format: Format) -> str:
    return one_line(write_turn(format, "", "", [ToolCall("call_1", "f", '{"x": 1}')]).strip())
