"""Ways to set reasoning off from the answer. A model may have any of them, whichever family's calls it writes."""

from typing import NamedTuple

from toolwire.format.catalog.common import THINK, pair
from toolwire.format.syntax import Pair


class ReasoningStyle(NamedTuple):
    reasoning: Pair
    content: Pair = Pair()


FINAL_RESPONSE = ReasoningStyle(
    pair("Here are my reasoning steps:\n", "\n[BEGIN FINAL RESPONSE]\n"), pair(close=("", "\n[END FINAL RESPONSE]"))
)

# Where a template shows several, the earlier one is chosen.
REASONING_STYLES = (
    FINAL_RESPONSE,
    ReasoningStyle(THINK),
    ReasoningStyle(pair("[THINK]", "[/THINK]")),
    ReasoningStyle(pair("◁think▷", "◁/think▷")),
    ReasoningStyle(
        pair("<|begin_of_thought|>", "<|end_of_thought|>"),
        pair(("", "<|begin_of_solution|>"), ("", "<|end_of_solution|>")),
    ),
    ReasoningStyle(pair("Here is my thought process:\n", "\nHere is my response:\n")),
    ReasoningStyle(pair("<thought>", "</thought>")),
    ReasoningStyle(pair("<thinking>", "</thinking>")),
    ReasoningStyle(pair("<reasoning>", "</reasoning>")),
)
