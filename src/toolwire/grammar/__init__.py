"""Decoding grammars, made from the same description as the parser."""

from toolwire.grammar.build import Grammar, build_grammar
from toolwire.grammar.opening import forced_opening

__all__ = ["Grammar", "build_grammar", "forced_opening"]
