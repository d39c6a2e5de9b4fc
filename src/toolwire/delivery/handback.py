"""How a call that no client can run is spelled. The model reads it in its next prompt, so it also says what to do."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from toolwire.delivery.open_json import read_open_object
from toolwire.messages.parts import ToolCall
from toolwire.messages.tools import Tool
from toolwire.parsing.values.schema import ValueSchema

STAND_IN = "malformed_tool_call"  # The name of a call that no tool answers to.
# What befell the call, in the words that the model reads.
MALFORMED = "was malformed and was not run. Write it again."
CUT = "was cut by the token limit and was not run. Write it again, shorter or in parts."

_UNUSABLE = '{"malformed": true}'  # No client converts an object to another type, as some do with null or a string.


class Carrier(Enum):
    """How a call's arguments reach the client."""

    TEXT = auto()  # As text, which need not be JSON.
    OPEN_OBJECT = auto()  # As JSON that is parsed while it grows. A stream need not close it.
    OBJECT = auto()  # As JSON that must parse in the end, or the server would refuse it in the next request's history.
    EVENTS = auto()  # As a parser's events, whose last says whether the call may be run. Nothing needs spoiling.


_LAST_WORDS = {Carrier.TEXT: " ]", Carrier.OPEN_OBJECT: "", Carrier.OBJECT: "}"}


@dataclass(frozen=True, slots=True)
class ArgumentRules:
    """What an API allows a call's arguments to be."""

    carrier: Carrier = Carrier.OPEN_OBJECT
    unchecked: frozenset[str] = frozenset()  # The tools whose input no client checks, such as free text.


def can_be_spoiled(name: str, tools: Mapping[str, Tool], rules: ArgumentRules) -> bool:
    """Whether a client would refuse this tool both with no arguments and with `spoiling`'s."""
    if name not in tools or name in rules.unchecked:
        return False
    schema = ValueSchema(tools[name].parameters)
    kinds = (schema.child(key).types for key in schema.required)
    return any(types is not None and "object" not in types for types in kinds)


def stand_in(name: str, tools: Mapping[str, Tool], rules: ArgumentRules, fault: str = MALFORMED) -> ToolCall:
    """What goes out in place of a failed call, none of which was sent. `name` is empty if none was read."""
    unknown = STAND_IN
    while unknown in tools:
        unknown += "_"
    advice = f"The call to {name} {fault}" if name in tools else f"The call {fault}"
    # A cut call has no name. Some agents drop arguments that are not JSON, and the model would never learn why.
    if rules.carrier is not Carrier.TEXT or fault == CUT:
        return ToolCall("", unknown, json.dumps({"error": advice}))
    # The tool's own name is the better one, since some agents exit at a name that they do not know.
    # LangChain completes JSON by itself, and gives up only at brackets that do not match.
    return ToolCall("", name if can_be_spoiled(name, tools, rules) else unknown, f"[{advice}}}")


def spoiling(sent: str, tool: Tool, rules: ArgumentRules, fault: str = MALFORMED) -> str:
    """What to add to arguments of which `sent` has gone out.

    A client that completes them takes the last value of a repeated key, so each key comes again with an unusable one.
    """
    begun = read_open_object(sent)
    keys = dict.fromkeys([*begun.keys, *sorted(ValueSchema(tool.parameters).required)])
    members = [f"{json.dumps(key)}: {_UNUSABLE}" for key in keys]
    ending = begun.to_next_member + ", ".join([*members, f'"{STAND_IN}": "The call {fault}"'])
    return ending + _LAST_WORDS[rules.carrier]
