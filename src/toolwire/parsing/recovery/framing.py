"""What counts as framing: text round a call's name and values that is markup, sound or damaged, and says nothing.

Markup is told by its words, since a slip may do anything to the punctuation between them.
"""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache

from toolwire.format.catalog.tagged import COMMON_SYNTAXES
from toolwire.format.markers import Marker, holes, literals, split_holes, stems, stripped
from toolwire.format.openers import variants
from toolwire.format.pieces import TAG
from toolwire.format.spec import Format
from toolwire.format.syntax import BodyKind, EnvelopeBody, LiteralBody, Syntax, TaggedBody
from toolwire.parsing.recovery.nearness import is_near

WRAPPER_KEYS = ("arguments", "parameters", "args", "params", "input")  # Under which models put all the arguments.

# Before a name, these say nothing about which tool it is.
_NAMESPACES = ("functions", "function", "tools", "tool", "default_api", "api", "call", "assistant")
# The words of markup that any family may fall back on.
_COMMON_WORDS = (
    *("tool", "tools", "call", "calls", "function", "functions", "invoke", "invocation", "use", "request"),
    *("name", "type", "id", "json", "xml", "python", "code", "response", *WRAPPER_KEYS),
)
QUOTE_REACH = 256  # Characters before a tag.

_WORD = re.compile(r"[^\W_]+")
_UP_TO_CLOSING_MARK = re.compile(r".*[>\])},;`|｜]", re.DOTALL)
_MARK = re.compile(r"[<>\[\](){}|｜`]")
_QUOTE_OUTSIDE_TAG = re.compile(r"""(?:\A|>)[^<]*["']""")
_IN_SENTENCE = re.compile(r"""(?:\S[ ]|(?:\A|\s)[`'"(]+)\Z""")


def follows_words(before: str) -> bool:
    """Whether a tag after this text stands in a sentence or in quotes. The writer never puts one there."""
    return bool(_IN_SENTENCE.search(before[-8:]))


def may_be_quoted(before: str) -> bool:
    """The same, or whether the tag may stand in a string that its line has opened. It only calls for a closer look."""
    if follows_words(before):
        return True
    line = before.rpartition("\n")[2]
    return len(line) < QUOTE_REACH and bool(line.count('"') % 2 or line.count("`") % 2)


class Framing:
    """The markup of one format."""

    def __init__(self, format: Format) -> None:
        self._format = format

    def covers(self, text: str) -> bool:
        return all(map(self._is_markup_word, _WORD.finditer(text)))

    def is_remains(self, text: str) -> bool:
        """Whether the text is what is left of closers. A quote outside a tag may be the rest of a value."""
        return bool(_MARK.search(text)) and self.covers(text) and not _QUOTE_OUTSIDE_TAG.search(text)

    def leading_remains(self, text: str) -> str:
        """As much of the text's start as is remains, or a separator."""
        if self.is_remains(text):
            return text
        prose = next((word for word in _WORD.finditer(text) if not self._is_markup_word(word)), None)
        end = prose.start() if prose else len(text)
        while start := _UP_TO_CLOSING_MARK.match(text, 0, end):
            if self.is_remains(start[0]) or start[0].strip() in (",", ";"):
                return start[0]
            end = start.end() - 1
        return ""

    def holds_own_word(self, text: str) -> bool:
        """Whether there is a word of this format's markers in it, and not only such as any family uses."""
        return any(self._is_own_word(word.lower()) for word in _WORD.findall(text))

    def holds_own_tag(self, text: str) -> bool:
        """Whether there is a tag in it that prose has no use for."""
        return any(tag in text for tag in self.tags)

    def holds_closer(self, text: str) -> bool:
        closers = stripped(tuple(end for each in self._format.calls for end in each.call.close + each.section.close))
        return any(closer in text for closer in closers if TAG.search(closer))

    def holds_argument(self, text: str) -> bool:
        """Whether there is the start of an argument's tag in it."""
        bodies = (syntax.body for syntax in (*self._format.calls, *COMMON_SYNTAXES))
        openers = stems(*(body.argument.open for body in bodies if isinstance(body, TaggedBody) and not body.item))
        return any(opener in text for opener in openers)

    def is_namespace(self, prefix: str, name: str) -> bool:
        """Whether a prefix leaves the tool the same. Any other may name a tool of the same name elsewhere."""
        if prefix[-1:] not in (".", ":", "/"):
            return False
        if prefix[-1] == ":" and self._name_follows_colon:
            return True  # The format's own head looks like a namespace, and its models make up more of them.
        return all(part in _NAMESPACES or part == name for part in re.split(r"[.:/]", prefix[:-1]))

    def ends_in_open_tag(self, text: str) -> bool:
        """Whether the text ends with a tag that lacks its last character, so that a name may be glued to it."""
        return text.endswith(self._open_tags)

    @cached_property
    def tags(self) -> Marker:
        """The single tags in the markers of calls, without those that frame other messages too."""
        format = self._format
        regions = (format.reasoning.open, format.content.open, format.content.close, format.message.close)
        others = "".join(literals(*regions))
        found = (tag for text in literals(*self._markers) for tag in TAG.findall(text))
        return tuple(dict.fromkeys(tag for tag in found if tag not in others and tag not in format.end))

    @cached_property
    def leads(self) -> Marker:
        """How a call may start when its opener is damaged or missing, besides with a tool's name."""
        openers = stems(*(variant.openers for variant in variants(self._format)))
        after_tags = (TAG.sub("\n", text).split() for text in literals(*self._heads, self._format.message.open))
        words = [piece for pieces in after_tags for piece in pieces[:1] if len(piece) > 2]
        without_bracket = [opener[1:] for opener in openers if len(opener) > 4]
        id_prefix = split_holes(self._format.call_id)[:1] if self._format.name_in_id else []
        first_characters = [opener[0] for opener in openers if not opener[0].isalnum()]
        leads = ("<", "[", "{", "```", "functions.", *first_characters, *openers, *without_bracket, *words, *id_prefix)
        return tuple(dict.fromkeys(filter(None, leads)))

    @cached_property
    def name_suffixes(self) -> Marker:
        """The words that follow the name in a call's head, and stick to it when a space or a tag is lost."""
        after_names = (spelling.partition("{name}")[2] for head in self._heads for spelling in head)
        outside_tags = (TAG.sub(" ", text) for text in after_names if TAG.search(text))
        return tuple({word for text in outside_tags for word in text.split() if word.isalpha()})

    @cached_property
    def has_ids(self) -> bool:
        """Whether a word that may be anything stands before the name."""
        return any(holes(spelling)[:2] == ["id", "name"] for head in self._heads for spelling in head)

    @cached_property
    def has_key_tags(self) -> bool:
        """Whether a key has a tag to itself, so that it touches the name if that tag's opener is lost."""
        bodies = (syntax.body for syntax in self._format.calls)
        return any(isinstance(body, TaggedBody) and ">{key}<" in body.argument.open[0] for body in bodies)

    @cached_property
    def has_keyed_envelope(self) -> bool:
        return any(syntax.body.kind is BodyKind.KEYED_ENVELOPE for syntax in self._format.calls)

    @cached_property
    def has_closers(self) -> bool:
        return any(any(syntax.call.close + syntax.section.close) for syntax in self._format.calls[:1])

    @cached_property
    def raw_quote(self) -> str:
        """The marker round a string with no escapes, if the format has such strings."""
        bodies = (syntax.body for syntax in self._format.calls)
        return next((body.quote for body in bodies if isinstance(body, LiteralBody) and body.dialect == "braces"), "")

    def _is_markup_word(self, found: re.Match[str]) -> bool:
        word = found[0].lower()
        words = self._words
        if word in words or word.isdecimal():
            return True
        if any(word[:cut] in words and word[cut:] in words for cut in range(2, min(len(word) - 1, 16))):
            return True
        # Many a short word of prose is one letter away from a word of markup.
        before = found.string[found.start() - 1 : found.start()]
        after = found.string[found.end() : found.end() + 1]
        stands_alone = not before.strip() and after in " \n.,"
        return not stands_alone and self._is_own_word(word)

    def _is_own_word(self, word: str) -> bool:
        return any(is_near(word, meant) for meant in self._own_words)

    @cached_property
    def _name_follows_colon(self) -> bool:
        return any(":{name}" in spelling for head in self._heads for spelling in head)

    @cached_property
    def _heads(self) -> list[Marker]:
        return [marker for syntax in self._format.calls for marker in (syntax.section.open, syntax.call.open)]

    @cached_property
    def _markers(self) -> list[Marker]:
        return [marker for syntax in self._format.calls for marker in _markers_of(syntax)]

    @cached_property
    def _open_tags(self) -> Marker:
        return tuple(text[:-1] for text in literals(*self._heads) if len(text) > 3 and not text[-1].isalnum())

    @cached_property
    def _own_words(self) -> set[str]:
        texts = literals(*self._markers, (self._format.call_id,), self._format.message.open)
        return {word.lower() for text in texts for word in _WORD.findall(text)}

    @cached_property
    def _words(self) -> set[str]:
        bodies = [syntax.body for syntax in self._format.calls if isinstance(syntax.body, EnvelopeBody)]
        keys = (key for body in bodies for key in body.name + body.arguments + body.id)
        return {*self._own_words, *_COMMON_WORDS, *(word for key in keys for word in _WORD.findall(key))}


framing_of = lru_cache(maxsize=128)(Framing)


def _markers_of(syntax: Syntax) -> Iterator[Marker]:
    yield from (syntax.section.open, syntax.call.open, syntax.call.close, syntax.section.close)
    if isinstance(syntax.body, TaggedBody):
        yield from (syntax.body.argument.open, syntax.body.argument.close)
