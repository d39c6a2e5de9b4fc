"""Text that holds none of some strings, as an Aho-Corasick automaton without the states that complete one.

A state is the longest beginning of an excluded string that the text ends with. The text may end in any state.
"""

from typing import NamedTuple

from toolwire.grammar.tree import CharClass


class TextState(NamedTuple):
    notable: str  # The characters that begin or continue an excluded string. Any other leads to state 0.
    targets: dict[str, int]  # The state after each of those that is allowed.


def text_automaton(excludes: tuple[str, ...], chars: CharClass) -> list[TextState]:
    """The text starts in state 0."""
    continuations = _continuations(excludes)
    excluded = set(excludes)
    numbers = {"": 0}
    queue = [[""]]  # For each state, every beginning that the text then ends with, the longest first.
    states = []
    for begun in queue:
        notable = "".join(sorted(set().union(*[continuations[beginning] for beginning in begun])))
        targets = {}
        for character in notable:
            longer = [beginning + character for beginning in begun]
            if character not in chars or not excluded.isdisjoint(longer):
                continue
            still_begun = [text for text in longer if text in continuations]
            if still_begun[0] not in numbers:
                numbers[still_begun[0]] = len(queue)
                queue.append([*still_begun, ""])
            targets[character] = numbers[still_begun[0]]
        states.append(TextState(notable, targets))
    return states


def _continuations(excludes: tuple[str, ...]) -> dict[str, set[str]]:
    """For each beginning of an excluded string, the characters that continue one."""
    continuations: dict[str, set[str]] = {"": set()}
    for text in excludes:
        for length, character in enumerate(text):
            continuations.setdefault(text[:length], set()).add(character)
    return continuations
