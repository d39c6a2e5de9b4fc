"""From a request to a finished turn, with no HTTP and no API's shapes. The gateway and `toolwire try` both run this.

A request is first prepared: its prompt is rendered and tokenized, and whatever it insists on becomes a grammar, or a
prefill where the engine takes none. That is all computation, so a server does it in a thread. Then the one loop runs:

    engine -> parser -> stop strings -> constraints -> gate -> accumulator -> sink

The accumulator decides where each part of the turn begins and ends. It tells the sink as it goes, and it keeps the
parts. A stream is made from the first and a whole reply from the second, so the two cannot differ.

A call that the parser cannot read ends the *attempt* there. If the client has seen none of it, it is resampled: the
engine goes on from the text before the call, under a grammar or from a prefilled opener. A new parser is fed that text
again, and only what follows it reaches the later stages, which last for the whole turn. If part of the call was sent,
or no resample brings it, the gate from `delivery` hands it back, and the turn ends.

    errors, request, result    what goes in, and what comes out
    rollout                    the tokens of a turn, for a client that trains on them
    defaults                   the operator's values for what a request leaves unsaid
    nesting, schemas           checking JSON against a client's schema, in bounded time
    constraints, stops         the two filters on the parser's events
    media                      which images reach the model
    size, prompt, prepare      from a request to what the engine is asked
    recipients                 messages to a recipient that is no tool, and requests with no tools
    reading                    how the request's output is parsed, now or afterwards
    attempt, resample          one run of the engine and its parser, and what the next one is asked
    transcript                 the attempts' text and times, with each problem at its place
    sink, accumulator          from events to parts
    loop                       one turn, from its first token to its result

What a sink was told is never taken back. So text that may yet be a stop string, or prose in place of a required call,
is held, and so is the start of each call.

Most tokens only add text to the open part. Those pass from the parser to the sink in one call. The loop calls the sink,
and yields nothing, because one more async generator would cost measurably on each token.
"""
