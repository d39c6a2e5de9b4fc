"""What each command does. Each imports what it needs as it runs, so that none pays for another's start."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from toolwire.cli.inputs import STDIN, read_input, read_request, read_tools_file
from toolwire.cli.output import Output
from toolwire.cli.terminal import note, printable, to_json
from toolwire.errors import InputError
from toolwire.format.registry import get_format
from toolwire.format.spec import Format

if TYPE_CHECKING:
    from toolwire.engines.connect import EngineOptions
    from toolwire.model.model import Model

Command = Callable[[Namespace], None]


def try_once(flags: Namespace) -> None:
    from toolwire.cli.trial import run_trial

    run_trial(_engine_options(flags), flags.prompt, read_tools_file(flags.tools))


def serve(flags: Namespace) -> None:
    api_key = os.environ.get("TOOLWIRE_API_KEY") if flags.api_key is None else flags.api_key
    if api_key == "":
        source = "$TOOLWIRE_API_KEY" if flags.api_key is None else "--api-key"
        raise InputError(f"{source} is empty, which would let anyone in. Give a key, or leave it out.")
    from toolwire.gateway import server

    settings = server.Settings(
        engine=replace(_engine_options(flags), timeout=flags.timeout),
        host=flags.host,
        port=flags.port,
        api_key=api_key,
        served_model_name=flags.served_model_name,
        whole_calls=flags.whole_calls,
        workers=flags.workers,
        constrain_auto=flags.constrain_auto,
    )
    server.serve(settings)


def parse(flags: Namespace) -> None:
    if flags.file == flags.tools == STDIN:
        raise InputError("Standard input cannot hold both the text and the tools. Name a file for one of them.")
    output = Output("", _format(flags), read_tools_file(flags.tools), flags.prompt, flags.finish)
    if flags.jsonl:
        from toolwire.cli.logs import parse_log

        sys.exit(0 if parse_log(flags.file, output, explain=flags.explain) else 1)
    output = replace(output, text=read_input(flags.file))
    if flags.explain:
        from toolwire.cli.explain import print_explanation

        print_explanation(output)
        return
    turn = output.parse()
    print(to_json(turn.to_openai()))
    for problem in turn.problems:
        note(f"{problem.code}: {problem.message}")


def detect(flags: Namespace) -> None:
    from toolwire.cli.formats import print_detection

    model = _model(flags)
    print_detection(model, as_json=flags.json)
    if flags.save:
        model.format.save(flags.save)
        note(f"Saved the format to {flags.save}.")


def render(flags: Namespace) -> None:
    request = read_request(flags.request)
    effort, options = request.get("reasoning_effort"), request.get("chat_template_kwargs")
    from toolwire.messages.reading import read_messages

    prompt = _model(flags).prompt(
        read_messages(request["messages"]), request.get("tools"), effort=effort, options=options
    )
    # A pipe gets the prompt exactly.
    sys.stdout.write(f"{printable(prompt.text)}\n" if sys.stdout.isatty() else prompt.text)
    for remark in prompt.notes:
        note(f"note: {remark}")


def formats(flags: Namespace) -> None:
    from toolwire.cli.formats import print_catalog

    print_catalog()


def _model(flags: Namespace) -> "Model":
    from toolwire.model.model import Model

    return Model.load(flags.model, format=flags.format, chat_template=flags.chat_template, revision=flags.revision)


def _format(flags: Namespace) -> Format:
    if flags.model is not None:
        return _model(flags).format
    if flags.chat_template or flags.revision:
        raise InputError("--chat-template and --revision need --model.")
    if flags.format is None:
        raise InputError("Give --format F or --model M. 'toolwire formats' lists the formats.")
    return get_format(flags.format)


def _engine_options(flags: Namespace) -> "EngineOptions":
    from toolwire.engines.connect import EngineOptions

    return EngineOptions(
        model=flags.model,
        upstream=flags.upstream,
        engine=flags.engine,
        format=flags.format,
        chat_template=flags.chat_template,
        revision=flags.revision,
        upstream_key=flags.upstream_key or os.environ.get("TOOLWIRE_UPSTREAM_KEY") or None,
    )
