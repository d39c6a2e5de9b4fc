"""OpenAI's Chat Completions: reading its `request`, and writing its `reply`."""
