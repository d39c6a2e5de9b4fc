"""From a request to a finished turn, with no HTTP and no API's shapes. The gateway and `toolwire try` both run this.

A request is first prepared: its prompt is rendered and tokenized, and whatever it insists on becomes a grammar, or a
prefill where the engine takes none. That is all computation, so a server does it in a thread. Then the one loop runs:

    engine -> parser -> stop strings -> constraints -> accumulator -> sink

The accumulator decides where each part of the turn begins and ends. It tells the sink as it goes, and it keeps the
parts. A stream is made from the first and a whole reply from the second, so the two cannot differ.

    errors, request, result    what goes in, and what comes out
    nesting, schemas           checking JSON against a client's schema, in bounded time
    constraints, stops         the two filters on the parser's events
    prompt, prepare            from a request to what the engine is asked
    sink, accumulator          from events to parts
    loop                       one generation, from its first token to its result

What a sink was told is never taken back. So text that may yet be a stop string, or prose in place of a required call,
is held, and a streamed call that turns out malformed ends the generation with an error.

Most tokens only add text to the open part. Those pass from the parser to the sink in one call. The loop calls the sink,
and yields nothing, because one more async generator would cost measurably on each token.
"""
