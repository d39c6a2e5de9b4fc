"""Shapes and a format as a tree, from the smallest part of a turn to the whole.

Rules take markers and spellings from `toolwire.format`, as the parser does. They know no backend, but for one question:
which shapes it can be trusted to compile itself.

    markers            a format's markers, with their holes filled
    strings, numbers   the scalars that fit a shape
    literals           any value, as JSON, as Python or in braces
    json_values        JSON, left to the backend where that is safe
    bodies/            a tool's arguments, in each kind of body
    triggers           what free text must not hold, because the parser would take it for a call
    calls              the calls of a turn, with their wrapper and separators
    turn               reasoning, then text, calls or an answer, then the end
"""
