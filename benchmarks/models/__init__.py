"""Real models on llama-server, alone and behind the gateway. See docs/real-models.md.

Nothing here imports toolwire: a reply is judged as a client sees it, so a fault of the parser cannot excuse itself.
"""
