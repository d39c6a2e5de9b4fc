"""The `toolwire` command."""

import io
import sys
import warnings

from toolwire.cli.app import app
from toolwire.cli.terminal import note, printable
from toolwire.errors import ToolwireError

__all__ = ["main"]


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Whatever the locale, a prompt or a message leaves as UTF-8 with its own line ends.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    warnings.formatwarning = lambda message, *_, **__: f"warning: {printable(str(message))}\n"
    try:
        app(prog_name="toolwire")
    except (ToolwireError, OSError) as error:
        note(f"error: {error}")
        sys.exit(1)
