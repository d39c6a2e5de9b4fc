"""All that the rest of the package asks of a body. The defaults suit one that follows its tool's name."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import ClassVar, Generic, TypeVar

from toolwire.format.markers import Marker
from toolwire.format.syntax import Body, Pair
from toolwire.grammar.rules.json_values import Compiles
from toolwire.grammar.schema.definitions import ShapePool, SimplifiedSchema
from toolwire.grammar.schema.shapes import Shape
from toolwire.grammar.tree import Node, either

ArgumentsRule = Callable[[SimplifiedSchema], Node]
_BodyType = TypeVar("_BodyType", bound=Body)


class BodyRules(ABC, Generic[_BodyType]):
    is_json: ClassVar[bool] = False  # Then whitespace may come before it, and its arguments are any JSON body's.
    holds_name: ClassVar[bool] = False  # Then the call's opener need not name the tool.

    def __init__(self, body: _BodyType, call: Pair) -> None:
        self.body = body
        self.call = call

    @abstractmethod
    def arguments_rule(self, pool: ShapePool, compiles: Compiles) -> ArgumentsRule:
        """What turns a tool's schema into its arguments. One serves all the tools, so that they share their parts."""

    def whole_body(self, arguments: Mapping[str, Node]) -> Node:
        """The body of a call to any of these tools, given each one's arguments by its name."""
        return either(arguments.values())

    def opening(self, name: str | None) -> str:
        """The text that the body is sure to start with, in a call to this tool or to any."""
        return ""

    def bare_call_signs(self, openers: Marker) -> Marker:
        """Spellings that show a call which no marker announces, given those at which the parser starts to look."""
        return openers

    def late_call_signs(self) -> Marker:
        """Spellings that show such a call only after its start has passed as free text."""
        return ()

    def unescaped_objects(self, schema: SimplifiedSchema) -> Iterable[Shape]:
        """The shapes whose keys are written with no escapes, so that the parser cannot read every key back."""
        return ()
