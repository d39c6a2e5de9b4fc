"""The commands and their flags. This is argparse because Typer alone takes longer to start than all of `parse`."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from typing import NoReturn

from toolwire import __version__
from toolwire.cli.terminal import one_line

_SOURCES = "a hub id, a folder, a .gguf or a .jinja file"


class _SafeParser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # argparse repeats a stray argument as it is, and a shell pattern can make one of any file's name.
        super().error(one_line(message))


def build_parser() -> ArgumentParser:
    """Its result has the `module` in `commands/` that runs the command."""
    about = "The tool-calling layer for open-weight language models."
    # An abbreviation that works today would be a promise too.
    root = _SafeParser("toolwire", description=about, allow_abbrev=False)
    root.add_argument("--version", action="version", version=f"toolwire {__version__}")
    names = root.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, summary: str, module: str | None = None) -> ArgumentParser:
        parser = names.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        parser.set_defaults(module=module or name)
        return parser

    _try_flags(command("try", "make one request, and show the raw text beside the parsed turn", module="try_"))
    _serve_flags(command("serve", "serve Chat Completions, Responses and Anthropic Messages"))
    _parse_flags(command("parse", "parse a model's raw text, and print the OpenAI message"))
    _detect_flags(command("detect", "show a model's format, the evidence and the stop markers"))
    _render_flags(command("render", "print the prompt that a request becomes"))
    command("formats", "list the catalog's formats")
    return root


def _try_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("prompt", nargs="?", metavar="PROMPT", help="the question (default: one about the weather)")
    add("--model", metavar="M", help=f"{_SOURCES} (default: the upstream's, or a small one of 0.7 GB)")
    _tools_flag(parser)
    _engine_flags(parser)
    _model_flags(parser)


def _serve_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", nargs="?", metavar="MODEL", help=f"{_SOURCES} (default: what the upstream serves)")
    add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    add("--port", type=_within(int, 0, 65535), default=8400, help="the port to listen on (default: %(default)s)")
    add("--api-key", metavar="KEY", help="the key that clients must send (default: $TOOLWIRE_API_KEY)")
    add("--served-model-name", metavar="NAME", help="the name that /v1/models lists")
    add("--whole-calls", action="store_true", help="send a call only once it is complete")
    add("--constrain-auto", action="store_true", help='use a grammar for tool_choice "auto" too')
    again = "how often a turn may generate a malformed call again (default: %(default)s)"
    add("--max-resamples", metavar="N", type=_within(int, 0, 16), default=2, help=again)
    add("--workers", metavar="N", type=_within(int, 1, 1024), default=1, help="processes, with --upstream (default: 1)")
    silence = "how long the upstream may stay silent (default: %(default)g)"
    add("--timeout", metavar="SECONDS", type=_within(float, 0.01, 86400), default=600.0, help=silence)
    _engine_flags(parser)
    _model_flags(parser)


def _parse_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", metavar="FILE", default="-", help="the model's raw text (default: standard input)")
    add("--model", metavar="M", help=f"the model that wrote it: {_SOURCES}")
    _tools_flag(parser)
    add("--prompt", metavar="TEXT", default="", help="how the prompt ended, if it opened reasoning")
    add("--finish", choices=("stop", "length"), default="stop", help="why the generation ended (default: stop)")
    add("--jsonl", action="store_true", help='each line is an output: a JSON string, or {"text": ...}')
    add("--explain", action="store_true", help="show the text by region, with the stop and each problem")
    add("--no-repair", dest="repair", action="store_false", help="recover no call, and read only what is in the format")
    add(
        "--line-ends",
        choices=("auto", "keep", "lf"),
        default="auto",
        help="keep each CRLF, or read it as LF (default: auto, LF for a file in which every line ends in CRLF)",
    )
    _model_flags(parser)


def _detect_flags(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=_SOURCES)
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--save", metavar="FILE", help="write the format to a file that --format takes")
    _model_flags(parser)


def _render_flags(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=_SOURCES)
    parser.add_argument("request", metavar="REQUEST.json", help="a Chat Completions request, or - for standard input")
    _model_flags(parser)


def _tools_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--tools", metavar="FILE", help="a list of tools, a whole request or an MCP tools/list reply")


def _engine_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("engine").add_argument
    add("--upstream", metavar="URL", help="the inference server (default: run the model in this process)")
    add("--engine", metavar="NAME", default="auto", help="auto (the default), vllm, sglang, llama.cpp or openai")
    add("--upstream-key", metavar="KEY", help="the key that the upstream wants (default: $TOOLWIRE_UPSTREAM_KEY)")


def _model_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("format").add_argument
    add("--format", metavar="F", help="a format's name or a format file; it overrides detection")
    add("--chat-template", metavar="FILE", help="a chat template to use in place of the model's")
    add("--revision", metavar="REV", help="the model's branch, tag or commit on the hub")


def _within(kind: type[int] | type[float], low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= (value := kind(text)) <= high:
            raise ArgumentTypeError(f"{value} is not from {low} to {high}")
        return value

    return number
