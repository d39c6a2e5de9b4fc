"""The commands and their flags. This is argparse because Typer alone takes longer to start than all of `parse`."""

from argparse import ArgumentParser, Namespace
from typing import NoReturn

from toolwire import __version__
from toolwire.cli.serve_flags import add_serve_flags
from toolwire.cli.shared_flags import MODELS, SOURCES, add_engine_flags, add_model_flags, within
from toolwire.cli.terminal import one_line


class _SafeParser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        # argparse repeats a stray argument as it is, and a shell pattern can make one of any file's name.
        super().error(one_line(message))


def read_flags(words: list[str]) -> Namespace:
    if words[0] != "connect" or "--" not in words:
        return build_parser().parse_args(words)
    # Before Python 3.13, argparse loses a list of words that follows a flag, and drops a second `--`.
    end = words.index("--")
    flags = build_parser().parse_args(words[:end])
    flags.command = words[end + 1 :]
    return flags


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
    add_serve_flags(command("serve", "serve Chat Completions, Responses and Anthropic Messages"))
    _connect_flags(command("connect", "print what a coding agent needs to use the gateway, or run it so"))
    _parse_flags(command("parse", "parse a model's raw text, and print the OpenAI message"))
    _detect_flags(command("detect", "show a model's format, the evidence and the stop markers"))
    _render_flags(command("render", "print the prompt that a request becomes"))
    _encode_flags(command("encode", "turn conversations into input_ids and labels to train on"))
    command("formats", "list the catalog's formats")
    return root


def _try_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("prompt", nargs="?", metavar="PROMPT", help="the question (default: one about the weather)")
    add("--model", metavar="M", help=f"{MODELS} (default: the upstream's first, or a small one of 0.7 GB)")
    _tools_flag(parser)
    add_engine_flags(parser)
    add_model_flags(parser)


def _connect_flags(parser: ArgumentParser) -> None:
    parser.usage = "toolwire connect AGENT [options] [-- COMMAND...]"
    parser.epilog = "With -- COMMAND it runs that with the settings. It never changes the agent's own configuration."
    parser.set_defaults(command=None)
    add = parser.add_argument
    add("agent", metavar="AGENT", help="claude, codex, opencode, pi or ai-sdk")
    add("--url", default="http://127.0.0.1:8400", help="the gateway (default: %(default)s)")
    add("--api-key", metavar="KEY", help="the gateway's key (default: $TOOLWIRE_API_KEY)")
    add("--model", metavar="NAME", help="a model that the gateway lists (default: its first)")
    add("--context-length", metavar="N", type=within(int, 1, 2**31 - 1), help="in tokens (default: the gateway's)")
    add("--config", action="store_true", help="print the settings for the agent's own file, and not for a shell")


def _parse_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "file",
        nargs="?",
        metavar="FILE",
        default="-",
        help="the model's raw text, or a request from the inspector (default: standard input)",
    )
    add("--model", metavar="M", help=f"the model that wrote it: {SOURCES}")
    _tools_flag(parser)
    add("--prompt", metavar="TEXT", help="how the prompt ended, if it opened reasoning")
    add("--finish", choices=("stop", "length"), help="why the generation ended (default: stop)")
    add("--jsonl", action="store_true", help='each line is an output: a JSON string, or {"text": ...}')
    add("--explain", action="store_true", help="show the text by region, with the stop and each problem")
    add("--no-repair", dest="repair", action="store_false", help="recover no call, and read only what is in the format")
    add(
        "--line-ends",
        choices=("auto", "keep", "lf"),
        default="auto",
        help="keep each CRLF, or read it as LF (default: auto, LF for a file in which every line ends in CRLF)",
    )
    add_model_flags(parser)


def _detect_flags(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=SOURCES)
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--save", metavar="FILE", help="write the format to a file that --format takes")
    add_model_flags(parser)


def _render_flags(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=SOURCES)
    parser.add_argument(
        "request",
        metavar="REQUEST.json",
        help="a Chat Completions request or one from the inspector; - is standard input",
    )
    add_model_flags(parser)


def _encode_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help=SOURCES)
    add("data", metavar="DATA.jsonl", help='each line has "messages", and may have "tools"; - is standard input')
    add("--output", metavar="FILE", help="where the samples go, as JSON lines (default: standard output)")
    add("--show", metavar="LINE", type=within(int, 1, 2**63), help="show one line's samples with their masks instead")
    add("--workers", metavar="N", type=within(int, 1, 1024), help="processes (default: one for each core)")
    add("--thinking", choices=("on", "off"), help="the template's switch (default: on for a line that has reasoning)")
    _tools_flag(parser)
    add_model_flags(parser)


def _tools_flag(parser: ArgumentParser) -> None:
    parser.add_argument("--tools", metavar="FILE", help="a list of tools, a whole request or an MCP tools/list reply")
