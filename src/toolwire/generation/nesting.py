"""How deeply a client's JSON is nested. Code that recurses through it must ask first."""

from typing import Any


def nests_deeper(value: object, limit: int) -> bool:
    """Goes a level at a time, so it does not recurse itself."""
    level: list[Any] = [[value]]
    for _ in range(limit + 1):
        level = [
            child
            for node in level
            for child in (node.values() if type(node) is dict else node)
            if type(child) is dict or type(child) is list
        ]
        if not level:
            return False
    return True
