"""The gateway in a thread on loopback, in front of a scripted upstream, and a plain client for its three APIs."""

import asyncio
import http.client
import json
import socket
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass

import anthropic
import openai
import uvicorn
from prometheus_client.parser import text_string_to_metric_families

from tests.support.templates import trl_template
from tests.support.upstream import Upstream
from toolwire.delivery.gate import HOLD
from toolwire.engines.connect import EngineOptions
from toolwire.gateway.app import Gateway
from toolwire.gateway.server import uvicorn_options
from toolwire.gateway.settings import Settings

PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "messages": "/v1/messages"}
APIS = list(PATHS)

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
LONG = "x" * HOLD  # A call that holds this has begun to stream by the end of it.
COMMAND = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}


def call(name, **arguments):
    """A call as a Hermes-style model writes it."""
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


def malformed_call(name, key, value):
    """No reader could recover this, since its one key has two values."""
    return call(name, **{key: value}).replace("}}", f', "{key}": "other" oops}}}}')


def think(text):
    return f"<think>\n{text}\n</think>\n\n"


def tool(api, name, schema, **fields):
    if api == "messages":
        return {"name": name, "input_schema": schema, **fields}
    function = {"name": name, "parameters": schema, **fields}
    return {"type": "function", "function": function} if api == "chat" else {"type": "function", **function}


def question(api, text="Hello", /, **fields):
    """The same request in each API's shape, with the tools `weather` and `shell`."""
    body = {"model": "any", "tools": [tool(api, "weather", CITY), tool(api, "shell", COMMAND)]}
    if api == "responses":
        return {**body, "input": text, **fields}
    limit = {"max_tokens": 4096} if api == "messages" else {}
    return {**body, **limit, "messages": [{"role": "user", "content": text}], **fields}


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result


@dataclass
class Answer:
    """A reply in any API, streamed or not."""

    status: int
    text: str
    headers: object = None

    def json(self):
        return json.loads(self.text)

    @property
    def id(self):
        return self.headers["x-request-id"]

    @property
    def events(self):
        lines = [line.removeprefix("data: ") for line in self.text.split("\n") if line.startswith("data: ")]
        return [json.loads(line) for line in lines if line != "[DONE]"]

    @property
    def types(self):
        return [event["type"] for event in self.events]

    @property
    def error(self):
        """The error in the body, or the one that ends the stream."""
        last = self.events[-1] if self.events else self.json()
        return last.get("response", last).get("error")

    @property
    def finish(self):
        """How it ended, in the words of Chat Completions. None if it did not end well."""
        for part in reversed(self.events or [self.json()]):
            response = part.get("response", part)
            if response.get("status") in ("completed", "incomplete"):
                called = any(item["type"].endswith("_call") for item in response["output"])
                return "length" if response["status"] == "incomplete" else "tool_calls" if called else "stop"
            if part.get("type") in ("message", "message_delta"):
                reason = part.get("delta", part)["stop_reason"]
                return {"max_tokens": "length", "tool_use": "tool_calls"}.get(reason, "stop")
            if part.get("choices") and part["choices"][0]["finish_reason"]:
                return part["choices"][0]["finish_reason"]
        return None

    @property
    def content(self):
        if self.events:
            return "".join(map(_content_delta, self.events))
        body = self.json()
        if "choices" in body:
            return body["choices"][0]["message"]["content"] or ""
        parts = body.get("content") or [part for item in body.get("output", ()) for part in item.get("content", ())]
        return "".join(part.get("text", "") for part in parts)

    @property
    def arguments(self):
        """Of all calls, one after the other."""
        if self.events:
            return "".join(map(_arguments_delta, self.events))
        body = self.json()
        if "choices" in body:
            return "".join(
                each["function"]["arguments"] for each in body["choices"][0]["message"].get("tool_calls", ())
            )
        blocks = [json.dumps(block["input"]) for block in body.get("content", ()) if "input" in block]
        return "".join(blocks or [item.get("arguments", "") for item in body.get("output", ())])

    @property
    def problems(self):
        return [problem["code"] for problem in (self.extension or {}).get("problems", ())]

    @property
    def extension(self):
        for part in self.events or [self.json()]:
            for holder in (part, part.get("response", {}), *part.get("choices", ())):
                if "toolwire" in holder:
                    return holder["toolwire"]
        return None


def _content_delta(event):
    if event.get("choices"):
        return event["choices"][0]["delta"].get("content", "")
    if event.get("type") == "content_block_delta":
        return event["delta"].get("text", "")
    return event["delta"] if event.get("type") == "response.output_text.delta" else ""


def _arguments_delta(event):
    if event.get("choices"):
        return "".join(each["function"]["arguments"] for each in event["choices"][0]["delta"].get("tool_calls", ()))
    if event.get("type") == "content_block_delta":
        return event["delta"].get("partial_json", "")
    return event["delta"] if event.get("type") == "response.function_call_arguments.delta" else ""


class Client:
    def __init__(self, port, upstream):
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self.upstream = upstream

    def open(self, method, path, body=None, headers=None):
        """The connection, with the request sent and nothing read."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        headers = {"content-type": "application/json", **(headers or {})}
        if isinstance(data, bytes):
            # In one write, so that the gateway never waits for a body that a busy test has yet to send.
            pieces = []
            connection.send = pieces.append
            connection.request(method, path, data, headers)
            del connection.send
            connection.send(b"".join(pieces))
        else:
            connection.request(method, path, data, headers)
        return connection

    def send(self, method, path, body=None, headers=None):
        connection = self.open(method, path, body, headers)
        try:
            response = connection.getresponse()
            return Answer(response.status, response.read().decode(), response.headers)
        finally:
            connection.close()

    def post(self, api, body, headers=None):
        return self.send("POST", PATHS.get(api, api), body, headers)

    def ask(self, api, text="Hello", /, **fields):
        return self.post(api, question(api, text, **fields))

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.send("GET", "/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def models(self):
        """Each listed name, with its context length."""
        return {card["id"]: card["max_model_len"] for card in self.send("GET", "/v1/models").json()["data"]}

    def openai(self):
        return openai.OpenAI(base_url=f"{self.url}/v1", api_key="none", max_retries=0)

    def anthropic(self):
        return anthropic.Anthropic(base_url=self.url, api_key="none", max_retries=0)

    @property
    def sent(self):
        """The body of the latest request that the upstream got."""
        return self.upstream.exchanges[-1].body


@contextmanager
def gateway_for(template="qwen3", dialect="openai", *, upstream=None, wait=True, timeout=600.0, **settings):
    """`template` is one of trl's by name, or a path."""
    source = trl_template(template) if isinstance(template, str) else template
    with upstream or Upstream(dialect) as upstream:
        engine = EngineOptions(str(source), upstream.url, upstream.dialect, upstream_key=upstream.key, timeout=timeout)
        with gateway_with(Settings(engine, **settings), upstream, wait=wait) as client:
            yield client


@contextmanager
def gateway_with(settings, upstream=None, *, wait=True):
    """Without `wait`, the client's `refusals` has the errors at which the gateway would exit."""
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        client = Client(listener.getsockname()[1], upstream)
        refusals = client.refusals = []
        app = Gateway(settings, refusals.append).app
        options = uvicorn_options(settings) | {"log_config": None, "timeout_graceful_shutdown": 1}
        config = uvicorn.Config(app, **options)
        server = client.server = uvicorn.Server(config)
        client.loop = config.get_loop_factory()()

        def run():
            with asyncio.Runner(loop_factory=lambda: client.loop) as runner:
                runner.run(server.serve([listener.dup()]))

        thread = threading.Thread(target=run)
        thread.start()
        try:
            eventually(lambda: refusals or not wait or client.send("GET", "/health").status == 200)
            assert not (wait and refusals), refusals
            yield client
        finally:
            server.should_exit = True
            thread.join()
