"""Whether a marker in prose stands inside Markdown code or a sentence, where it is talk about a marker."""

import re

from toolwire.parsing.limits import MAX_LAYOUT
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.lexer import MarkerMatch
from toolwire.parsing.scan.scanners import NEXT_CHARACTER, Peek, Steps
from toolwire.parsing.scan.source import Source

_REST_OF_FENCE = {mark: Peek(rf"{mark}{{0,{MAX_LAYOUT}}}[\w+#.-]{{0,32}}") for mark in "`~"}
_OPENING_BACKTICK = re.compile(r"(?:\A|[\s(\"'*])`\Z")
_LINE_START = re.compile(r"(?:\A|\n)[ \t>]*(?:[-*+] +|\d+[.)] +)?\Z")  # Also inside a quote or a list's item.
_INDENTATION = re.compile(r"(?:\A|\n)[ \t]*\Z")
_LEADS_IN = re.compile(r"""(?:[^\s.!?。！？] +|[("'`“‘：「])\Z""")
_PUNCTUATION = re.compile(r"""[.,;:)"'`…”’]""")
_SPACE = Peek(" ?")


class Quoting:
    """Follows the code fences of one stretch of prose. Inline code is only looked for right before a marker."""

    __slots__ = ("_fence", "_opened_at", "_source", "_start")

    def __init__(self, source: Source) -> None:
        self._source = source
        self._start = source.offset
        self._fence = ""  # The run of marks that opened the fence that we are in,
        self._opened_at = 0  # and its offset.

    def is_in_code(self, opener: MarkerMatch) -> bool:
        return bool(self._fence) or self._follows_backtick(opener)

    def starts_line(self, marker: MarkerMatch) -> bool:
        return bool(_LINE_START.search(self._before(marker, 32)))

    def is_mentioned(self, marker: MarkerMatch) -> Steps[bool]:
        """Whether a marker that opens no call is only talked about. The last thing in the output never is."""
        # A fence that was left open must not keep its region from closing.
        fenced = bool(self._fence) and marker.role is not roles.REGION_CLOSE
        after_word = marker.role in (roles.END, roles.RUN_ON) and self._before(marker, 1) in (" ", '"', "'")
        after_backtick = self._follows_backtick(marker)
        if not (fenced or after_word or after_backtick):
            return False
        following = yield NEXT_CHARACTER
        if not following:
            return False
        return fenced or (after_word and following in " .,;:)\"'") or (after_backtick and following == "`")

    def may_quote(self, phrase: MarkerMatch) -> Steps[bool]:
        """Whether a closer that belongs on a line of its own stands in code, or has a sentence round it."""
        if self._fence:
            return True
        before = self._before(phrase, MAX_LAYOUT)
        space, following = yield _SPACE
        if _INDENTATION.search(before):
            return bool(_PUNCTUATION.match(following))
        return bool(_LEADS_IN.search(before) or _PUNCTUATION.match(following) or (space and following.islower()))

    def has_own_line(self, phrase: MarkerMatch) -> Steps[bool]:
        """Outside code, that is."""
        if self._fence or not _INDENTATION.search(self._before(phrase, MAX_LAYOUT)):
            return False
        _, following = yield _SPACE
        return following in ("", "\n", "\r")

    def read_fence(self, marks: MarkerMatch) -> Steps[str]:
        """Reads on from three marks to the end of their run, and gives the whole run."""
        mark = marks.text[0]
        rest, following = yield _REST_OF_FENCE[mark]
        language = rest.lstrip(mark)
        run: str = marks.text + rest.removesuffix(language)
        ends_line = following in ("\n", "\r")
        if not self._fence:
            if self.starts_line(marks) or (language and ends_line) or self._follows_colon(marks):
                self._fence = run
                self._opened_at = marks.start
        elif run.startswith(self._fence) and not language and (ends_line or self._may_close_in_line(marks)):
            self._fence = ""
        self._source.seek(marks.start + len(run))
        return run

    def _may_close_in_line(self, marks: MarkerMatch) -> bool:
        """Marks with text after them close a fence at the start of a line, or on the line that opened it."""
        if self.starts_line(marks):
            return True
        distance = marks.start - self._opened_at
        return distance <= MAX_LAYOUT and "\n" not in self._before(marks, distance)

    def _follows_backtick(self, marker: MarkerMatch) -> bool:
        return bool(_OPENING_BACKTICK.search(self._before(marker, 2)))

    def _follows_colon(self, marker: MarkerMatch) -> bool:
        return self._before(marker, MAX_LAYOUT).rstrip().endswith(":")

    def _before(self, marker: MarkerMatch, length: int) -> str:
        return self._source.slice(max(self._start, marker.start - length), marker.start)
