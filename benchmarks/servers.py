"""What the gateway is measured with, each run as a process: a scripted upstream, and a bare pass-through proxy."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager, suppress

import aiohttp
import uvicorn
import uvloop
from aiohttp import web
from starlette.applications import Starlette
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route


def upstream(port):
    """POST /script sets the pieces and the seconds between them. GET /sent counts the pieces sent since.

    POST /last gives the latest request's body.
    """
    script = {"events": []}  # A gateway tries its engine as it starts.

    def event(text, finish=None):
        choice = {"index": 0, "text": text, "logprobs": None, "finish_reason": finish}
        body = {"id": "cmpl-1", "object": "text_completion", "created": 1, "model": "m", "choices": [choice]}
        return f"data: {json.dumps(body)}\n\n".encode()

    async def set_script(request):
        script.update(await request.json(), sent=0)
        script["events"] = [event(piece) for piece in script["pieces"]]
        return web.Response()

    async def complete(request):
        script["last"] = await request.read()
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        with suppress(ConnectionError):
            for data in script["events"]:
                await asyncio.sleep(script["pause"])
                await response.write(data)
                script["sent"] += 1
            await response.write_eof(event("", "stop") + b"data: [DONE]\n\n")
        return response

    async def sent(request):
        return web.json_response(script.get("sent", 0))

    async def last(request):
        return web.Response(body=script["last"])

    async def models(request):
        return web.json_response({"object": "list", "data": [{"id": "m", "object": "model", "max_model_len": 2**20}]})

    app = web.Application(client_max_size=2**26)
    app.add_routes([web.post("/script", set_script), web.post("/last", last), web.post("/v1/completions", complete)])
    app.add_routes([web.get("/sent", sent), web.get("/health", sent), web.get("/v1/models", models)])
    web.run_app(app, host="127.0.0.1", port=port, print=None, backlog=2048, loop=uvloop.new_event_loop())


def proxy(port, upstream_url):
    """Copies the upstream's bytes to the client, and reads none of them."""

    @asynccontextmanager
    async def lifespan(app):
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            yield {"session": session}

    async def relay(request):
        body = await request.body()

        async def copy():
            async with request.state.session.post(f"{upstream_url}/v1/completions", data=body) as response:
                while data := await response.content.readany():
                    yield data

        return StreamingResponse(copy(), media_type="text/event-stream")

    routes = [Route("/v1/chat/completions", relay, methods=["POST"]), Route("/health", Response())]
    uvicorn.run(Starlette(routes=routes, lifespan=lifespan), host="127.0.0.1", port=port, log_level="warning")


if __name__ == "__main__":
    {"upstream": upstream, "proxy": proxy}[sys.argv[1]](int(sys.argv[2]), *sys.argv[3:])
