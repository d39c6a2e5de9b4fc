"""A vocabulary of ranked byte strings, which is what tiktoken runs on, as the `tokenizers` library describes one.

tiktoken joins the two neighbours whose joined bytes have the lowest rank. So each way to make a token of two others
is a merge, in the order of the tokens. Which of one token's merges comes first cannot matter: bytes that are still
to become that token always pass through the same two parts.
"""

import re
from collections.abc import Mapping
from typing import Any

# A byte-level vocabulary writes a byte that Latin-1 cannot print as a character from U+0100 on.
_UNPRINTABLE = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
_STAND_INS = {byte: 0x100 + index for index, byte in enumerate(_UNPRINTABLE)}
_BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}
# The two libraries' regex engines disagree on some syntax, such as $ and {1,3}+. On this they agree.
_PORTABLE = re.compile(r"(?:\\p\{\w+\}|\\[sSrnt]|\[\^|\(\?(?:i:|:|!)|\{\d+,\d+\}(?!\+)|\((?!\?)|[\w '/&|\[\])?*+])++")


def is_portable(pattern: str) -> bool:
    """Whether `tokenizers` splits text by this pattern just as tiktoken does."""
    return bool(_PORTABLE.fullmatch(pattern))


def describe_ranks(ids: Mapping[bytes, int], pattern: str) -> dict[str, Any]:
    """The content of a tokenizer.json, without added tokens. `ids` must be in the order of the ranks."""
    if not all(bytes([byte]) in ids for byte in range(256)):
        raise ValueError("some bytes have no token")
    vocabulary = {token.decode("latin-1").translate(_STAND_INS): id for token, id in ids.items()}
    merges = [
        f"{token[:cut]} {token[cut:]}"
        for token in vocabulary
        for cut in range(1, len(token))
        if token[:cut] in vocabulary and token[cut:] in vocabulary
    ]
    split = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Removed", "invert": True}
    return {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [split, _BYTE_LEVEL]},
        "decoder": _BYTE_LEVEL,
        "model": {"type": "BPE", "vocab": vocabulary, "merges": merges, "ignore_merges": True},
    }
