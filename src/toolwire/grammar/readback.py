"""The names and keys that a format cannot carry. Each doubtful one is written, and the parser must read it back."""

import json
import re

from toolwire.errors import InputError
from toolwire.format.spec import Format
from toolwire.format.writer import write_turn
from toolwire.grammar.rules.bodies import body_rules
from toolwire.grammar.rules.markers import is_plain_word
from toolwire.grammar.schema.definitions import SimplifiedSchema
from toolwire.messages.parts import ToolCall
from toolwire.parsing.parser import parse

holds_surrogate = re.compile("[\ud800-\udfff]").search  # Then it is no text, and no model can write it.


def check_tool_name(format: Format, name: str) -> None:
    """A grammar must not force a call that the parser would read as another's, or not at all."""
    if not is_plain_word(name) and not _carries_name(format, name):
        raise InputError(f"The tool name {name!r} cannot be written in the format {format.name}. Rename the tool.")


def lost_keys(format: Format, schema: SimplifiedSchema) -> list[str]:
    shapes = body_rules(format.calls[0]).unescaped_objects(schema)
    doubtful = {key: None for shape in shapes for key in shape.get("properties", ()) if not is_plain_word(key)}
    return [key for key in doubtful if not _carries_key(format, key)]


def _carries_name(format: Format, name: str) -> bool:
    if holds_surrogate(name):
        return False
    turn = parse(_written(format, name, {}), format, [{"name": name}], repair=False)
    return [call.name for call in turn.tool_calls] == [name]


def _carries_key(format: Format, key: str) -> bool:
    arguments = {key: "a"}
    turn = parse(_written(format, "f", arguments), format)
    return [json.loads(call.arguments) for call in turn.tool_calls] == [arguments]


def _written(format: Format, name: str, arguments: dict[str, str]) -> str:
    return write_turn(format, "", "", [ToolCall("", name, json.dumps(arguments, ensure_ascii=False))])
