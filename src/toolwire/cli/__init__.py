"""The `toolwire` command. It reads flags and files, calls the other packages, and prints.

    terminal, display            text that is safe to print, and the same laid out with Rich
    inputs, jsonl                the files that commands are given
    training_lines               the work of `encode` on each line, in this process or in several
    model_flags, engine_flags    from the flags that several commands share to a model, or an engine's options
    raw_output, explain, logs    the parts of `parse`
    line_ends                    its reading of text that was saved with CRLF
    saved_requests               `parse` and `render` for a file from the inspector
    commands/                    one module a command
    shared_flags, serve_flags    the flags that several commands have, and those of `serve`
    flags                        the commands' names, and the rest of their flags

Only the module of the command that runs is imported. People run `parse` in loops, so with `--format` it loads nothing
but the standard library, and `render` loads no server.

A model, a file or a server may hold terminal escapes, so all text from them is printed through `terminal`. A mistake
of the user's is a `ToolwireError`, which becomes one line and the exit status 1.
"""

import io
import os
import sys
import warnings
from argparse import Namespace
from importlib import import_module

from toolwire.cli.flags import read_flags
from toolwire.cli.terminal import note, printable
from toolwire.errors import ToolwireError


def main() -> None:
    _set_up_output()
    flags = read_flags(sys.argv[1:] or ["--help"])
    try:
        _run(flags)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Python would complain when it flushes again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (ToolwireError, OSError) as error:
        note(f"error: {error}")
        sys.exit(1)


def _set_up_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Whatever the locale, a prompt or a message leaves as UTF-8 with its own line ends.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    warnings.formatwarning = lambda message, *_, **__: f"warning: {printable(str(message))}\n"


def _run(flags: Namespace) -> None:
    try:
        import_module(f"toolwire.cli.commands.{flags.module}").run(flags)
    finally:
        sys.stdout.flush()  # Here, so that a closed pipe is met while we can still handle it.
