"""How deeply a client's JSON is nested. Code that recurses through it must ask first."""

import gc


def nests_deeper(value: object, limit: int) -> bool:
    """Goes a level at a time, so it does not recurse itself. The collector lists a level's children at C's speed."""
    level = [value]
    for _ in range(limit):
        level = gc.get_referents(*level)
        if not level:
            return False
    return any(type(node) in (dict, list) for node in level)
