"""The three APIs. Each reads a body into a `GenerationRequest`, and spells a turn's parts in its own shapes.

    reading                        `ApiRequest`, and the fields that all three have
    content, tools                 a message's parts, and tools, as far as the three spell them alike
    writing                        `Reply`, `FrameSink`, and frames
    openai/                        what Chat Completions and Responses share
    chat/, responses/, messages/   a `request` and a `reply` each
    table                          the three as the routes see them

No API decides where a part begins or ends. Its sink spells the parts as the accumulator announces them, and its whole
reply spells the same parts from the result.

No `request` module imports the server's libraries, since `toolwire render` reads its file with Chat's.
"""
