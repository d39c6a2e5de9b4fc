"""One output for `toolwire parse`, from the flags or from a line of a log."""

from dataclasses import dataclass
from typing import Any

from toolwire.cli.terminal import note, to_json
from toolwire.errors import InputError
from toolwire.format.spec import Format
from toolwire.parsing.events import Turn
from toolwire.parsing.parser import parse

_HOLD = 1024  # The gateway's. Importing it from there would slow the command's start.


@dataclass(frozen=True)
class RawOutput:
    """What a model wrote, and all else that its parse depends on."""

    text: str
    format: Format
    tools: Any
    prompt: str
    finish: Any
    repair: bool = True

    def __post_init__(self) -> None:
        for name in ("text", "prompt"):
            if not isinstance(getattr(self, name), str):
                raise InputError(f'"{name}" must be a string.')
        if self.finish not in ("stop", "length"):
            raise InputError('"finish" must be "stop" or "length".')

    def parse(self) -> Turn:
        return parse(self.text, self.format, self.tools, **self.options())

    def options(self) -> dict[str, Any]:
        """Those of the gateway for a reply that is not streamed, so that both read a text alike."""
        return {"prompt": self.prompt, "finish": self.finish, "repair": self.repair, "whole_calls": True, "hold": _HOLD}


def print_message(turn: Turn) -> None:
    print(to_json(turn.to_openai()))
    for problem in turn.problems:
        note(f"{problem.code}: {problem.message}")
