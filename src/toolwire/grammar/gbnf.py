"""The tree as llama.cpp's GBNF, which xgrammar reads too.

llama-server ignores a grammar that it cannot use. So nothing here is left-recursive, and no count multiplies another.
"""

from functools import lru_cache
from json.encoder import encode_basestring

from toolwire.grammar.shapes import Shape
from toolwire.grammar.tree import ANY, Chars, Choice, Lexeme, Markup, Node, Prose, Repeat, Rule, Sequence, Text, one_of


def compiles(shape: Shape) -> bool:
    return False


def print_gbnf(root: Node) -> str:
    return Printer().print(root)


class Printer:
    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._printed: dict[Node, str] = {}
        self._pending: list[tuple[str, Node]] = []
        self._automata: dict[tuple[tuple[str, ...], Chars, bool], int] = {}
        self._text_rules: dict[str, str] = {}  # The rules for free text.

    def print(self, root: Node) -> str:
        self._pending.append(("root", root))
        lines = [f"{name} ::= {self._expression(body)}" for name, body in self._pending]
        lines += [f"{name} ::= {body}" for body, name in self._names.items()]
        lines += [f"{name} ::= {body}" for name, body in self._text_rules.items()]
        return "\n".join(lines) + "\n"

    def _name(self, body: str) -> str:
        return self._names.get(body) or self._names.setdefault(body, f"p{len(self._names)}")

    def _expression(self, node: Node) -> str:
        if printed := self._printed.get(node):
            return printed
        # This runs for every node, and `match` takes twice as long.
        if type(node) is str:
            printed = literal(node)
        elif type(node) is Sequence:
            printed = " ".join(map(self._expression, node.items))
        elif type(node) is Choice:
            printed = self._name(" | ".join(map(self._expression, node.options)))
        elif type(node) is Repeat:
            printed = self.repeat(node)
        elif type(node) is Lexeme:
            printed = self._name(self._expression(node.item))
        elif type(node) is Rule:
            printed = f"r{len(self._pending)}"
            self._pending.append((printed, node.body))
        elif type(node) is Markup:
            printed = literal(node.text)
        elif type(node) is Text:
            printed = self.text(node)
        elif type(node) is Prose:
            printed = f"{self._expression(node.text)} {self._expression(node.then)}"
        else:
            printed = str(node)
        self._printed[node] = printed
        return printed

    def repeat(self, node: Repeat) -> str:
        if type(node.item) is Chars:
            return f"{node.item}{node.suffix}"
        return self._name(self._name(self._expression(node.item)) + node.suffix)

    def text(self, text: Text) -> str:
        """One rule for each state of the automaton. With a longest length, one for each state and length left."""
        excludes, longest, chars = text.excludes, text.longest, text.chars or ANY
        if longest is not None:
            # Excluding more keeps the automaton small, since it is written out for every length.
            excludes = tuple(dict.fromkeys(excluded[:2] for excluded in excludes))
        prefix = f"t{self._automata.setdefault((excludes, chars, longest is None), len(self._automata))}"
        for room in [""] if longest is None else range(longest, -1, -1):
            if f"{prefix}-{room}-0" in self._text_rules:
                break
            less = room - 1 if isinstance(room, int) else ""
            for state, moves in enumerate(_automaton(excludes, chars)):
                options = [f"{move} {prefix}-{less}-{target}" for move, target in moves if room != 0]
                self._text_rules[f"{prefix}-{room}-{state}"] = " | ".join(['""', *options])
        return f"{prefix}-{'' if longest is None else longest}-0"


@lru_cache(128)
def _automaton(excludes: tuple[str, ...], chars: Chars) -> list[list[tuple[str, int]]]:
    """For each beginning of an excluded string, the characters that may come next and the state that each leads to."""
    follow: dict[str, set[str]] = {"": set()}
    for text in excludes:
        for length, character in enumerate(text):
            follow.setdefault(text[:length], set()).add(character)
    states, order, table = {"": 0}, [""], []
    for state in order:
        endings = [state[start:] for start in range(len(state) + 1) if state[start:] in follow]
        notable = "".join(sorted({character for ending in endings for character in follow[ending]}))
        moves = [(str(chars - one_of(notable)), 0)]
        for character in notable:
            if character in chars and not (state + character).endswith(excludes):
                target = next(ending + character for ending in endings if ending + character in follow)
                if target not in states:
                    states[target] = len(order)
                    order.append(target)
                moves.append((literal(character), states[target]))
        table.append(moves)
    return table


def literal(text: str) -> str:
    # GBNF has JSON's escapes but for these two.
    if "\b" in text or "\f" in text:
        return '"' + "".join(encode_basestring(c)[1:-1] if c > "\x1f" else f"\\u{ord(c):04x}" for c in text) + '"'
    return encode_basestring(text)
