"""Model-written outputs with the right parse, each of a kind of fault that users have reported."""

import json
from pathlib import Path

CASES = [json.loads(line) for line in (Path(__file__).parents[1] / "cases.jsonl").read_text("utf-8").splitlines()]


def outcome(turn):
    """A turn in the shape of a case's `expect`."""
    calls = [{"name": call.name, "arguments": json.loads(call.arguments)} for call in turn.tool_calls]
    return {"content": turn.content.strip(), "reasoning": turn.reasoning.strip(), "calls": calls}
