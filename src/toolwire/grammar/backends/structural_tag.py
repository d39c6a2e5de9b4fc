"""The tree as an xgrammar structural tag, which holds one grammar in xgrammar's own GBNF.

Tags that hold JSON Schemas cannot name or share their parts, so each tool would stand in them eight times or more.

xgrammar works out a mask for every state as it compiles, and is quick at that only for certain forms. One rule with
`max_chars` turns its short cuts off for the whole grammar, which then compiles ten times more slowly.
"""

import json
import math
from collections.abc import Iterator
from contextlib import suppress

from toolwire.grammar.backends.gbnf import GbnfPrinter, gbnf_literal
from toolwire.grammar.tree import CharClass, Concat, Either, FreeText, Node, Repeat, concat, exactly

_LONGEST_COUNTED = 16  # A longer bound is not counted character by character, which makes each mask slow.
_QUICK_WITH_BUDGETS = 10_000  # Characters of grammar, which is about a dozen tools and a second.
# Without budgets, a string with escapes may have to end early. That is borne only for about a line of text.
_LONGEST_ROUNDED = 512
_MOST_BOUNDS = 4  # Each different one adds to the time.
_RUN_GROWTH = 1.25  # From the shortest to the longest run that count alike.
_STEPS = 64  # In which the room that is left in a string is counted.


def print_structural_tag(root: Node) -> str:
    grammar = _XgrammarPrinter().print(root)
    if "[max_chars=" in grammar and len(grammar) > _QUICK_WITH_BUDGETS:
        with suppress(_NeedsBudgets):
            grammar = _PrinterWithoutBudgets().print(root)
    tag = {"type": "structural_tag", "format": {"type": "grammar", "grammar": grammar}}
    return json.dumps(tag, ensure_ascii=False, separators=(",", ":"))


class _XgrammarPrinter(GbnfPrinter):
    """Writes long stretches of text in the forms for which xgrammar works out its masks ahead of time."""

    def _free_text(self, text: FreeText) -> str:
        if text.longest is not None:
            return self._at_most(text.longest, super()._free_text(FreeText(text.excludes, None, text.chars)))
        if text.chars is not None:
            return super()._free_text(text)
        excludes = ", ".join(map(gbnf_literal, text.excludes))
        return self._name(f"TagDispatch(loop_after_dispatch=false, excludes=({excludes}))")

    def _repeat(self, node: Repeat) -> str:
        """The inside of a quoted string becomes runs of plain characters, with an escape between each two."""
        match node:
            case Repeat(CharClass() as chars, 0, is_soft=True):
                return f"{chars}*"
            case Repeat(Either((CharClass() as plain, escape)), least, most) if _is_long(node):
                runs = f"{plain}* ({self._expression(escape)} {plain}*)*"
                start = self._expression(exactly(least, node.item))
                return f"{start} {runs if most is None else self._at_most(most - least, runs)}"
        return super()._repeat(node)

    def _at_most(self, characters: int, body: str) -> str:
        if not characters:
            return '""'
        name = f"x{len(self._text_rules)}"
        self._text_rules[f"{name}[max_chars={characters}]"] = body
        return name


class _NeedsBudgets(Exception):
    """A length can be bounded only by `max_chars`. Then all may as well be."""


class _PrinterWithoutBudgets(_XgrammarPrinter):
    def __init__(self) -> None:
        super().__init__()
        self._bounded_strings: dict[tuple[str, str, str, int], str] = {}

    def _at_most(self, characters: int, body: str) -> str:
        raise _NeedsBudgets

    def _concat(self, node: Concat) -> str:
        match node.items:
            case (str(opener), Repeat(Either((CharClass() as plain, Concat(("\\", escaped))))) as inside, str(quote)):
                if inside.most is not None and _is_long(inside):
                    start = self._expression(concat(opener, exactly(inside.least, inside.item)))
                    return f"{start} {self._rest_of_string(plain, escaped, quote, inside.most - inside.least)}"
        return super()._concat(node)

    def _rest_of_string(self, plain: CharClass, escaped: Node, quote: str, most: int) -> str:
        """Up to `most` characters and the closing quote. `escaped` is what may follow a backslash.

        Only a run of one class that a literal ends is counted quickly. So each amount of room has a rule, which takes
        a run and an escape and goes on with less. Both are rounded, to the safe side, to keep the rules few.
        """
        escape = self._expression(escaped)
        key = (str(plain), escape, quote, most)
        if key in self._bounded_strings:
            return self._bounded_strings[key]
        if most > _LONGEST_ROUNDED or len(self._bounded_strings) == _MOST_BOUNDS:
            raise _NeedsBudgets
        name = f"s{len(self._bounded_strings)}"
        step = math.ceil(most / _STEPS)
        runs = {high: self._name(f'{plain}{{{low},{high}}} "\\\\"') for low, high in _run_lengths(most - 1)}
        for room in (*range(0, most, step), most):
            options = [self._name(f"{plain}{{0,{room}}} {gbnf_literal(quote)}")]
            options += [f"{run} {escape} {name}-{(room - n - 1) // step * step}" for n, run in runs.items() if n < room]
            self._text_rules[f"{name}-{room}"] = " | ".join(options)
        return self._bounded_strings.setdefault(key, f"{name}-{most}")


def _is_long(node: Repeat) -> bool:
    return node.most is None or node.most - node.least > _LONGEST_COUNTED


def _run_lengths(longest: int) -> Iterator[tuple[int, int]]:
    low = 0
    while low <= longest:
        high = min(int(low * _RUN_GROWTH), longest)
        yield low, high
        low = high + 1
