"""The tree as the text that an engine takes, and the table from `build_grammar`'s `syntax` to its backend.

A backend prints the tree, and says which shapes its own JSON Schema compiler may be given. It knows no format.

    lexing           the one rewrite that llguidance's greedy lexer needs
    lark             llguidance
    automaton        free text as states, for a backend that cannot say "any text but these"
    gbnf             llama.cpp
    structural_tag   xgrammar, with its own GBNF inside
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from toolwire.grammar.backends import gbnf, lark, structural_tag
from toolwire.grammar.schema.shapes import Shape
from toolwire.grammar.tree import Node


class GrammarBackend(NamedTuple):
    print: Callable[[Node, Mapping[str, int]], str]  # Takes the tree, and the ids of the tokens in its markers.
    compiles: Callable[[Shape], bool]
    needs_token_ids: bool = False


BACKENDS = {
    "lark": GrammarBackend(lark.print_lark, lark.compiles, needs_token_ids=True),
    "xgrammar": GrammarBackend(lambda root, _: structural_tag.print_structural_tag(root), gbnf.compiles),
    "gbnf": GrammarBackend(lambda root, _: gbnf.print_gbnf(root), gbnf.compiles),
}
