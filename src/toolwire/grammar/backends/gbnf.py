"""The tree as llama.cpp's GBNF, which xgrammar reads too.

llama-server ignores a grammar that it cannot use. So nothing here is left-recursive, and no count multiplies another.
"""

from functools import lru_cache
from json.encoder import encode_basestring

from toolwire.grammar.backends.automaton import text_automaton
from toolwire.grammar.schema.shapes import Shape
from toolwire.grammar.tree import (
    ANY_CHAR,
    CharClass,
    Concat,
    Either,
    FreeText,
    Lexeme,
    MarkerText,
    Node,
    Repeat,
    Rule,
    TextUntil,
    one_of,
)

_PrintedStates = list[list[tuple[str, int]]]  # For each state, what may come next and the state that it leads to.


def compiles(shape: Shape) -> bool:
    return False  # GBNF cannot hold a schema.


def print_gbnf(root: Node) -> str:
    return GbnfPrinter().print(root)


class GbnfPrinter:
    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._printed: dict[Node, str] = {}
        self._queue: list[tuple[str, Node]] = []  # Each `Rule` is printed after its user, so recursion ends.
        self._automata: dict[tuple[tuple[str, ...], CharClass, bool], int] = {}
        self._text_rules: dict[str, str] = {}

    def print(self, root: Node) -> str:
        self._queue.append(("root", root))
        lines = [f"{name} ::= {self._expression(body)}" for name, body in self._queue]
        lines += [f"{name} ::= {body}" for body, name in self._names.items()]
        lines += [f"{name} ::= {body}" for name, body in self._text_rules.items()]
        return "\n".join(lines) + "\n"

    def _name(self, body: str) -> str:
        """Equal bodies get one name."""
        return self._names.get(body) or self._names.setdefault(body, f"p{len(self._names)}")

    def _expression(self, node: Node) -> str:
        if printed := self._printed.get(node):
            return printed
        # This runs for every node. `match` takes twice as long, and a call for each item that is printed already shows.
        if type(node) is str:
            printed = gbnf_literal(node)
        elif type(node) is Concat:
            printed = self._concat(node)
        elif type(node) is Either:
            printed = self._name(" | ".join(map(self._expression, node.options)))
        elif type(node) is Repeat:
            printed = self._repeat(node)
        elif type(node) is Lexeme:
            printed = self._name(self._expression(node.item))
        elif type(node) is Rule:
            printed = f"r{len(self._queue)}"
            self._queue.append((printed, node.body))
        elif type(node) is MarkerText:
            printed = gbnf_literal(node.text)
        elif type(node) is FreeText:
            printed = self._free_text(node)
        elif type(node) is TextUntil:
            printed = f"{self._expression(node.text)} {self._expression(node.then)}"
        else:
            printed = str(node)
        self._printed[node] = printed
        return printed

    def _concat(self, node: Concat) -> str:
        return " ".join([self._printed.get(item) or self._expression(item) for item in node.items])

    def _repeat(self, node: Repeat) -> str:
        if type(node.item) is CharClass:
            return f"{node.item}{node.suffix}"
        return self._name(self._name(self._expression(node.item)) + node.suffix)

    def _free_text(self, text: FreeText) -> str:
        """One rule for each state of the automaton, named by the automaton, the length left and the state."""
        chars = text.chars or ANY_CHAR
        if text.longest is None:
            return self._unbounded_text(text.excludes, chars)
        # Excluding more keeps the automaton small, since it is written out for every length.
        beginnings = tuple(dict.fromkeys(excluded[:2] for excluded in text.excludes))
        return self._bounded_text(beginnings, chars, text.longest)

    def _unbounded_text(self, excludes: tuple[str, ...], chars: CharClass) -> str:
        group = f"{self._automaton_name(excludes, chars, bounded=False)}-"
        if f"{group}-0" not in self._text_rules:
            self._add_states(_printed_states(excludes, chars), group, next_group=group)
        return f"{group}-0"

    def _bounded_text(self, excludes: tuple[str, ...], chars: CharClass, longest: int) -> str:
        name = self._automaton_name(excludes, chars, bounded=True)
        for room in range(longest, -1, -1):
            if f"{name}-{room}-0" in self._text_rules:  # A shorter text has written the rest.
                break
            next_group = f"{name}-{room - 1}" if room else None
            self._add_states(_printed_states(excludes, chars), f"{name}-{room}", next_group)
        return f"{name}-{longest}-0"

    def _automaton_name(self, excludes: tuple[str, ...], chars: CharClass, *, bounded: bool) -> str:
        return f"t{self._automata.setdefault((excludes, chars, bounded), len(self._automata))}"

    def _add_states(self, states: _PrintedStates, group: str, next_group: str | None) -> None:
        """In each state the text may end, or go on in `next_group` if there is one."""
        for state, transitions in enumerate(states):
            options = ['""']
            if next_group:
                options += [f"{step} {next_group}-{target}" for step, target in transitions]
            self._text_rules[f"{group}-{state}"] = " | ".join(options)


@lru_cache(128)
def _printed_states(excludes: tuple[str, ...], chars: CharClass) -> _PrintedStates:
    return [
        [(_any_but(chars, state.notable), 0), *((gbnf_literal(on), target) for on, target in state.targets.items())]
        for state in text_automaton(excludes, chars)
    ]


@lru_cache(1024)
def _any_but(chars: CharClass, characters: str) -> str:
    return str(chars - one_of(characters))


def gbnf_literal(text: str) -> str:
    # GBNF has JSON's escapes but for these two.
    if "\b" in text or "\f" in text:
        return '"' + "".join(map(_escaped_by_number, text)) + '"'
    return encode_basestring(text)


def _escaped_by_number(character: str) -> str:
    return f"\\u{ord(character):04x}" if character < " " else encode_basestring(character)[1:-1]
