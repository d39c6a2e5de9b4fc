"""A `custom` tool takes plain text. The model sees a function with that text as its one argument."""

import json

from msgspec import Struct

from toolwire.json_text import Json
from toolwire.messages.message import Note

INPUT = "input"  # The argument's name.
ONLY_INPUT = f"It takes its text as `{INPUT}`, and no other argument."


class TextGrammar(Struct):
    syntax: str = ""
    definition: str = ""


def text_parameters(name: str, grammar: TextGrammar | None, notes: list[Note]) -> Json:
    description = "The tool's whole input, as plain text."
    if grammar and grammar.definition:
        description += f" It must follow this {grammar.syntax} grammar:\n{grammar.definition}"
        notes.append(f"The grammar of the custom tool {name!r} is shown to the model, but not enforced.")
    text = {"type": "string", "description": description}
    return {"type": "object", "properties": {INPUT: text}, "required": [INPUT]}


def custom_input(arguments: str) -> str | None:
    """The text in the arguments of a whole call. None if they hold anything else, which the client would never see."""
    match json.loads(arguments):
        case {"input": str(value), **others} if not others:
            return value
    return None
