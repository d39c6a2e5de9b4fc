"""The fields of a response that repeat its request. Open Responses requires each, so each has a value.

They say what was in force. An option that was ignored, such as `truncation`, has the value that turns it off.
"""

from toolwire.gateway.apis.responses.request import ResponsesRequest
from toolwire.json_text import Json

# The API has no null for these. Where neither the request nor the operator sets one, the engine's own value holds.
_NEUTRAL_SAMPLING = {"temperature": 1.0, "top_p": 1.0, "presence_penalty": 0.0, "frequency_penalty": 0.0}
_FIXED = {
    "truncation": "disabled",
    "top_logprobs": 0,
    "max_tool_calls": None,
    "background": False,
    "service_tier": "default",
}
_CREDENTIALS = ("authorization", "headers")  # Of a hosted MCP tool. A response may be stored.


def echo(request: ResponsesRequest) -> Json:
    fields = request.fields
    generation = request.generation
    return {
        "instructions": fields.instructions,
        "previous_response_id": fields.previous_response_id,
        "store": request.store,
        "tools": [_tool(tool) for tool in fields.tools or ()],
        "tool_choice": _tool_choice(fields.tool_choice),
        "parallel_tool_calls": fields.parallel_tool_calls is not False,
        "max_output_tokens": fields.max_output_tokens,
        "reasoning": {"effort": request.options.effort, "summary": request.options.summary},
        "text": {"format": _format(request.options.format_as_sent)},
        **{name: generation.sampling.get(name, neutral) for name, neutral in _NEUTRAL_SAMPLING.items()},
        "metadata": fields.metadata or {},
        "safety_identifier": fields.safety_identifier,
        "prompt_cache_key": fields.prompt_cache_key,
        **_FIXED,
    }


def _tool(sent: Json) -> Json:
    if sent["type"] == "function":
        return {"description": None, "parameters": None, "strict": False} | sent
    return {key: value for key, value in sent.items() if key not in _CREDENTIALS}


def _tool_choice(sent: str | Json | None) -> str | Json:
    if isinstance(sent, dict) and sent["type"] == "allowed_tools":
        return {"mode": "auto"} | sent
    return sent or "auto"


def _format(sent: Json) -> Json:
    if sent["type"] == "json_schema":
        return {"name": "response", "description": None} | sent | {"strict": sent.get("strict") is not False}
    return sent
