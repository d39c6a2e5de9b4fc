"""The `toolwire` command."""

import io
import os
import sys
import warnings

from toolwire.cli.flags import build_parser
from toolwire.cli.terminal import note, printable
from toolwire.errors import ToolwireError


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Whatever the locale, a prompt or a message leaves as UTF-8 with its own line ends.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    warnings.formatwarning = lambda message, *_, **__: f"warning: {printable(str(message))}\n"
    flags = build_parser().parse_args(sys.argv[1:] or ["--help"])
    try:
        try:
            flags.run(flags)
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python would complain when it flushes again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (ToolwireError, OSError) as error:
        note(f"error: {error}")
        sys.exit(1)
