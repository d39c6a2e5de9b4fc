"""`toolwire parse`. Whatever is slow to import waits for the flag that needs it."""

import sys
from argparse import Namespace
from dataclasses import replace

from toolwire.cli.inputs import STDIN, read_input, read_tools_file
from toolwire.cli.line_ends import as_written
from toolwire.cli.raw_output import RawOutput
from toolwire.cli.terminal import note, to_json
from toolwire.errors import InputError
from toolwire.format.registry import get_format
from toolwire.format.spec import Format


def run(flags: Namespace) -> None:
    if flags.file == flags.tools == STDIN:
        raise InputError("Standard input cannot hold both the text and the tools. Name a file for one of them.")
    from_flags = RawOutput(
        text="",
        format=_format(flags),
        tools=read_tools_file(flags.tools),
        prompt=flags.prompt,
        finish=flags.finish,
        repair=flags.repair,
    )
    if flags.jsonl:
        from toolwire.cli.logs import parse_log

        every_line_read = parse_log(flags.file, from_flags, explain=flags.explain, line_ends=flags.line_ends)
        sys.exit(0 if every_line_read else 1)
    output = as_written(replace(from_flags, text=read_input(flags.file)), flags.line_ends)
    if flags.explain:
        from toolwire.cli.explain import print_explanation

        print_explanation(output)
    else:
        _print_message(output)


def _format(flags: Namespace) -> Format:
    if flags.model is not None:
        from toolwire.cli.model_flags import load_model

        return load_model(flags).format
    if flags.chat_template or flags.revision:
        raise InputError("--chat-template and --revision need --model.")
    if flags.format is None:
        raise InputError("Give --format F or --model M. 'toolwire formats' lists the formats.")
    return get_format(flags.format)


def _print_message(output: RawOutput) -> None:
    turn = output.parse()
    print(to_json(turn.to_openai()))
    for problem in turn.problems:
        note(f"{problem.code}: {problem.message}")
