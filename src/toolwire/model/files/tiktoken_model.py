"""A tiktoken.model, as Kimi ships it: on each line a token's bytes in base64, and its rank.

The file does not say how text is split before its bytes are merged, and any pattern gives ids that look right. The
pattern stands in the repository's Python, which is parsed and never run.
"""

import ast
from base64 import b64decode
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from toolwire.model.files.layout import TOKENIZER_CODE, read_file
from toolwire.model.files.python_source import UnreadablePython, literal_text, syntax_tree
from toolwire.model.files.ranks import is_portable

_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
_KIMI_PATTERN = (
    rf"[\p{{Han}}]+|{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}|{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_KIMI_CODE = "tokenization_kimi."
_KIMI_TOKEN = "<|im_middle|>"  # No other vocabulary has it.
_RESERVED = 256  # Ids after the last rank, each of which is a token whether the settings name it or not.


def tiktoken_ranks(text: str, first_added: int) -> dict[bytes, int]:
    """Only the id of the first added token shows that a file was cut at the end of a line."""
    lines = [line.split() for line in text.splitlines() if line.strip()]
    if any(len(line) != 2 or not line[1].isdecimal() for line in lines):
        raise ValueError("each line must hold a token in base64 and its rank")
    ranked = sorted((int(rank), b64decode(token, validate=True)) for token, rank in lines)
    if [rank for rank, _ in ranked] != list(range(len(ranked))):
        raise ValueError("its ranks must count up from 0")
    if len(ranked) != first_added:
        raise ValueError(f"the ranks end at {len(ranked) - 1} and the added tokens start at {first_added}")
    return {token: rank for rank, token in ranked}


def reserved_tokens(path: Path, first_listed: int) -> dict[int, str]:
    """There are none if the settings' tokens do not start among them, since the file is then damaged."""
    count = len(read_file(path).split()) // 2
    ids = range(count, count + _RESERVED)
    return {id: f"<|reserved_token_{id}|>" for id in ids} if first_listed in ids else {}


def split_pattern(folder: Path, settings: Mapping[str, Any], added: Collection[str]) -> str:
    """Empty if the ids would be a guess. `added` are the tokens that the settings list."""
    if not added:
        return ""  # Then only the code knows the control tokens.
    sources = [read_file(path) for path in sorted(folder.glob(TOKENIZER_CODE))]
    if any("unicodedata" in source for source in sources):
        return ""  # The code may normalize the text first.
    stated = {pattern for source in sources for pattern in _stated_patterns(source)}
    if not stated:
        # A copy of a model often leaves the code behind.
        is_kimi = _KIMI_TOKEN in added or _KIMI_CODE in str(settings.get("auto_map"))
        return _KIMI_PATTERN if is_kimi else ""
    pattern, *others = stated
    return pattern if is_portable(pattern) and not others else ""


def _stated_patterns(source: str) -> Iterator[str]:
    """Each value that is assigned to `pat_str`, tiktoken's name for the pattern. One that cannot be read is empty."""
    try:
        tree = syntax_tree(source)
    except UnreadablePython:
        yield ""
        return
    for node in ast.walk(tree):
        match node:
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value) if _is_pattern(target):
                yield literal_text(value)
            case ast.AugAssign(target) if _is_pattern(target):
                yield ""


def _is_pattern(target: ast.expr) -> bool:
    match target:
        case ast.Name(name) | ast.Attribute(_, name):
            return name.lower() == "pat_str"
    return False
