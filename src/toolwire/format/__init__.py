"""What a format is, and the only code that takes a marker apart or knows a spelling.

A format says how one model family writes a turn. It is frozen data with no regexes and no callbacks, so the parser,
the stop rule, the writer and the grammar can all be made from it, and a user can keep it in a JSON file.

    markers                  a marker: its spellings, holes, stem and layout
    syntax                   one way to write calls, and the kinds of body
    checks, storage, spec    a whole `Format`, what it must satisfy, and its file
    spelling, ids            how keys, strings and ids are spelled
    headers                  messages whose header is a mere name, or empty
    openers, state, tokens   what follows from a format: where a call may begin, where a prompt leaves the model,
                             and which tokens its markers are made of
    catalog/, registry       the model families, and finding one by name
    writer                   a turn as the text that a model would have written
    response_template/       to and from transformers' description of a checkpoint's output

Each line imports only from those above it. A rule that two of the parser, the writer and the grammar need belongs
here, since they must agree on it.
"""
