"""Keeps the text of messages from acting as the model's control tokens.

There are two kinds. Turn tokens open or close a turn, and no message may spell them. Markup, such as `<think>` or
`<tool_call>`, stands inside a turn. The operator and the model may write it, and users and tools may not.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from toolwire.format.markers import literals
from toolwire.format.spec import Format
from toolwire.format.syntax import LiteralBody
from toolwire.format.tokens import SURE_TOKEN, TAG, inner_text, is_markup
from toolwire.messages.data import copy_data
from toolwire.model.files.model_files import AddedToken
from toolwire.model.template import traced
from toolwire.model.template.traced import Origin
from toolwire.model.token_patterns import any_of, by_first_character

_REST_BY_SHAPE = r"[|｜][^<>\s]{1,60}[|｜]>"  # Of <|this|>, which is taken for a token where no vocabulary says.
_TAG_OF_SEVERAL_WORDS = re.compile(r"</?[A-Za-z]{1,30}(?:_[A-Za-z]{1,30}){1,5}>")


class TokenSet:
    def __init__(self, tokens: Iterable[str], *, by_shape: bool) -> None:
        self._tokens = sorted(token for token in tokens if len(token) > 1)
        self._by_shape = by_shape

    def including(self, tokens: Iterable[str]) -> "TokenSet":
        return TokenSet({*self._tokens, *tokens}, by_shape=self._by_shape)

    def find(self, text: str, start: int = 0) -> Iterator[tuple[int, int]]:
        """The start and the end of each token in the text, also of one that begins inside another."""
        return ((found.start(), found.end(found.lastindex or 0)) for found in self.pattern.finditer(text, start))

    def starts_at(self, text: str, offset: int) -> bool:
        return bool(self.pattern.match(text, offset))

    def at_start(self, text: str) -> str:
        """The token that the text starts with, if any."""
        found = self.pattern.match(text)
        return text[: found.end(found.lastindex or 0)] if found else ""

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """It consumes only a token's first character, and captures the rest."""
        patterns = [
            f"{re.escape(first)}(?=({any_of([token[1:] for token in group])}))"
            for first, group in by_first_character(self._tokens).items()
        ]
        if self._by_shape:
            patterns.append(f"<(?=({_REST_BY_SHAPE}))")
        return re.compile("|".join(patterns) or "(?!)")


@dataclass(frozen=True)
class Guard:
    in_trusted: TokenSet
    in_untrusted: TokenSet  # It holds the other.

    def trace(self, text: str, origin: Origin) -> str:
        """The text as input, with a break in each token that it may not spell."""
        tokens = self.in_trusted if origin.trusted else self.in_untrusted
        if not tokens.pattern.search(text):
            return traced.trace(text, origin)
        return traced.trace_with_breaks(text, origin, (start + 1 for start, _ in tokens.find(text)))

    def trace_data(self, data: object, origin: Origin) -> Any:
        """A copy of JSON data, with each string traced."""
        return copy_data(data, _Memo(self, origin).__getitem__)

    def including(self, tokens: Collection[str]) -> "Guard":
        """One that lets nobody spell these either."""
        return Guard(self.in_trusted.including(tokens), self.in_untrusted.including(tokens))

    def turns_only(self) -> "Guard":
        """One that lets anyone write markup."""
        return Guard(self.in_trusted, self.in_trusted)


class _Memo(dict[str, str]):
    """Traced strings by their text. Most of a schema is the same few words again."""

    def __init__(self, guard: Guard, origin: Origin) -> None:
        self._guard = guard
        self._origin = origin

    def __missing__(self, text: str) -> str:
        self[text] = made = self._guard.trace(text, self._origin)
        return made


@dataclass(frozen=True)
class _Sorted:
    """Candidates for the two kinds."""

    turn_tokens: set[str]
    role_markers: set[str]  # These are turn tokens too, unless the format also uses them inside a turn.
    markup: set[str]


def guard_for(format: Format, added: Mapping[str, AddedToken], named: Iterable[str], source: str, chat: str) -> Guard:
    """`named` are tokens such as BOS and the stop markers.

    `source` is the template's text, and `chat` its render of a conversation with no tools, which shows the roles.
    """
    found = _from_vocabulary(format, added, source, chat) if added else _from_shapes(format, source, chat)
    inner = inner_text(format)
    turn_tokens = {*named, *found.turn_tokens}
    turn_tokens |= {marker for marker in found.role_markers if format.routed or marker not in inner}
    return Guard(TokenSet(turn_tokens, by_shape=not added), TokenSet(turn_tokens | found.markup, by_shape=not added))


def _from_vocabulary(format: Format, added: Mapping[str, AddedToken], source: str, chat: str) -> _Sorted:
    """An added token that neither the template nor the format uses, such as <table>, is an ordinary word."""
    used = "\n".join([inner_text(format), source, *format.end, *format.run_on])
    markup = {text for text in added if is_markup(text) and (text in used or SURE_TOKEN.fullmatch(text))}
    return _Sorted(
        turn_tokens={text for text, token in added.items() if token.special},
        role_markers={text for text in markup if text in chat or text in format.end or SURE_TOKEN.fullmatch(text)},
        markup=markup,
    )


def _from_shapes(format: Format, source: str, chat: str) -> _Sorted:
    """With no vocabulary to ask, tags of one word such as <name> are left alone: ordinary files are full of them."""
    inner_tokens = set(SURE_TOKEN.findall(inner_text(format)))
    source_tokens = set(SURE_TOKEN.findall(source))
    outer_pairs = [format.reasoning, *(syntax.wrapper for syntax in format.calls)]
    outer_tags = TAG.findall("\n".join(literals(*(pair.open + pair.close for pair in outer_pairs))))
    enders = [text for text in literals(format.end, format.run_on) if is_markup(text) and " " not in text]
    closers_of_enders = [f"</{text[1:]}" for text in enders if TAG.fullmatch(text)]
    quotes = [syntax.body.quote for syntax in format.calls if isinstance(syntax.body, LiteralBody)]
    own_tags = [*_TAG_OF_SEVERAL_WORDS.findall(source), *filter(is_markup, quotes)]
    roles = {*TAG.findall(chat), *(text for text in enders if text in chat or text in format.end)}
    return _Sorted(
        turn_tokens=source_tokens - inner_tokens,
        role_markers=roles | _opening_marker(chat, roles),
        markup={*outer_tags, *own_tags, *inner_tokens, *source_tokens, *enders, *closers_of_enders},
    )


def _opening_marker(chat: str, roles: Collection[str]) -> set[str]:
    """A template may spell out its BOS before the first role, in any shape."""
    opening = chat[: min((chat.index(role) for role in roles if role in chat), default=0)]
    return {opening} if is_markup(opening) and opening.split() == [opening] else set()
