"""What is reported of a call after the parser has had its say. The codes are stable."""

from toolwire.parsing.events import Problem

CODES = {
    "resampled_call": "The call could not be read, so the model was asked for it again.",
    "handed_back_call": "The call could not be read, so it went to the client as one that cannot be run.",
    "repeated_call": "The same call came too many times in a row, so the turn was ended.",
}


def delivery_problem(code: str, raw: str, offset: int = 0) -> Problem:
    return Problem(code, CODES[code], raw, offset)
