"""Turning messages into the text that a model was trained on.

    traced          text that knows which of its stretches were input
    arguments       a past call's arguments as an object or as text
    memo            what a render leaves for the conversation's next turn
    sentinels       the words that probes look for
    capabilities    what a renderer can take, as a frozen value
    renderer        the `Renderer` protocol, and running one on a probe
    jinja/          the renderer for a Jinja chat template
    encoder/        the renderer for a Python encoder, made of its constants
    harmony/        wraps a template that imitates `openai-harmony`, and writes what that library does
    typescript/     wraps a template that takes its tools ready-made in TypeScript

A renderer does not mend a conversation. It says what it takes, and `model.prompt` gives it only that.
"""
