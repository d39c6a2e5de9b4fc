"""What is reported of a turn after the parser has had its say. The codes are stable."""

from toolwire.parsing.events import Problem

CODES = {
    "resampled_call": "The call could not be read, so the model was asked for it again.",
    "handed_back_call": "The call could not be read, so it went to the client as one that cannot be run.",
    "repeated_call": "The same call came too many times in a row, so the turn was ended.",
    "closed_reasoning": "The thinking budget was spent, so the reasoning was closed for the model.",
    "schema_mismatch": "The answer does not fit its response format, which is not strict, and is passed on as it is.",
}


def delivery_problem(code: str, raw: str, offset: int = 0) -> Problem:
    return Problem(code, CODES[code], raw, offset)
