"""Turning messages into the text that a model was trained on.

    traced          text that knows which of its stretches were input
    arguments       a past call's arguments as an object or as text
    sentinels       the words that probes look for
    capabilities    what a renderer can take, as a frozen value
    renderer        the `Renderer` protocol, and running one on a probe
    jinja/          the renderer for a Jinja chat template

A renderer does not mend a conversation. It says what it takes, and `model.prompt` gives it only that.
"""
