"""An HTTP server in front of an engine, which speaks Chat Completions, Responses and Anthropic's Messages.

This package only translates. A body becomes a `GenerationRequest`, `generation` does the work, and the turn's parts or
its error go back in the API's own shapes. Nothing is stored between requests.

    settings, failures, metrics    what the operator chooses, why a request failed, and the counts
    body                           a request's bytes, within stated limits
    apis/                          each API's request and reply
    responder                      one HTTP response: its headers, its keep-alives, and a client that leaves
    backend                        the engine and its model, once they are ready
    handler                        the life of one request
    app                            the routes and the key
    server                         the port, the processes and their shutdown

One event loop carries every stream, so nothing slow may run on it. A request is decoded and prepared in a thread, and
the model and its tokenizer are loaded in one, while `/health` answers 503.

A token costs one read and one write. The routes take the raw ASGI channel, with no middleware and no queue in between,
so a client that reads slowly holds its own generation back, and one that leaves ends it.

A failure never looks like a finish. It is a status while the headers can still wait, and an error event after that.
"""
