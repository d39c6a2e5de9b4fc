"""One question through the official SDKs, in any of the three APIs, and its answer in one shape."""

import json
from dataclasses import dataclass, field

import anthropic
import openai

from tests.support.gateway import CITY, COMMAND, question, tool
from tests.support.servers.server import anthropic_client, openai_client


class ResponseFailed(Exception):
    """The SDK raises nothing of its own for `response.failed`."""

    def __init__(self, body):
        super().__init__(body["message"])
        self.body = body


REFUSED = (openai.APIError, anthropic.APIError, ResponseFailed)


@dataclass
class Said:
    reasoning: str = ""
    content: str = ""
    calls: list = field(default_factory=list)  # Each a name and its arguments.
    cut: bool = False  # By the token limit.
    prompt_tokens: int = field(default=0, compare=False)  # The cached ones included.
    cached_tokens: int = field(default=0, compare=False)
    completion_tokens: int = field(default=0, compare=False)


class Sdks:
    """Asks a gateway, or an engine's own APIs."""

    def __init__(self, url, model="any"):
        self.url = url
        self.model = model
        self.openai = openai_client(url)
        self.anthropic = anthropic_client(url)

    def ask(self, api, text="Hello", *, stream=False, offer="tools", choice=None, schema=None, limit=None, **fields):
        """`offer` is `tools`, `strict tools` or `nothing`. `choice` is `required`, `none`, `single`, `required single`
        or a tool's name. Other fields go into the body as they are.
        """
        body = question(api, text, model=self.model) | _choice(api, choice)
        body["extra_body"] = _schema(api, schema) | fields
        if offer == "strict tools":
            body["tools"] = [tool(api, "weather", CITY, strict=True), tool(api, "shell", COMMAND, strict=True)]
        elif offer == "nothing":
            del body["tools"]
        if limit:
            body["max_output_tokens" if api == "responses" else "max_tokens"] = limit
        return getattr(self, f"_{api}")(body, stream)

    def _chat(self, body, stream):
        if stream:
            with self.openai.chat.completions.stream(**body, stream_options={"include_usage": True}) as events:
                reply = _chat_snapshot(events)
        else:
            reply = self.openai.chat.completions.create(**body)
        message, usage = reply.choices[0].message, reply.usage
        return Said(
            getattr(message, "reasoning_content", None) or getattr(message, "reasoning", None) or "",
            message.content or "",
            [(call.function.name, json.loads(call.function.arguments)) for call in message.tool_calls or ()],
            reply.choices[0].finish_reason == "length",
            usage.prompt_tokens,
            usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else 0,
            usage.completion_tokens,
        )

    def _responses(self, body, stream):
        if stream:
            with self.openai.responses.stream(**body) as response_stream:
                events = list(response_stream)
            reply = events[-1].response
            # An engine parses the text anew for its last event, so that says nothing of what was streamed.
            items = [event.item for event in events if event.type == "response.output_item.done"]
        else:
            reply = self.openai.responses.create(**body)
            items = reply.output
        if reply.error:
            raise ResponseFailed(reply.error.to_dict())
        return Said(
            "".join(part.text for item in items if item.type == "reasoning" for part in item.summary or item.content),
            "".join(part.text for item in items if item.type == "message" for part in item.content),
            [(item.name, json.loads(item.arguments)) for item in items if item.type == "function_call"],
            reply.status == "incomplete",
            reply.usage.input_tokens,
            reply.usage.input_tokens_details.cached_tokens,
            reply.usage.output_tokens,
        )

    def _messages(self, body, stream):
        if stream:
            with self.anthropic.messages.stream(**body) as events:
                reply = events.get_final_message()
        else:
            reply = self.anthropic.messages.create(**body)
        cached_tokens = reply.usage.cache_read_input_tokens or 0
        return Said(
            "".join(block.thinking for block in reply.content if block.type == "thinking"),
            "".join(block.text for block in reply.content if block.type == "text"),
            [(block.name, block.input) for block in reply.content if block.type == "tool_use"],
            reply.stop_reason in ("max_tokens", "model_context_window_exceeded"),
            reply.usage.input_tokens + cached_tokens,
            cached_tokens,
            reply.usage.output_tokens,
        )


def _chat_snapshot(events):
    """The SDK's own final completion raises for a turn that was cut."""
    events.until_done()
    return events.current_completion_snapshot


def _choice(api, choice):
    if choice is None:
        return {}
    if api == "messages":
        kinds = {
            "required": {"type": "any"},
            "none": {"type": "none"},
            "single": {"type": "auto", "disable_parallel_tool_use": True},
            "required single": {"type": "any", "disable_parallel_tool_use": True},
        }
        return {"tool_choice": kinds.get(choice, {"type": "tool", "name": choice})}
    if choice == "single":
        return {"parallel_tool_calls": False}
    if choice == "required single":
        return {"tool_choice": "required", "parallel_tool_calls": False}
    if choice in ("required", "none"):
        return {"tool_choice": choice}
    named = {"function": {"name": choice}} if api == "chat" else {"name": choice}
    return {"tool_choice": {"type": "function", **named}}


def _schema(api, schema):
    if schema is None:
        return {}
    if api == "chat":
        return {"response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}}
    if api == "responses":
        return {"text": {"format": {"type": "json_schema", "name": "answer", "schema": schema}}}
    return {"output_config": {"format": {"type": "json_schema", "schema": schema}}}
