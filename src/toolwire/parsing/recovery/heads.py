"""The way through framing to a declared name, and from there to the arguments. The first word of prose ends it."""

import re
from collections.abc import Mapping

from toolwire.format.spelling import MAX_NAME
from toolwire.messages.tools import Tool
from toolwire.parsing.limits import MAX_FRAMING, MAX_LAYOUT
from toolwire.parsing.recovery.fitting import Unreadable, declared_name
from toolwire.parsing.recovery.framing import WRAPPER_KEYS, Framing
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.lexer import Lexer
from toolwire.parsing.scan.roles import MarkerRole
from toolwire.parsing.scan.scanners import NEXT_CHARACTER, Expect, Peek, Steps
from toolwire.parsing.scan.source import Source
from toolwire.parsing.values.schema import ANYTHING, ValueSchema

OPENERS = (roles.SECTION_OPEN, roles.CALL_OPEN)

_BEFORE_NAME = Peek(rf"[^\w<\[\]]{{0,{MAX_LAYOUT}}}")
_AFTER_NAME = Peek(rf"[^\w<\[\]({{]{{0,{MAX_LAYOUT}}}")
_WORD = Peek(rf"[\w.:/-]{{0,{MAX_NAME}}}")
_PHRASE = Peek(rf"[\w -]{{0,{MAX_NAME}}}")
_DATA_LANGUAGES = ("json", "xml", "tool_call", "tool_code")  # A fence of any other holds code for the user.
_COUNTER = re.compile(r"(?::[0-9]*)?[./-]?")
_COLON_AND_QUOTE = re.compile(r"""["']\s*:\s*(?=["'])""")


class Head:
    """What stands before one call's arguments. It is filled in as it is read, so a failure shows how far it got."""

    def __init__(self, source: Source, framing: Framing, tools: Mapping[str, Tool], stops: Lexer) -> None:
        self.start = source.offset
        self.name = ""
        self.name_end = self.start
        self.schema = ANYTHING
        self.braces: list[int] = []  # The offsets of those before the name. One may open an envelope.
        self.literal_start: int | None = None
        self.is_keyed = False  # The name is an object's first key.
        self.has_tags = False  # A tag follows the name: an argument's, or a closer.
        self.openers: set[MarkerRole] = set()  # The kinds of sound opener in it.
        self._stops = stops
        self._source = source
        self._framing = framing
        self._tools = tools
        self._may_skip_id = framing.has_ids

    def read(self) -> Steps[None]:
        """Raises `Unreadable` at prose before the name. It finds no name if an envelope has its arguments first."""
        yield from self._read_to_name()
        if self.name:
            self.name_end = self._source.offset
            self.schema = ValueSchema(self._tools[self.name].parameters)
            yield from self._read_to_arguments()

    def _read_to_name(self) -> Steps[None]:
        source = self._source
        previous = ""
        while source.offset - self.start < MAX_FRAMING:
            start = source.offset
            punctuation = yield from self._take_punctuation(_BEFORE_NAME)
            if punctuation is None:
                break
            if self.braces and previous in WRAPPER_KEYS and "{" in punctuation:
                return
            self.braces += [start + at for at, character in enumerate(punctuation) if character == "{"]
            word, following = yield _WORD
            if word and punctuation.endswith("```") and following in ("\n", "\r"):
                if word not in _DATA_LANGUAGES:
                    break
                source.seek(source.offset + len(word))
                continue
            if (yield from self._take_name(word)):
                self.is_keyed = punctuation.strip() in ('{"', '[{"')
                return
            if not self._take_framing(word, previous, surroundings=punctuation[-1:] + word + following):
                break
            previous = word
        raise Unreadable

    def _read_to_arguments(self) -> Steps[None]:
        source = self._source
        keys = self.schema.keys
        previous = ""
        while source.offset - self.start < 2 * MAX_FRAMING:
            start = source.offset
            punctuation = yield from self._take_punctuation(_AFTER_NAME)
            if punctuation is None:
                self.has_tags = True
                return
            self.has_tags = self.has_tags or "<" in punctuation
            if previous in WRAPPER_KEYS and (colon := _COLON_AND_QUOTE.match(punctuation)):
                self.literal_start = start + colon.end()  # Arguments that were encoded twice.
                return
            if (yield NEXT_CHARACTER) in ("{", "("):
                self.literal_start = source.offset
                return
            word, following = yield _WORD
            if word in keys or not self._take_framing(word, previous, surroundings=punctuation[-1:] + word + following):
                self.has_tags = self.has_tags or following == "<"
                return
            previous = word

    def _take_punctuation(self, run: Peek) -> Steps[str | None]:
        """Gives None at a marker that ends the call. So nothing waits for text that comes after the call."""
        source = self._source
        start = source.offset
        while source.offset - start < MAX_LAYOUT:
            plain, following = yield run
            bracket = source.offset + len(plain)
            source.seek(bracket)
            if following not in ("<", "[", "]"):
                break
            marker = yield Expect(self._stops)
            if marker.role in OPENERS:
                self.openers.add(marker.role)
            elif marker.role is roles.OTHER:
                source.seek(bracket + 1)
            else:
                return None
        return source.slice(start, source.offset)

    def _take_framing(self, word: str, previous: str, surroundings: str) -> bool:
        """Some formats write the name twice, and an id may be any word."""
        if not word:
            return False
        is_name = bool(self.name) and declared_name(word, self._tools, self._framing) == self.name
        if not (is_name or self._framing.covers(surroundings) or previous.lower().endswith("id")):
            if self.name or not self._may_skip_id:
                return False
            self._may_skip_id = False
        self._source.seek(self._source.offset + len(word))
        if is_name:
            self.name_end = self._source.offset
        return True

    def _take_name(self, word: str) -> Steps[bool]:
        source = self._source
        start = source.offset
        for name in sorted((name for name in self._tools if name in word), key=len, reverse=True):
            before, _, after = word.rpartition(name)
            if self._may_precede_name(before, name, start) and self._may_follow_name(after, name):
                self.name = name
                source.seek(start + len(before + name))
                return True
        if word and any(name.startswith((word + "_", word + " ")) for name in self._tools):
            phrase, _ = yield _PHRASE
            if spaced := declared_name(phrase, self._tools, self._framing):
                self.name = spaced
                source.seek(start + len(phrase))
                return True
        return False

    def _may_precede_name(self, glued: str, name: str, offset: int) -> bool:
        """Other letters would make it another tool's name."""
        framing = self._framing
        if not glued or framing.is_namespace(glued, name):
            return True
        is_misspelt_prefix = glued[-1] == "." and framing.covers(glued + ">") and framing.holds_own_word(glued)
        return is_misspelt_prefix or framing.ends_in_open_tag(self._source.before(offset, 64) + glued)

    def _may_follow_name(self, glued: str, name: str) -> bool:
        if _COUNTER.fullmatch(glued) or glued in self._framing.name_suffixes:
            return True
        is_key = self._framing.has_key_tags and glued in ValueSchema(self._tools[name].parameters).keys
        return is_key or any(tag[1:-1] == glued for tag in self._framing.tags)
