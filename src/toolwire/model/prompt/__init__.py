"""From any conversation to the prompt of one model.

    guard           which control tokens the text of a message may not spell
    prompt          `Prompt` and its segments
    conversation    messages traced, and each result put after its call
    teaching        our own words about tools, for a template that has none
    calls, roles    making up for what the renderer cannot take
    splicing        the changes that are made to the rendered text
    builder         all of that in order, then the render

A conversation that the renderer takes as it is passes through unchanged. Each change that is made depends only on the
messages before it, where that is possible, so that a prompt starts with the previous one and the engine's cache holds.
Whatever cannot be kept becomes a note.
"""
