"""`toolwire parse`. Whatever is slow to import waits for the flag that needs it."""

import sys
from argparse import Namespace

from toolwire.cli.inputs import STDIN, read_input, read_tools_file, saved_request_in
from toolwire.cli.line_ends import as_written
from toolwire.cli.raw_output import RawOutput, print_message
from toolwire.errors import InputError
from toolwire.format.registry import get_format
from toolwire.format.spec import Format
from toolwire.messages.tools import Tool

_NO_FORMAT = "Give --format F or --model M. 'toolwire formats' lists the formats."


def run(flags: Namespace) -> None:
    if flags.file == flags.tools == STDIN:
        raise InputError("Standard input cannot hold both the text and the tools. Name a file for one of them.")
    # A wrong flag is told before standard input is waited for.
    format = _format(flags)
    tools = read_tools_file(flags.tools)
    if flags.jsonl:
        from toolwire.cli.logs import parse_log

        defaults = _output("", format, tools, flags)
        every_line_read = parse_log(flags.file, defaults, explain=flags.explain, line_ends=flags.line_ends)
        sys.exit(0 if every_line_read else 1)
    if format is None and flags.file == STDIN and sys.stdin.isatty():
        raise InputError(_NO_FORMAT)
    text = read_input(flags.file)
    if saved := saved_request_in(text, flags.file, may_be_output=format is not None):
        from toolwire.cli.saved_requests import parse_saved

        parse_saved(saved, flags, format, tools)
        return
    output = as_written(_output(text, format, tools, flags), flags.line_ends)
    if flags.explain:
        from toolwire.cli.explain import print_explanation

        print_explanation(output)
    else:
        print_message(output.parse())


def _output(text: str, format: Format | None, tools: dict[str, Tool] | None, flags: Namespace) -> RawOutput:
    if format is None:
        raise InputError(_NO_FORMAT)
    return RawOutput(text, format, tools, flags.prompt or "", flags.finish or "stop", flags.repair)


def _format(flags: Namespace) -> Format | None:
    if flags.model is not None:
        from toolwire.cli.model_flags import load_model

        return load_model(flags).format
    if flags.chat_template or flags.revision:
        raise InputError("--chat-template and --revision need --model.")
    return None if flags.format is None else get_format(flags.format)
