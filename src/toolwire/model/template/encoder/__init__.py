"""The renderer for a model that ships a Python encoder in place of a chat template, as DeepSeek's do.

    constants    the strings that the source holds, read from its syntax tree
    pattern      one of those with its holes, filled without `str.format`
    wording      which constant says what, checked once while the model loads
    layout       the order in which they stand in a dialogue
    renderer     the options, the system prompt, and what the layout can take

The encoder is never run. Each word and marker of a prompt is the encoder's own, and only their layout is written here.
Which layout applies follows from the constants that are there.
"""
