"""Which earlier request a request goes on from.

No request names its conversation, and the prompts cannot tell: the case worth showing is the one in which they part at
the start, as when the system prompt holds the time. So a request leaves the fingerprints of its last few messages, and
a later one that has most of those goes on from it. Instructions are left out, since all of an agent's runs share them.
"""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from toolwire.messages.message import INSTRUCTION_ROLES, Message

_TAIL = 6  # Messages.
_ENDS = 200  # Characters at each end of a text.


class Closeness(NamedTuple):
    """The greater is the likelier to be the previous request."""

    has_start: bool  # It has the first of those messages, which tells apart two runs that make the same calls.
    reach: int  # How far into the later request's messages the two agree.
    shared: int


def tail_fingerprints(messages: Sequence[Message]) -> tuple[int, ...]:
    return tuple(islice(_fingerprints(reversed(messages)), _TAIL))


def fingerprint_positions(messages: Sequence[Message]) -> dict[int, int]:
    """A message that is repeated, such as "continue", counts where it first stands."""
    positions: dict[int, int] = {}
    for position, fingerprint in enumerate(_fingerprints(messages)):
        positions.setdefault(fingerprint, position)
    return positions


def closeness(earlier_tail: Sequence[int], positions: Mapping[int, int]) -> Closeness | None:
    """None if they are not of one conversation. The tail has the last message first."""
    shared = [positions[fingerprint] for fingerprint in earlier_tail if fingerprint in positions]
    if 2 * len(shared) <= len(earlier_tail):
        return None
    return Closeness(earlier_tail[-1] in positions, max(shared), len(shared))


def _fingerprints(messages: Iterable[Message]) -> Iterable[int]:
    return (_fingerprint(message) for message in messages if message.role not in INSTRUCTION_ROLES)


def _fingerprint(message: Message) -> int:
    """Not `hash`, which differs from worker to worker. Clients rewrite reasoning, arguments and results, but no id."""
    text = "" if message.call_id else message.text()
    fields = [message.role, message.call_id, text[:_ENDS], text[-_ENDS:], *[call.id for call in message.calls]]
    return zlib.crc32("\0".join(fields).encode(errors="replace"))
