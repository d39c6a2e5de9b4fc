"""The flags and the kinds of value that several commands have."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from functools import partial

SOURCES = "a hub id, a folder, a .gguf or a .jinja file"
MODELS = f"a name that the upstream lists, {SOURCES}"


def add_engine_flags(parser: ArgumentParser) -> None:
    about = "--upstream may be repeated. Give the other two once for all upstreams, or once for each, in their order."
    add = partial(parser.add_argument_group("engine", about).add_argument, action="append", default=[])
    add("--upstream", metavar="URL", help="an inference server (default: run the model in this process)")
    add("--engine", metavar="NAME", help="auto (the default), vllm, sglang, llama.cpp, ollama or openai")
    add("--upstream-key", metavar="KEY", help="the key that the upstream wants (default: $TOOLWIRE_UPSTREAM_KEY)")


def add_model_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("format").add_argument
    add("--format", metavar="F", help="a format's name or a format file; it overrides detection")
    add("--chat-template", metavar="FILE", help="a chat template to use in place of the model's")
    add("--revision", metavar="REV", help="the model's branch, tag or commit on the hub")


def within(kind: type[int] | type[float], low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= (value := kind(text)) <= high:
            raise ArgumentTypeError(f"{value} is not from {low} to {high}")
        return value

    return number
