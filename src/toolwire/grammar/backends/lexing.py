"""Free text and the excluded string that ends it, made into one lexeme.

llguidance's lexer is greedy. Left to itself, free text would swallow the first half of `<tool_call>`, and the call
could never begin. So each way through what follows the text is walked until it has spelled an excluded string, and that
string moves into the text's lexeme. A way that spells none is dropped, since the lexer could not find it.
"""

from typing import NamedTuple

from toolwire.grammar.tree import (
    BLANK,
    EMPTY,
    Concat,
    Either,
    FreeText,
    Lexeme,
    MarkerText,
    Node,
    Repeat,
    Rule,
    TextUntil,
    concat,
    either,
    lexeme,
)


class _Walk(NamedTuple):
    """The ways through a node."""

    joined: Node  # Those that spelled an excluded string: the lexeme, and then what is left of the node.
    pending: list[str]  # Those that have only begun one, each as the text spelled so far.


def join_text_to_trigger(node: TextUntil) -> Node:
    return _Walker(node.text).walk(node.then, [""]).joined


class _Walker:
    def __init__(self, text: FreeText) -> None:
        self._text = text

    def walk(self, node: Node, spelled: list[str]) -> _Walk:
        """`spelled` holds the texts that may stand between the free text and this node."""
        match node:
            case str(literal):
                return self._literal(literal, spelled, is_marker=False)
            case MarkerText(literal):
                return self._literal(literal, spelled, is_marker=True)
            case Lexeme(item) | Rule(item):
                return self.walk(item, spelled)
            case Repeat(item, 0, 1):
                taken = self.walk(item, spelled)
                return _Walk(taken.joined, spelled + taken.pending)
            case Repeat(_, 0):
                return _Walk(EMPTY, spelled)
            case Repeat(item, 1) if item is BLANK:  # Triggers hold layout only as a single blank.
                return _Walk(EMPTY, self._begun([text + blank for text in spelled for blank in " \n"]))
            case Either(options):
                walks = [self.walk(option, spelled) for option in options]
                pending = [text for walk in walks for text in walk.pending]
                return _Walk(either(walk.joined for walk in walks if walk.joined), pending)
            case Concat(items):
                return self._concat(items, spelled)
        return _Walk(EMPTY, [])

    def _concat(self, items: tuple[Node, ...], spelled: list[str]) -> _Walk:
        ways = []
        for position, item in enumerate(items):
            joined, spelled = self.walk(item, list(dict.fromkeys(spelled)))
            if joined:
                ways.append(concat(joined, *items[position + 1 :]))
            if not spelled:
                break
        return _Walk(either(ways), spelled)

    def _literal(self, literal: str, spelled: list[str], *, is_marker: bool) -> _Walk:
        excludes = self._text.excludes
        triggers_by_rest: dict[str, list[Node]] = {}
        unfinished = []
        for text in (before + literal for before in spelled):
            if text.startswith(excludes):
                trigger = min(filter(text.startswith, excludes), key=len)
                triggers_by_rest.setdefault(text.removeprefix(trigger), []).append(MarkerText(trigger))
            else:
                unfinished.append(text)
        ways = [
            concat(lexeme(self._text, either(triggers)), MarkerText(rest) if rest and is_marker else rest)
            for rest, triggers in triggers_by_rest.items()
        ]
        return _Walk(either(ways), self._begun(unfinished))

    def _begun(self, texts: list[str]) -> list[str]:
        """Those that may yet become an excluded string."""
        return [text for text in texts if any(excluded.startswith(text) for excluded in self._text.excludes)]
