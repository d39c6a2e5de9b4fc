"""`toolwire parse` on one output."""

from dataclasses import dataclass
from typing import Any

from toolwire.cli.terminal import note, to_json
from toolwire.errors import InputError
from toolwire.format.registry import get_format
from toolwire.format.spec import Format
from toolwire.parsing.events import Turn
from toolwire.parsing.parser import parse


@dataclass(frozen=True)
class Output:
    """What a model wrote, and all else that its parse depends on."""

    text: str
    format: Format
    tools: Any
    prompt: str
    finish: Any

    def __post_init__(self) -> None:
        for name in ("text", "prompt"):
            if not isinstance(getattr(self, name), str):
                raise InputError(f'"{name}" must be a string.')
        if self.finish not in ("stop", "length"):
            raise InputError('"finish" must be "stop" or "length".')

    def parse(self) -> Turn:
        return parse(self.text, self.format, self.tools, prompt=self.prompt, finish=self.finish)


def choose_format(format: str | None, model: str | None, chat_template: str | None, revision: str | None) -> Format:
    if model is not None:
        from toolwire.model.loaded import load_model

        return load_model(model, format=format, chat_template=chat_template, revision=revision).wire_format
    if chat_template or revision:
        raise InputError("--chat-template and --revision need --model.")
    if format is None:
        raise InputError("Give --format F or --model M. 'toolwire formats' lists the formats.")
    return get_format(format)


def print_turn(turn: Turn) -> None:
    print(to_json(turn.to_openai()))
    for problem in turn.problems:
        note(f"{problem.code}: {problem.message}")
