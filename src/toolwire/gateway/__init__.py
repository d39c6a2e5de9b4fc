"""An HTTP server in front of an engine, which speaks Chat Completions, Responses and Anthropic's Messages.

This package only translates. A body becomes a `GenerationRequest`, `generation` does the work, and the turn's parts or
its error go back in the API's own shapes. Of the APIs, only Responses keeps anything between requests.

    settings, failures, metrics    what the operator chooses, why a request failed, and the counts
    store/                         stored responses, in SQLite or on a Redis or Valkey server
    keys, origins                  who may use the gateway, and from which web pages
    scheduler                      the threads that prepare requests: short ones first, and abandoned ones end
    body                           a request's bytes, within stated limits
    apis/                          each API's request and reply
    tracing/                       what is known of each request, and the log
    saved                          a request as a file, for `parse` and `render`
    responder                      one HTTP response: its headers, its keep-alives, and a client that leaves
    upstreams                      what each upstream lists, kept up to date
    pool                           the models that are in memory, within a limit
    roster                         the listed models under the names that clients use
    start                          which model is the first, and which errors end the gateway
    contexts                       the context length of a model that is not loaded
    models                         all of those together: a request's model, the list, and health
    handler                        the life of one request
    inspector/                     recent requests in memory, and the page that shows them
    app                            the routes, and the trace that each request leaves
    connection                     a client's socket, which is closed when it stalls
    server                         the port, the processes and their shutdown

One event loop carries every stream, so nothing slow may run on it. A request is decoded and prepared in a thread, and
a model and its tokenizer are loaded in one. Only the requests for that model wait for it.

A token costs one read and one write. The routes take the raw ASGI channel, with no middleware and no queue in between,
so a client that reads slowly holds its own generation back, and one that leaves ends it.

A failure never looks like a finish. It is a status while the headers can still wait, and an error event after that.
"""
