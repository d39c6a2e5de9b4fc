"""Keeps the text of messages from acting as the model's control tokens.

Before rendering, a mark goes in after the first character of each control token that the conversation spells. The
rendered prompt then tells the template's own tokens from the quoted ones, whatever the template did with the text.
"""

import bisect
import json
import re
import secrets
from collections.abc import Collection, Iterable, Mapping
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from toolwire.errors import ModelError
from toolwire.files import read_text
from toolwire.format.spec import Format
from toolwire.model.markers import SURE_TOKEN, TAG, inner_text, is_markup, literals
from toolwire.model.sources import AddedToken

ZERO_WIDTH_SPACE = "\u200b"
_MAX_TOKEN = 200
_MAX_ERASURES = 4

# Rare ideographs, which no escaping, trimming or change of case touches. The mark never leaves the process.
MARK = "".join(chr(0x20000 + secrets.randbelow(0xA000)) for _ in range(4))
_ESCAPED_MARK = json.dumps(MARK)[1:-1]


def _tree(tokens: Collection[str]) -> str:
    """A pattern for these tokens that shares their prefixes, since a vocabulary may have thousands."""
    if "" in tokens:
        return ""
    branches: dict[str, list[str]] = {}
    for token in tokens:
        branches.setdefault(token[0], []).append(token[1:])
    patterns = [re.escape(first) + _tree(rests) for first, rests in branches.items()]
    return patterns[0] if len(patterns) == 1 else f"(?:{'|'.join(patterns)})"


class _Marking:
    def __init__(self, tokens: Iterable[str], erased: Collection[str], *, by_shape: bool) -> None:
        # Arguments kept as JSON text spell a token's quotes with a backslash.
        spellings = {text for token in tokens for text in (token, json.dumps(token, ensure_ascii=False)[1:-1])}
        rests: dict[str, list[str]] = {}
        for token in spellings:
            if 1 < len(token) < _MAX_TOKEN:
                rests.setdefault(token[0], []).append(token[1:])
        # Only the first character is consumed, so that a token inside another is found too.
        patterns = [f"{re.escape(first)}(?={_tree(rest)})" for first, rest in rests.items()]
        patterns += [r"<(?=[|｜][^<>\s]{1,60}[|｜]>)"] * by_shape
        self._pattern = re.compile("|".join(patterns) or "(?!)")
        self._erased = re.compile("|".join(map(re.escape, erased)) or "(?!)")
        firsts = re.escape("<" + "".join(rests))
        self._split = erased and re.compile(rf"[{firsts}](?=[^\s{firsts}]{{0,60}}?(?:{self._erased.pattern}))")

    def __call__(self, text: str) -> str:
        text = self._pattern.sub(lambda first: first[0] + MARK, text)
        return self._split.sub(self._mark_if_joined, text) if self._split else text

    def _mark_if_joined(self, first: re.Match[str]) -> str:
        """A template that erases a word from the middle of a token would put the token together."""
        text = first.string[first.start() : first.start() + _MAX_TOKEN].partition(" ")[0]
        for _ in range(_MAX_ERASURES):
            text, erasures = self._erased.subn("", text, count=1)
            if not erasures:
                return first[0]
            if self._pattern.match(text):
                break
        return first[0] + MARK


class ControlTokens:
    """`turns` marks the tokens that open or close a turn. `all` also marks the markup inside one, such as <think>."""

    def __init__(
        self,
        format: Format,
        added: Mapping[str, AddedToken],
        named: Iterable[str],
        source: str,
        skeleton: str,
        erased: Collection[str],
    ) -> None:
        """`skeleton` is the template's render of a conversation with no tools, which shows its role markers."""
        inner = inner_text(format)
        turns = {*named, *(text for text, token in added.items() if token.special)}
        if added:
            used = "\n".join([inner, source, *format.end, *format.run_on])
            markup = {text for text in added if is_markup(text) and (text in used or SURE_TOKEN.fullmatch(text))}
            roles = {text for text in markup if text in skeleton or text in format.end or SURE_TOKEN.fullmatch(text)}
        else:
            # With no vocabulary to ask, inner tags such as <parameter> are left alone: ordinary files are full of them.
            wrappers = [syntax.section if syntax.section.open else syntax.call for syntax in format.calls]
            outer = literals(side for pair in (format.reasoning, *wrappers) for side in (pair.open, pair.close))
            edges = [text for text in literals([format.end, format.run_on]) if is_markup(text) and " " not in text]
            markup = {*TAG.findall("\n".join(outer)), *SURE_TOKEN.findall(inner + source), *edges}
            markup |= {f"</{text[1:]}" for text in edges if TAG.fullmatch(text)}
            roles = {*TAG.findall(skeleton), *(text for text in edges if text in skeleton or text in format.end)}
            turns |= set(SURE_TOKEN.findall(source)) - set(SURE_TOKEN.findall(inner))
        turns |= {text for text in roles if text not in inner or format.message.open}
        self.turns = _Marking(turns, erased, by_shape=not added)
        self.all = _Marking(turns | markup, erased, by_shape=not added)


def defused(marked: str) -> str:
    return _settled(marked).replace(MARK, ZERO_WIDTH_SPACE)


def _settled(marked: str) -> str:
    return marked.replace(_ESCAPED_MARK, MARK)


class Encoder:
    """Token ids for a marked prompt. It uses the batch methods, since only they release the GIL."""

    def __init__(self, path: Path) -> None:
        from tokenizers import AddedToken, Tokenizer

        try:
            self.tokenizer: Tokenizer = Tokenizer.from_str(read_text(path, ModelError))
        except Exception as cause:  # The library raises nothing more exact.
            raise ModelError(f"{path} is not a usable tokenizer: {cause}") from None
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        self._added = {id: token.content for id, token in self.tokenizer.get_added_tokens_decoder().items()}
        # The same tokenizer, with the mark as its only added token.
        self._plain = Tokenizer(self.tokenizer.model)
        for stage in "normalizer", "pre_tokenizer":
            if (value := getattr(self.tokenizer, stage)) is not None:
                setattr(self._plain, stage, value)
        self._plain.add_tokens([AddedToken(MARK, normalized=False)])
        self._mark_id = self._plain.token_to_id(MARK)

    def encode(self, marked: str) -> list[int]:
        pieces = _settled(marked).split(MARK)
        text = "".join(pieces)
        if len(pieces) == 1:
            return list(self.tokenizer.encode_batch_fast([text], add_special_tokens=False)[0].ids)
        marks = list(accumulate(map(len, pieces[:-1])))
        encoding = self.tokenizer.encode_batch([text], add_special_tokens=False)[0]
        ids: list[int] = []
        # Text between two of the template's own tokens is encoded by itself, so only such a stretch can change.
        start, kept, quoted = 0, 0, False
        for id, (left, right) in zip(encoding.ids, encoding.offsets, strict=True):
            if id in self._added and bisect.bisect_right(marks, left) < bisect.bisect_left(marks, right):
                quoted = True
            elif id in self._added and self._added[id].strip() in text[left:right]:
                if quoted:
                    ids[kept:] = self._as_text(text, start, left, marks)
                start, kept, quoted = right, len(ids) + 1, False
            ids.append(id)
        if quoted:
            ids[kept:] = self._as_text(text, start, len(text), marks)
        return ids

    def _as_text(self, text: str, start: int, end: int, marks: list[int]) -> list[int]:
        ids = self._encode_plainly([text[start:end]], first=start == 0)
        if any(id in self._added for id in ids):
            # Some vocabularies reach a control token from plain text too. Cutting at the marks prevents that.
            cuts = [start, *marks[bisect.bisect_right(marks, start) : bisect.bisect_left(marks, end)], end]
            ids = self._encode_plainly([text[a:b] for a, b in pairwise(cuts)], first=start == 0)
        return ids

    def _encode_plainly(self, pieces: list[str], *, first: bool) -> list[int]:
        # A leading mark keeps the tokenizer from taking the text for the start of a prompt, and adding a space.
        encoding: Any = self._plain.encode_batch_fast([MARK * (not first) + MARK.join(pieces)])[0]
        return [id for id in encoding.ids if id != self._mark_id]
