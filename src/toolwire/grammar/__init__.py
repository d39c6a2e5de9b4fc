"""Decoding grammars, made from the same description as the parser.

A grammar is built in three steps, and one small tree of nodes carries it from each to the next:

    JSON Schema --schema/--> shapes --rules/, with the format--> tree --backends/--> Lark, a structural tag or GBNF

So a format knows no backend, and a backend knows no format. A new body needs only its rules, and a new backend only
its printer.

    tree          the nodes, and the constructors that keep them small
    rewind        the place in a turn from which a failed call is written again
    schema/       a JSON Schema, cut down to the shapes that every backend enforces alike
    rules/        shapes and a format as a tree: values, bodies, calls, and the turn round them
    backends/     the tree as the text that an engine takes
    readback      the names and keys that a format cannot carry, found by asking the parser
    build         `build_grammar` and its twin for such a place: the arguments, the three steps, and the cache
    opening       the start of a forced or resampled call, for an engine that takes no grammar
    mask          following a Lark grammar in this process, which alone needs torch

Each line imports only from those above it.

What holds, and what it costs:

- A call that the grammar forces is one that the parser reads back. Both take their markers, openers and spellings from
  `toolwire.format`. The price is a grammar narrower than the parser, which forgives slips that no model is offered.
- No constraint is dropped in silence. Backends differ in what they enforce and some ignore what they lack, so each is
  given only the common subset, and the rest is named in `Grammar.unenforced`.
- Size and time are linear in the schemas. Equal shapes are one object, rules are cached by that object's identity, and
  printers name a shared node. So nothing may copy or change a shape or a node once it is made.
- A grammar is built for each request whose tools are new. Code that runs once a node or once an argument is therefore
  written for speed, and says so.
"""

from toolwire.grammar.build import Grammar, build_grammar
from toolwire.grammar.opening import forced_opening

__all__ = ["Grammar", "build_grammar", "forced_opening"]
