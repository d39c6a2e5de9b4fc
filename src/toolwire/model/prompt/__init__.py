"""From any conversation to the prompt of one model.

    guard           which control tokens the text of a message may not spell
    defusing        keeping such a token from a reader that takes only text
    prompt          `Prompt` and its segments
    plain           the one shape that the gateway gives to every API's messages
    conversation    messages traced, and each result put after its call
    teaching        our own words about tools, for a template that has none
    schemas         tools' schemas, rewritten so that the renderer shows all that they say
    calls, roles    making up for what the renderer cannot take
    images          the same for an image in a tool's result
    splicing        the changes that are made to the rendered text
    history         all that is done to the messages, in order
    cache           the latest turn of each recent conversation
    builder         the tools, the history, the render and the ids

A conversation that the renderer takes as it is passes through unchanged. Each change that is made depends only on the
messages before it, where that is possible, so that a prompt starts with the previous one and the engine's cache holds.
Whatever cannot be kept becomes a note.

An agent sends its whole history on every turn, so each step starts from what it made for the last one, if it can prove
that this gives the same: `history` where the messages go on from a settled place, the template where a loop has read
nothing that changed, and `Prompt` and the tokenizer where the new text starts with the old. Otherwise it starts afresh.
"""
