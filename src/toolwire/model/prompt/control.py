"""Keeps the text of messages from acting as the model's control tokens.

Before rendering, a mark goes in after the first character of each control token that the conversation spells. The
rendered prompt then tells the template's own tokens from the quoted ones, whatever the template did with the text.
"""

import json
import re
import secrets
from collections.abc import Collection, Iterable, Mapping

from toolwire.format.markers import literals
from toolwire.format.spec import Format
from toolwire.format.tokens import SURE_TOKEN, TAG, inner_text, is_markup
from toolwire.model.files.sources import AddedToken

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
            outer = literals(*(side for pair in (format.reasoning, *wrappers) for side in (pair.open, pair.close)))
            edges = [text for text in literals(format.end, format.run_on) if is_markup(text) and " " not in text]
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
