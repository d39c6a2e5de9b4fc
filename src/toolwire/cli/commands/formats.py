"""`toolwire formats`."""

from argparse import Namespace

from rich.text import Text

from toolwire.cli.display import console, sample_call
from toolwire.format.registry import format_names, get_format


def run(flags: Namespace) -> None:
    out = console()
    names = format_names()
    width = max(map(len, names)) + 2
    for name in names:
        line = Text.assemble((name.ljust(width), "bold"), sample_call(get_format(name)))
        if out.is_terminal:
            line.truncate(out.width, overflow="ellipsis")
        out.print(line)
