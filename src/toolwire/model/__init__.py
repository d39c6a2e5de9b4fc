"""A model: its files, its chat template, the format that the two show, and the prompts that it is sent.

    sharing          how much of their start two texts or lists have in common
    token_patterns   regular expressions for sets of tokens
    token_ids        ids as an engine is sent them
    files/           what a hub id, a folder or a GGUF file says. No weights are read and none of its code is run.
    template/        a `Renderer` turns messages into text, and says in its `Capabilities` what it can take
    tokenizer        a text's ids
    prompt/          fits any conversation to a renderer, and makes a `Prompt` of what comes out
    detect/          renders probe turns, and chooses the format that parses them back
    training/        token ids with their messages, loss masks, and going on from a rollout
    renderers        which renderer a model gets
    encoders         the renderer and the format of a model that ships a Python encoder
    model            `Model`, which holds all of these

Each line imports only from those above it.

Nothing here goes by a model's name or architecture. Whatever toolwire knows of a template it has found by rendering
small conversations, once, while the model loads. After that a `Model` only reads, so threads may share it.

A prompt knows where each of its characters came from. Text that a message brings is traced on its way in, the
renderer keeps the trace, and the result is cut into segments. That is how a web page which spells `<|im_end|>` stays
text while the template's own `<|im_end|>` ends a turn, whatever the template did with the page in between.
"""
