"""One streamed request to Chat Completions, put together as a client would."""

import json
import urllib.error
import urllib.request
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Reply:
    content: str = ""
    calls: list[dict[str, str]] = field(default_factory=list)  # Each has a name, and arguments as text.
    finish: str | None = None
    error: str | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    # Only the gateway tells these two.
    problems: list[str] = field(default_factory=list)
    raw: str | None = None


def ask(url: str, body: dict[str, Any]) -> Reply:
    """A server's error is a reply. A server that cannot be reached raises, since that says nothing of the model."""
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(f"{url}/v1/chat/completions", json.dumps(body).encode(), headers)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=3600) as response:
            return read_stream(response)
    except urllib.error.HTTPError as error:
        return Reply(error=error.read().decode(errors="replace"))


def read_stream(lines: Iterable[bytes]) -> Reply:
    reply = Reply()
    for line in lines:
        if line.startswith(b"data: {"):
            _add_chunk(reply, json.loads(line.removeprefix(b"data: ")))
    if reply.finish is None and reply.error is None:
        raise ConnectionError("The stream ended with neither a finish reason nor an error.")
    return reply


def _add_chunk(reply: Reply, chunk: dict[str, Any]) -> None:
    if "error" in chunk:
        reply.error = json.dumps(chunk)
    if usage := chunk.get("usage"):
        reply.prompt_tokens = usage["prompt_tokens"]
        reply.completion_tokens = usage["completion_tokens"]
    for choice in chunk.get("choices", []):
        reply.finish = choice.get("finish_reason") or reply.finish
        reply.content += choice["delta"].get("content") or ""
        for piece in choice["delta"].get("tool_calls") or []:
            if piece["index"] == len(reply.calls):
                reply.calls.append({"name": "", "arguments": ""})
            for key in ("name", "arguments"):
                reply.calls[piece["index"]][key] += piece["function"].get(key) or ""
        if report := choice.get("toolwire"):
            reply.problems = [problem["code"] for problem in report.get("problems", [])]
            reply.raw = report.get("raw")
