"""A scripted inference server on loopback, in a thread, that speaks each engine's dialect.

    with Upstream("vllm") as upstream:
        upstream.say("Hello", Reply(["<tool", "_call>"], finish="length"))   # one reply a request; the last repeats
        ...                                                                  # ask upstream.url
        exchange = upstream.exchanges[0].wait()
        exchange.body, exchange.prompt, exchange.sent, exchange.disconnected

`upstream.script` may instead be a function from the request's body to a reply. The dialects follow the engines'
sources and, for llama.cpp, a real server. `openai` is the barest: it has no route but POST /v1/completions.
"""

import asyncio
import json
import re
import socket
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

from aiohttp import web

NEVER = threading.Event()


@dataclass
class Reply:
    # Text is cut into pieces of `size`. Bytes go on the wire as they are. At an event, the reply waits until it is set.
    text: str | Sequence[str | bytes | threading.Event] = ""
    size: int = 4
    finish: str = "stop"  # "stop", "length", or a fault: "die" drops the connection, "eof" just ends, "stall" hangs.
    delay: float = 0.0  # Before each piece, so that streams interleave. No test may depend on its length.
    prefill: threading.Event | None = None  # The headers wait until it is set.
    status: int = 200  # Any other is answered with `error` as its body.
    error: object = None
    headers: dict | None = None  # Of that error.
    prompt_tokens: int = 11  # Unless the prompt is ids.
    cached_tokens: int = 0
    tokens_per_piece: int = 1

    def pieces(self):
        if not isinstance(self.text, str):
            return self.text
        return [self.text[start : start + self.size] for start in range(0, len(self.text), self.size)]


@dataclass
class Exchange:
    path: str
    headers: dict
    body: dict
    sent: int = 0  # Pieces written.
    disconnected: bool = False  # The client hung up before the reply's end.
    over: threading.Event = field(default_factory=threading.Event)

    @property
    def prompt(self):
        return self.body["prompt"]

    def wait(self):
        assert self.over.wait(30), "the upstream's request never ended"
        return self


class Upstream:
    def __init__(self, dialect="openai", *, model="scripted", context=32768, key=None):
        self.dialect = dialect
        self.key = key
        self.script = None
        self.exchanges = []
        self.obeys_probes = True
        self.loading = False  # While true, every route answers 503.
        self.routes = _routes(dialect, model, context)  # Path -> JSON, or body -> JSON or a web.Response.
        self._replies = [Reply()]

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def active(self):
        return sum(not exchange.over.is_set() for exchange in self.exchanges)

    def say(self, *replies):
        self.script = None
        self._replies = list(replies)

    def start(self):
        """Also after `stop`, on the same port."""
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._listen(), self._loop).result(30)
        return self

    def stop(self):
        """Drops every connection, as a killed server does."""
        if self._thread.is_alive():
            asyncio.run_coroutine_threadsafe(self._shut(), self._loop).result(30)
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def __enter__(self):
        # Bound but not listening, this keeps the port from other tests while the server is stopped.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self.port = self._reservation.getsockname()[1]
        return self.start()

    def __exit__(self, *_):
        self.stop()
        self._reservation.close()

    async def _listen(self):
        app = web.Application(client_max_size=2**30)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=1024, reuse_port=True).start()

    def drop_connections(self):
        """For a script to call."""
        for connection in self._runner.server.connections:
            if connection.transport:
                connection.transport.abort()

    async def _shut(self):
        self.drop_connections()
        await self._runner.cleanup()

    async def _handle(self, request):
        if self.loading:
            return web.json_response({"error": {"code": 503, "message": "Loading model"}}, status=503)
        if self.key and request.path != "/health" and request.headers.get("Authorization") != f"Bearer {self.key}":
            return web.json_response({"error": "Unauthorized"}, status=401)
        body = await request.json() if request.can_read_body else None
        if self.obeys_probes and (word := _forced_word(body)):
            return web.Response(body=frame({"choices": [{"text": word, "finish_reason": "stop"}]}))
        if request.path == ("/completion" if self.dialect == "llama.cpp" else "/v1/completions"):
            exchange = Exchange(request.path, dict(request.headers), body)
            self.exchanges.append(exchange)
            try:
                return await self._complete(request, exchange)
            except (asyncio.CancelledError, ConnectionError):
                exchange.disconnected = True
                return web.Response()
            finally:
                exchange.over.set()
        if request.path not in self.routes:
            return web.Response(status=404, text="Not Found")
        answer = self.routes[request.path]
        answer = answer(body) if callable(answer) else answer
        return answer if isinstance(answer, web.Response) else web.json_response(answer)

    def _next_reply(self, body):
        if self.script:
            reply = self.script(body)
        else:
            reply = self._replies.pop(0) if len(self._replies) > 1 else self._replies[0]
        return reply if isinstance(reply, Reply) else Reply(reply)

    async def _complete(self, request, exchange):
        body = exchange.body
        reply = self._next_reply(body)
        if reply.prefill:
            await _until(reply.prefill)
        if reply.status != 200:
            error = reply.error or {"error": {"message": "scripted"}}
            return web.json_response(error, status=reply.status, headers=reply.headers)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        frames = (_LlamaFrames if self.dialect == "llama.cpp" else _CompletionFrames)(body, reply, self.dialect)
        limit = body.get("n_predict", -1) if self.dialect == "llama.cpp" else body.get("max_tokens") or 16
        finish = reply.finish
        await response.write(frames.start())
        for piece in reply.pieces():
            if 0 <= limit <= frames.tokens:
                finish = "length"
                break
            if isinstance(piece, threading.Event):
                await _until(piece)
                continue
            await asyncio.sleep(reply.delay)
            await response.write(piece if isinstance(piece, bytes) else frames.piece(piece))
            exchange.sent += 1
        if finish == "stall":
            await asyncio.Event().wait()
        elif finish == "die":
            request.transport.close()
        elif finish != "eof":
            await response.write(frames.end(finish))
        return response


def _forced_word(body):
    """What the grammar of a start-up probe forces. That request takes no reply, and is not among the exchanges."""
    tag = (body or {}).get("structured_outputs", {}).get("structural_tag")
    word = tag and re.fullmatch(r'root ::= "(\w+)"\s*', json.loads(tag)["format"]["grammar"])
    return word and word[1]


def continuing(text):
    """A script for a model that writes `text`, less whatever of it the prompt has begun."""
    return lambda body: next(text[at:] for at in range(len(text), -1, -1) if body["prompt"].endswith(text[:at]))


async def _until(event):
    while not event.is_set():
        await asyncio.sleep(0.01)


def frame(value):
    return f"data: {json.dumps(value)}\n\n".encode()


class _Frames:
    def __init__(self, body, reply, dialect):
        self.body, self.reply, self.dialect = body, reply, dialect
        self.prompt_tokens = len(body["prompt"]) if isinstance(body["prompt"], list) else reply.prompt_tokens
        self.tokens = 0

    def start(self):
        return b""


class _CompletionFrames(_Frames):
    def _usage(self):
        return {"prompt_tokens": self.prompt_tokens, "completion_tokens": self.tokens}

    def _choice(self, text, finish):
        chunk = {"object": "text_completion", "choices": [{"index": 0, "text": text, "finish_reason": finish}]}
        if self.dialect != "openai" and self.body.get("stream_options", {}).get("continuous_usage_stats"):
            chunk["usage"] = self._usage()
        return frame(chunk)

    def piece(self, text):
        self.tokens += self.reply.tokens_per_piece
        return self._choice(text, None)

    def end(self, finish):
        usage = self._usage() | {"prompt_tokens_details": {"cached_tokens": self.reply.cached_tokens}}
        asked = self.body.get("stream_options", {}).get("include_usage")
        last = frame({"choices": [], "usage": usage}) if asked else b""
        return self._choice("", finish) + last + b"data: [DONE]\n\n"


class _LlamaFrames(_Frames):
    def _chunk(self, content="", **fields):
        counts = {"tokens_predicted": self.tokens, "tokens_evaluated": self.prompt_tokens}
        return frame({"content": content, "stop": False, **counts, **fields})

    def start(self):
        progress = {"total": self.prompt_tokens, "cache": self.reply.cached_tokens, "processed": self.prompt_tokens}
        return self._chunk(prompt_progress=progress) if self.body.get("return_progress") else b""

    def piece(self, text):
        self.tokens += self.reply.tokens_per_piece
        return self._chunk(text)

    def end(self, finish):
        stop_type = "limit" if finish == "length" else "eos"
        timings = {"cache_n": self.reply.cached_tokens}
        return self._chunk(stop=True, stop_type=stop_type, timings=timings, tokens_cached=10**6)


def _routes(dialect, model, context):
    if dialect == "openai":
        return {}
    card = {"id": model, "object": "model", "owned_by": dialect.replace(".", "")}
    routes = {"/health": {}, "/v1/models": {"object": "list", "data": [card]}}
    if dialect == "llama.cpp":
        routes["/props"] = {"default_generation_settings": {"n_ctx": context}, "bos_token": "", "eos_token": ""}
    else:
        card |= {"root": model, "max_model_len": context}
    if dialect == "sglang":
        routes["/model_info"] = {"model_path": model, "tokenizer_path": model}
    return routes
