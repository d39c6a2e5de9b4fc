"""What the tests of the Responses API share."""

from openai.types.responses import ResponseStreamEvent
from pydantic import TypeAdapter

EVENT = TypeAdapter(ResponseStreamEvent)
QUERY = {"type": "object", "properties": {"query": {"type": "string"}}}


def said(role, text):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


def items_of(answer):
    """Where Codex takes them from."""
    if not answer.events:
        return answer.json()["output"]
    return [event["item"] for event in answer.events if event["type"] == "response.output_item.done"]
