"""The flags of `toolwire serve`."""

import json
import re
from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from toolwire.cli.shared_flags import MODELS, add_engine_flags, add_model_flags, within

# The parameters that have a flag for their default, each with the range that a request may have.
SAMPLING = {
    "temperature": within(float, 0, 100),
    "top_p": within(float, 0, 1),
    "top_k": within(int, -1, 2**31 - 1),
    "min_p": within(float, 0, 1),
    "presence_penalty": within(float, -2, 2),
    "frequency_penalty": within(float, -2, 2),
    "repetition_penalty": within(float, 0.01, 100),
}
_EFFORTS = ("minimal", "low", "medium", "high", "xhigh", "max")


def add_serve_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", nargs="?", metavar="MODEL", help=f"the first model: {MODELS} (default: the upstream's first)")
    files = "the files of a model that an upstream lists as NAME and cannot describe; may be repeated"
    add("--model", dest="model_sources", metavar="NAME=SOURCE", type=_pair, action="append", default=[], help=files)
    add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    add("--port", type=within(int, 0, 65535), default=8400, help="the port to listen on (default: %(default)s)")
    add("--api-key", metavar="KEY", help="the key that clients must send (default: $TOOLWIRE_API_KEY)")
    pages = "allow web pages from an origin such as http://localhost:3000, or * for all; may be repeated"
    add("--allow-origin", metavar="ORIGIN", type=_origin, action="append", default=[], help=pages)
    add("--served-model-name", metavar="NAME", help="the name under which /v1/models lists the first model")
    in_memory = "how many models' templates and tokenizers a process keeps in memory (default: %(default)s)"
    add("--max-loaded-models", metavar="N", type=within(int, 1, 1024), default=8, help=in_memory)
    cache = "how much memory a process may use to save work on a conversation's next turn (default: %(default)s)"
    add("--cache-size", metavar="MIB", type=within(int, 0, 2**20), default=256, help=cache)
    add("--whole-calls", action="store_true", help="send a call only once it is complete")
    add("--constrain-auto", action="store_true", help='use a grammar for tool_choice "auto" too')
    again = "how often a turn may generate a malformed call again (default: %(default)s)"
    add("--max-resamples", metavar="N", type=within(int, 0, 16), default=2, help=again)
    add("--workers", metavar="N", type=within(int, 1, 1024), default=1, help="processes, with --upstream (default: 1)")
    silence = "how long the upstream may stay silent, or a client stall (default: %(default)g)"
    add("--timeout", metavar="SECONDS", type=within(float, 0.01, 86400), default=600.0, help=silence)
    _add_diagnosis_flags(parser)
    _add_store_flags(parser)
    _add_default_flags(parser)
    add_engine_flags(parser)
    add_model_flags(parser)


def _add_diagnosis_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("seeing what happened").add_argument
    lines = "a line for each request on standard error, with no message's text (default: %(default)s)"
    add("--request-log", choices=("text", "json", "off"), default="text", help=lines)
    add("--inspect", action="store_true", help="keep recent requests in memory, and show them at /inspect")
    size = "how much memory a process may use for those (default: 128)"
    add("--inspect-size", metavar="MIB", type=within(int, 1, 2**20), help=size)


def _add_store_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("stored responses").add_argument
    shared = "a Redis or Valkey server that replicas share (default: $TOOLWIRE_STORE, or else an embedded store)"
    add("--store", metavar="URL", help=shared)
    age = "how long a response is kept after its last use (default: %(default)g)"
    add("--store-age", metavar="HOURS", type=within(float, 0.0001, 24 * 365), default=24.0, help=age)
    size = "the size of the embedded store (default: 512)"
    add("--store-size", metavar="MIB", type=within(int, 1, 2**20), help=size)


def _add_default_flags(parser: ArgumentParser) -> None:
    about = "These hold for every model, unless a request says otherwise."
    add = parser.add_argument_group("defaults", about).add_argument
    for name, kind in SAMPLING.items():
        add(f"--{name.replace('_', '-')}", metavar="N", type=kind)
    add("--thinking", choices=("on", "off"), help="switch the model's reasoning (default: as its template has it)")
    add("--reasoning-effort", choices=_EFFORTS, metavar="EFFORT", help=", ".join(_EFFORTS))
    budget = "close the reasoning after this many tokens, and let the model answer"
    add("--thinking-budget", metavar="N", type=within(int, 0, 2**31 - 1), help=budget)
    add("--token-ids", action="store_true", help="tell the prompt's ids and the sampled ids and logprobs in each reply")
    add("--chat-template-kwargs", metavar="JSON", type=_json_object, default={}, help="options for the chat template")


def _json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise ArgumentTypeError(f"""{text!r} is not a JSON object. Quote it for the shell, as in '{{"name": false}}'""")
    if taken := {"messages", "tools"} & value.keys():
        raise ArgumentTypeError(f"{min(taken)} comes from each request, and cannot be an option of the template")
    return value


def _origin(text: str) -> str:
    """As a browser spells it, since the two are compared as text."""
    origin = text.lower().removesuffix("/")
    if origin != "*" and not re.fullmatch(r"[a-z][a-z\d+.-]*://([\w.-]+|\[[\da-f:.]+\])(:\d+)?", origin, re.ASCII):
        raise ArgumentTypeError(f"{text!r} is not an origin. Give a scheme and a host, as in http://localhost:3000")
    default_port = {"http": ":80", "https": ":443"}.get(origin.partition(":")[0], "")
    return origin.removesuffix(default_port)


def _pair(text: str) -> tuple[str, str]:
    name, _, source = text.partition("=")
    if not name or not source:
        raise ArgumentTypeError(f"{text!r} is not NAME=SOURCE. The first model's files are given as plain MODEL")
    return name, source
