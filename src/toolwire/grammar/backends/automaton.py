"""Text that holds none of some strings, as an Aho-Corasick automaton without the states that complete one.

A state is the longest beginning of an excluded string that the text ends with. The text may end in any state.
"""

from typing import NamedTuple

from toolwire.grammar.tree import CharClass, one_of


class Transition(NamedTuple):
    on: CharClass | str
    target: int


def text_automaton(excludes: tuple[str, ...], chars: CharClass) -> list[list[Transition]]:
    """Each state's transitions. The text starts in state 0."""
    continuations = _continuations(excludes)
    states = [""]
    numbers = {"": 0}
    table = []
    for state in states:  # The list grows as states are found.
        begun = [state[start:] for start in range(len(state) + 1) if state[start:] in continuations]  # Longest first.
        notable = "".join(sorted({character for beginning in begun for character in continuations[beginning]}))
        transitions = [Transition(chars - one_of(notable), 0)]
        for character in notable:
            if character not in chars or (state + character).endswith(excludes):
                continue
            target = next(beginning + character for beginning in begun if beginning + character in continuations)
            if target not in numbers:
                numbers[target] = len(states)
                states.append(target)
            transitions.append(Transition(character, numbers[target]))
        table.append(transitions)
    return table


def _continuations(excludes: tuple[str, ...]) -> dict[str, set[str]]:
    """For each beginning of an excluded string, the characters that continue one."""
    continuations: dict[str, set[str]] = {"": set()}
    for text in excludes:
        for length, character in enumerate(text):
            continuations.setdefault(text[:length], set()).add(character)
    return continuations
