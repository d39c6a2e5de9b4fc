"""The tree as llama.cpp's GBNF, which xgrammar reads too.

llama-server ignores a grammar that it cannot use. So nothing here is left-recursive, and no count multiplies another.
"""

import re
from functools import lru_cache

from toolwire.grammar.shapes import Shape
from toolwire.grammar.tree import Choice, Lexeme, Markup, Node, Prose, Repeat, Rule, Sequence, Text, one_of

_SPECIAL = re.compile(r'["\\\x00-\x1f\x7f]')


def compiles(shape: Shape) -> bool:
    return False


def print_gbnf(root: Node) -> str:
    return _Printer().print(root)


class _Printer:
    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._printed: dict[Node, str] = {}
        self._pending: list[tuple[str, Node]] = []
        self._automata: dict[tuple[tuple[str, ...], bool], int] = {}
        self._states: dict[str, str] = {}

    def print(self, root: Node) -> str:
        self._pending.append(("root", root))
        lines = [f"{name} ::= {self._expression(body)}" for name, body in self._pending]
        lines += [f"{name} ::= {body}" for body, name in self._names.items()]
        lines += [f"{name} ::= {body}" for name, body in self._states.items()]
        return "\n".join(lines) + "\n"

    def _name(self, body: str) -> str:
        return self._names.setdefault(body, f"p{len(self._names)}")

    def _expression(self, node: Node) -> str:
        if type(node) is str:
            return _literal(node)
        if (printed := self._printed.get(node)) is not None:
            return printed
        match node:
            case Sequence(items):
                printed = " ".join(map(self._expression, items))
            case Repeat(item):
                printed = self._name(self._name(self._expression(item)) + node.suffix)
            case Lexeme(item):
                printed = self._name(self._expression(item))
            case Choice(options):
                printed = self._name(" | ".join(map(self._expression, options)))
            case Markup(text):
                printed = _literal(text)
            case Rule(body):
                printed = f"r{len(self._pending)}"
                self._pending.append((printed, body))
            case Text(excludes, longest):
                printed = self._text(excludes, longest)
            case Prose(text, then):
                printed = f"{self._expression(text)} {self._expression(then)}"
            case _:
                printed = str(node)
        self._printed[node] = printed
        return printed

    def _text(self, excludes: tuple[str, ...], longest: int | None) -> str:
        """One rule for each state of the automaton. With a longest length, one for each state and length left."""
        if longest is not None:
            # Excluding more keeps the automaton small, since it is written out for every length.
            excludes = tuple(dict.fromkeys(text[:2] for text in excludes))
        prefix = f"t{self._automata.setdefault((excludes, longest is None), len(self._automata))}"
        for room in [""] if longest is None else range(longest, -1, -1):
            if f"{prefix}-{room}-0" in self._states:
                break
            less = room - 1 if isinstance(room, int) else ""
            for state, moves in enumerate(_automaton(excludes)):
                options = [f"{chars} {prefix}-{less}-{target}" for chars, target in moves if room != 0]
                self._states[f"{prefix}-{room}-{state}"] = " | ".join(['""', *options])
        return f"{prefix}-{'' if longest is None else longest}-0"


@lru_cache(128)
def _automaton(excludes: tuple[str, ...]) -> list[list[tuple[str, int]]]:
    """For each beginning of an excluded string, the characters that may come next and the state that each leads to."""
    follow: dict[str, set[str]] = {"": set()}
    for text in excludes:
        for length, character in enumerate(text):
            follow.setdefault(text[:length], set()).add(character)
    states, order, table = {"": 0}, [""], []
    for state in order:
        endings = [state[start:] for start in range(len(state) + 1) if state[start:] in follow]
        notable = "".join(sorted({character for ending in endings for character in follow[ending]}))
        moves = [(str(~one_of(notable)), 0)]
        for character in notable:
            if not (state + character).endswith(excludes):
                target = next(ending + character for ending in endings if ending + character in follow)
                if target not in states:
                    states[target] = len(order)
                    order.append(target)
                moves.append((_literal(character), states[target]))
        table.append(moves)
    return table


def _literal(text: str) -> str:
    return '"' + _SPECIAL.sub(lambda special: f"\\u{ord(special[0]):04x}", text) + '"'
