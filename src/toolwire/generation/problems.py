"""What the loop itself reports, beside the parser's problems. The codes are stable."""

from toolwire.delivery.gate import MAX_REPEATS
from toolwire.parsing.events import Problem

CODES = {
    "resampled_call": "The call could not be read, so the model was asked for it again.",
    "handed_back_call": "The call could not be read, so it went to the client as one that cannot be run.",
    "repeated_call": f"The same call came more than {MAX_REPEATS} times in a row, so the turn was ended.",
}


def loop_problem(code: str, raw: str, offset: int = 0) -> Problem:
    return Problem(code, CODES[code], raw, offset)
