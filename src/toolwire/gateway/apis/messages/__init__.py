"""Anthropic's Messages: reading its `request` and the blocks of its `history`, and writing its `reply`."""
