"""Whether one short text is a misspelling of another."""


def is_near(written: str, meant: str) -> bool:
    """A longer text may be further off. One of two characters or fewer has no misspelling."""
    return _within(written, meant, edits=0 if len(meant) < 3 else 1 if len(meant) < 8 else 2)


def _within(a: str, b: str, edits: int) -> bool:
    """An edit adds, drops or changes a character, or swaps two neighbours."""
    if a == b:
        return True
    if not edits or abs(len(a) - len(b)) > edits:
        return False
    same = 0
    while same < min(len(a), len(b)) and a[same] == b[same]:
        same += 1
    a = a[same:]
    b = b[same:]
    rests = [(a[1:], b), (a, b[1:]), (a[1:], b[1:])]
    if a[:2] == b[1::-1]:
        rests.append((a[2:], b[2:]))
    return any(_within(rest_of_a, rest_of_b, edits - 1) for rest_of_a, rest_of_b in rests)
