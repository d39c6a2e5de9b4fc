"""Regular expressions for sets of tokens."""

import os
import re
from collections.abc import Collection, Iterable

MAX_TOKEN = 200  # Characters.


def any_of(tokens: Collection[str]) -> str:
    """A pattern for the longest of these tokens. It shares their prefixes, since a vocabulary may have thousands."""
    branches = []
    for group in by_first_character(token for token in tokens if 0 < len(token) < MAX_TOKEN).values():
        shared = os.path.commonprefix(group)  # noqa: RUF071  It is characters that are meant.
        rests = [token.removeprefix(shared) for token in group]
        branches.append(re.escape(shared) + (any_of(rests) if any(rests) else ""))
    pattern = "|".join(branches) or "(?!)"
    return f"(?:{pattern})?" if "" in tokens else f"(?:{pattern})"


def by_first_character(tokens: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for token in tokens:
        groups.setdefault(token[0], []).append(token)
    return groups
