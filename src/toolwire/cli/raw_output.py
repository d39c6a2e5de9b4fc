"""One output for `toolwire parse`, from the flags or from a line of a log."""

from dataclasses import dataclass
from typing import Any

from toolwire.errors import InputError
from toolwire.format.spec import Format
from toolwire.parsing.events import Turn
from toolwire.parsing.parser import parse


@dataclass(frozen=True)
class RawOutput:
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
