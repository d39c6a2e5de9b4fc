"""The commands and their flags. Each imports what it needs as it runs, so that none pays for another's start."""

import sys
from dataclasses import replace
from typing import Annotated

import typer
from typer import Argument, Option

from toolwire import __version__
from toolwire.errors import InputError

app = typer.Typer(
    help="The tool-calling layer for open-weight language models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

_SOURCES = "A hub id, a folder, a .gguf or a .jinja file."
ModelArgument = Annotated[str, Argument(metavar="MODEL", help=_SOURCES)]
FormatOption = Annotated[
    str | None, Option("--format", metavar="F", help="A format's name or a format file. It overrides detection.")
]
TemplateOption = Annotated[str | None, Option(metavar="FILE", help="A chat template to use in place of the model's.")]
RevisionOption = Annotated[str | None, Option(metavar="REV", help="The model's branch, tag or commit on the hub.")]
ToolsOption = Annotated[
    str | None, Option(metavar="FILE", help="JSON: a list of tools, a whole request or an MCP tools/list reply.")
]
UpstreamOption = Annotated[
    str | None, Option(metavar="URL", help="The inference server. Without one, the model runs in this process.")
]
EngineOption = Annotated[str, Option(metavar="NAME", help="auto, vllm, sglang, llama.cpp or openai.")]
UpstreamKeyOption = Annotated[
    str | None, Option(metavar="KEY", envvar="TOOLWIRE_UPSTREAM_KEY", help="The key that the upstream wants.")
]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"toolwire {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@app.command("try")
def try_once(
    prompt: Annotated[
        str | None, Argument(metavar="[PROMPT]", help="The question. By default, one about the weather.")
    ] = None,
    model: Annotated[str | None, Option(metavar="M", help=f"{_SOURCES} By default a small one, 3.4 GB.")] = None,
    tools: ToolsOption = None,
    upstream: UpstreamOption = None,
    engine: EngineOption = "auto",
    upstream_key: UpstreamKeyOption = None,
    format: FormatOption = None,
    chat_template: TemplateOption = None,
    revision: RevisionOption = None,
) -> None:
    """Make one request, and show the raw text beside the parsed turn."""
    from toolwire.cli.inputs import read_tools_file
    from toolwire.cli.trial import run_trial
    from toolwire.gateway.engines.connect import EngineOptions

    options = EngineOptions(model, upstream, engine, format, chat_template, revision, upstream_key)
    run_trial(options, prompt, read_tools_file(tools))


@app.command()
def serve(
    model: Annotated[
        str | None, Argument(metavar="[MODEL]", help=f"{_SOURCES} By default, what the upstream says it serves.")
    ] = None,
    upstream: UpstreamOption = None,
    engine: EngineOption = "auto",
    format: FormatOption = None,
    host: Annotated[str, Option("--host", metavar="HOST", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option("--port", metavar="PORT", min=0, max=65535, help="The port to listen on.")] = 8400,
    api_key: Annotated[
        str | None, Option(metavar="KEY", envvar="TOOLWIRE_API_KEY", help="The key that clients must send.")
    ] = None,
    upstream_key: UpstreamKeyOption = None,
    served_model_name: Annotated[str | None, Option(metavar="NAME", help="The name that /v1/models lists.")] = None,
    whole_calls: Annotated[bool, Option("--whole-calls", help="Send a call only once it is complete.")] = False,
    constrain_auto: Annotated[
        bool, Option("--constrain-auto", help='Use a grammar for tool_choice "auto" too.')
    ] = False,
    workers: Annotated[int, Option(metavar="N", min=1, help="Processes. More than one needs --upstream.")] = 1,
    timeout: Annotated[
        float, Option(metavar="SECONDS", min=0.01, max=86400, help="How long the upstream may stay silent.")
    ] = 600,
    chat_template: TemplateOption = None,
    revision: RevisionOption = None,
) -> None:
    """Serve Chat Completions, Responses and Anthropic Messages."""
    from toolwire.gateway import server
    from toolwire.gateway.engines.connect import EngineOptions

    if api_key == "":
        raise InputError("--api-key is empty, which would let anyone in. Give a key, or leave the flag out.")
    server.serve(
        server.Settings(
            engine=EngineOptions(model, upstream, engine, format, chat_template, revision, upstream_key, timeout),
            host=host,
            port=port,
            api_key=api_key,
            served_model_name=served_model_name,
            whole_calls=whole_calls,
            workers=workers,
            constrain_auto=constrain_auto,
        )
    )


@app.command()
def parse(
    file: Annotated[
        str, Argument(metavar="[FILE]", help="The model's raw text. By default, standard input.", show_default=False)
    ] = "-",
    format: FormatOption = None,
    model: Annotated[str | None, Option(metavar="M", help=f"The model that wrote it. {_SOURCES}")] = None,
    tools: ToolsOption = None,
    prompt: Annotated[
        str, Option(metavar="TEXT", help="How the prompt ended, if it opened reasoning.", show_default=False)
    ] = "",
    finish: Annotated[str, Option(metavar="stop|length", help="Why the generation ended.")] = "stop",
    jsonl: Annotated[bool, Option("--jsonl", help='Each line is an output: a string, or {"text": ...}.')] = False,
    explain: Annotated[bool, Option("--explain", help="Show the text by region, the stop and each problem.")] = False,
    chat_template: TemplateOption = None,
    revision: RevisionOption = None,
) -> None:
    """Parse a model's raw text, and print the OpenAI message."""
    from toolwire.cli.inputs import read_input, read_tools_file
    from toolwire.cli.parse import Output, choose_format, print_turn

    if file == tools == "-":
        raise InputError("Standard input cannot hold both the text and the tools. Name a file for one of them.")
    defaults = Output("", choose_format(format, model, chat_template, revision), read_tools_file(tools), prompt, finish)
    if jsonl:
        from toolwire.cli.logs import parse_log

        raise typer.Exit(0 if parse_log(file, defaults, explain=explain) else 1)
    output = replace(defaults, text=read_input(file))
    if explain:
        from toolwire.cli.explain import print_explanation

        print_explanation(output)
    else:
        print_turn(output.parse())


@app.command()
def detect(
    model: ModelArgument,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    save: Annotated[str | None, Option(metavar="FILE", help="Write the format to a file for --format.")] = None,
    format: FormatOption = None,
    chat_template: TemplateOption = None,
    revision: RevisionOption = None,
) -> None:
    """Show a model's format, the evidence and the stop markers."""
    from toolwire.cli.formats import print_detection
    from toolwire.cli.terminal import note
    from toolwire.model.loaded import load_model

    loaded = load_model(model, format=format, chat_template=chat_template, revision=revision)
    print_detection(loaded, as_json=as_json)
    if save:
        loaded.wire_format.save(save)
        note(f"Saved the format to {save}.")


@app.command()
def render(
    model: ModelArgument,
    request: Annotated[str, Argument(metavar="REQUEST.json", help="A Chat Completions request, or - to read one.")],
    format: FormatOption = None,
    chat_template: TemplateOption = None,
    revision: RevisionOption = None,
) -> None:
    """Print the prompt that a request becomes."""
    from toolwire.cli.inputs import read_request
    from toolwire.cli.terminal import note, printable
    from toolwire.model.loaded import load_model

    asked = read_request(request)
    prompt = load_model(model, format=format, chat_template=chat_template, revision=revision).prompt(
        asked["messages"],
        asked.get("tools"),
        effort=asked.get("reasoning_effort"),
        options=asked.get("chat_template_kwargs"),
    )
    # A pipe gets the prompt exactly.
    sys.stdout.write(f"{printable(prompt.text)}\n" if sys.stdout.isatty() else prompt.text)
    for remark in prompt.notes:
        note(f"note: {remark}")


@app.command()
def formats() -> None:
    """List the catalog's formats."""
    from toolwire.cli.formats import print_catalog

    print_catalog()
