"""OpenAI's Chat Completions: reading its `request` with its `history`, and writing its `reply`."""
