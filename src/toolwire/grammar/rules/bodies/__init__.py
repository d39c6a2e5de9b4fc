"""A tool's arguments in each kind of body, and the table from a kind to its rules.

base          `BodyRules`: all that the rest of the package asks of a body
literal       one literal after the name: JSON, Python's keywords, or braces
envelope      one JSON object that holds the name too, under a key or as the key
tags          one tag an argument
nested_tags   tags all the way down
"""

from typing import Any

from toolwire.format.syntax import BodyKind, Syntax
from toolwire.grammar.rules.bodies.base import BodyRules
from toolwire.grammar.rules.bodies.envelope import EnvelopeRules, KeyedEnvelopeRules
from toolwire.grammar.rules.bodies.literal import BracesBodyRules, JsonBodyRules, PythonBodyRules
from toolwire.grammar.rules.bodies.nested_tags import NestedTagsBodyRules
from toolwire.grammar.rules.bodies.tags import TagsBodyRules

_RULES: dict[BodyKind, type[BodyRules[Any]]] = {
    BodyKind.JSON: JsonBodyRules,
    BodyKind.PYTHON: PythonBodyRules,
    BodyKind.BRACES: BracesBodyRules,
    BodyKind.ENVELOPE: EnvelopeRules,
    BodyKind.KEYED_ENVELOPE: KeyedEnvelopeRules,
    BodyKind.TAGS: TagsBodyRules,
    BodyKind.NESTED_TAGS: NestedTagsBodyRules,
}


def body_rules(syntax: Syntax) -> BodyRules[Any]:
    return _RULES[syntax.body.kind](syntax.body, syntax.call)
