"""The constants of a Python source, read as data."""

import ast
from collections.abc import Iterator, Mapping
from typing import Any

from toolwire.errors import ModelError
from toolwire.model.files.python_source import UnreadablePython, literal_text, syntax_tree

_MAX_JOINED = 2**20  # Characters that all sums may make, since `a = a + a` doubles on each line.


class UnusableEncoder(ModelError):
    """Its text completes the sentence "The encoder ..."."""


class Constants:
    """Text, whole numbers, tables of those, and sums of text. Whatever else a name is given is not evaluated."""

    def __init__(self, source: str) -> None:
        self._values: dict[str, Any] = {}
        self._joined = 0
        try:
            tree = syntax_tree(source)
        except UnreadablePython as reason:
            raise UnusableEncoder(str(reason)) from None
        nodes = list(ast.walk(tree))
        in_functions = (statement for node in tree.body if isinstance(node, ast.FunctionDef) for statement in node.body)
        try:
            for name, expression in _assignments(tree.body):
                self._values[name] = self._evaluate(expression)
            for name, expression in _assignments(list(in_functions)):
                self._values.setdefault(name, self._evaluate(expression))
        except RecursionError:
            raise UnusableEncoder("is nested too deeply to read") from None

        additions = (node.value for node in nodes if isinstance(node, ast.AugAssign))
        self.appended = [text for node in additions if (text := literal_text(node))]
        """The literals that stand alone after a `+=`. The oldest encoder has some markers only there."""

    def __contains__(self, name: str) -> bool:
        return self._values.get(name) is not None

    def text(self, name: str) -> str:
        value = self._values.get(name)
        if not isinstance(value, str):
            raise UnusableEncoder(f"has no constant {name} that is plain text")
        return value

    def table(self, name: str, kind: type) -> Mapping[str, Any]:
        value = self._values.get(name)
        if not (value and isinstance(value, dict) and all(type(item) is kind for item in value.values())):
            raise UnusableEncoder(f"has no constant {name} that is a plain table of {kind.__name__}")
        return value

    def _evaluate(self, expression: ast.expr | None) -> Any:
        match expression:
            case ast.Constant(value=str() | int() as value):
                return value
            case ast.Name(id=name):
                return self._values.get(name)
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return self._sum(self._evaluate(left), self._evaluate(right))
            case ast.Dict(keys=keys, values=values):
                return {literal_text(key): self._evaluate(item) for key, item in zip(keys, values, strict=True)}
        return None

    def _sum(self, left: object, right: object) -> str | None:
        if not (isinstance(left, str) and isinstance(right, str)):
            return None
        self._joined += len(left) + len(right)
        if self._joined > _MAX_JOINED:
            raise UnusableEncoder(f"builds more than {_MAX_JOINED:,} characters of text")
        return left + right


def _assignments(statements: list[ast.stmt]) -> Iterator[tuple[str, ast.expr]]:
    for statement in statements:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                yield name, value
            case ast.AnnAssign(target=ast.Name(id=name), value=ast.expr() as value):
                yield name, value
            case ast.AugAssign(target=ast.Name(id=name) as target, op=operator, value=value):
                yield name, ast.BinOp(target, operator, value)
