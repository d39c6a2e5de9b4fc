"""What a template's source says about its loops: which may be resumed, and which may be left early.

Nothing here is a guess. A loop that the source does not prove to be of such a kind is run as Jinja runs it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from jinja2 import nodes

# With these, what a loop reads or prints is no longer told by its own source and that of the macros.
_OPAQUE = (nodes.Block, nodes.CallBlock, nodes.EvalContextModifier, nodes.Extends, nodes.Include)
# What `loop` knows without looking further than the next item.
_NEAR_SIGHTED = frozenset({"index", "index0", "first", "last", "previtem", "nextitem"})


class Reads(NamedTuple):
    """The variables that a loop's body or a macro may take from outside."""

    names: tuple[str, ...]
    subscripted: tuple[str, ...]  # Those that only ever stand as `name[index]`.


class Loops:
    def __init__(self, tree: nodes.Template) -> None:
        self.macros: Mapping[str, Reads] = {}
        """Those that see only the template's top-level variables, and have a name of their own."""
        self._resumable: dict[int, Reads] = {}
        if any(tree.find_all(_OPAQUE)) or any(map(_tests_identity, tree.find_all((nodes.Test, nodes.Const)))):
            return
        defined = Counter(macro.name for macro in tree.find_all(nodes.Macro))
        self.macros = {
            macro.name: _reads([*macro.defaults, *macro.body], own={argument.name for argument in macro.args})
            for macro in _top_level_macros(tree.body)
            if defined[macro.name] == 1
        }
        for loop in filter(_is_resumable, tree.find_all(nodes.For)):
            self._resumable[id(loop)] = _reads(loop.body, own=_own_names(loop))

    def reads_if_resumable(self, loop: nodes.For) -> Reads | None:
        return self._resumable.get(id(loop))


def break_when_idle(loop: nodes.For) -> None:
    """A template with no `break` sets a flag, and goes through the rest of the history doing nothing.

    If the body is one `if` on something that is not the item, an idle pass changes nothing, so all later ones are idle.
    """
    match loop:
        case nodes.For(body=[nodes.If() as choice], test=None, else_=[], target=nodes.Name(), recursive=False):
            if not _is_flag(choice.test, _own_names(loop)):
                return
            if not choice.body:
                choice.body = [nodes.Break()]
            elif not choice.elif_ and not choice.else_:
                choice.else_ = [nodes.Break()]


def _is_flag(test: nodes.Node, own: set[str]) -> bool:
    match test:
        case nodes.Not(node=inner) | nodes.Getattr(node=inner):
            return _is_flag(inner, own)
        case nodes.Name(name=name):
            return name not in own
    return False


def _is_resumable(loop: nodes.For) -> bool:
    if loop.recursive or loop.test or loop.else_ or loop.find(nodes.Macro):
        return False
    if any(name.name == "loop" and name.ctx != "load" for name in loop.find_all(nodes.Name)):
        return False
    return all(map(_is_near_sighted, loop.body))


def _is_near_sighted(node: nodes.Node) -> bool:
    match node:
        case nodes.Getattr(node=nodes.Name(name="loop"), attr=attribute):
            return attribute in _NEAR_SIGHTED
        case nodes.Name(name="loop"):
            return False
        case nodes.For():  # In its body, `loop` is its own.
            return all(map(_is_near_sighted, node.iter_child_nodes(exclude=("body",))))
    return all(map(_is_near_sighted, node.iter_child_nodes()))


def _tests_identity(node: nodes.Node) -> bool:
    """A value that is restored is equal to the one that would be made, and is not the same."""
    match node:
        case nodes.Test(name="sameas", args=[nodes.Const(value=True | False | None)]):
            return False
        case nodes.Test(name="sameas") | nodes.Const(value="sameas"):
            return True
    return False


def _top_level_macros(body: Iterable[nodes.Node]) -> Iterator[nodes.Macro]:
    for node in body:
        if isinstance(node, nodes.Macro) and not node.find(nodes.Macro):
            yield node
        elif isinstance(node, nodes.If):
            yield from _top_level_macros([*node.body, *node.elif_, *node.else_])


def _own_names(loop: nodes.For) -> set[str]:
    return {"loop", *(name.name for name in nodes.Scope([loop.target]).find_all(nodes.Name))}


def _reads(body: list[nodes.Node], own: set[str]) -> Reads:
    """It errs towards too many: a variable that the body sets before it reads it is among them."""
    whole = nodes.Scope(body)
    names = [node.name for node in whole.find_all(nodes.Name)] + [node.name for node in whole.find_all(nodes.NSRef)]
    uses = Counter(name for name in names if name not in own)
    subscripts = Counter(
        item.node.name
        for item in whole.find_all(nodes.Getitem)
        if isinstance(item.node, nodes.Name) and not isinstance(item.arg, nodes.Slice)
    )
    return Reads(tuple(uses), tuple(name for name, count in uses.items() if subscripts[name] == count))
