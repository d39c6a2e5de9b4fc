"""Whether a marker in prose stands inside Markdown code, where it is talk about a marker."""

import re

from toolwire.parsing.limits import MAX_LAYOUT
from toolwire.parsing.markers import Hit
from toolwire.parsing.readers import NEXT_CHARACTER, Peek, Steps
from toolwire.parsing.source import Source

_REST_OF_FENCE = {mark: Peek(rf"{mark}{{0,{MAX_LAYOUT}}}[\w+#.-]{{0,32}}") for mark in "`~"}
_OPENING_BACKTICK = re.compile(r"(?:\A|[\s(\"'*])`\Z")
_LINE_START = re.compile(r"(?:\A|\n)[ \t>]*(?:[-*+] +|\d+[.)] +)?\Z")


class Quoting:
    """Follows the code fences of one stretch of prose."""

    __slots__ = ("_opened_at", "_source", "_start", "fence")

    def __init__(self, source: Source) -> None:
        self._source = source
        self._start = self._opened_at = source.offset
        self.fence = ""  # The run of marks that opened the fence that we are in.

    def inline(self, hit: Hit) -> bool:
        return bool(_OPENING_BACKTICK.search(self._before(hit, 2)))

    def starts_line(self, hit: Hit) -> bool:
        return bool(_LINE_START.search(self._before(hit, 32)))

    def covers(self, hit: Hit, ends_turn: bool) -> Steps[bool]:
        """Whether a marker that opens no call is only mentioned. The last thing in the output never is."""
        fenced = bool(self.fence) and hit.role != "close"
        mid_sentence = ends_turn and self._before(hit, 1) in (" ", '"', "'")
        inline = self.inline(hit)
        if not (fenced or mid_sentence or inline):
            return False
        _, following = yield NEXT_CHARACTER
        return bool(following) and (
            fenced or (mid_sentence and following in " .,;:)\"'") or (inline and following == "`")
        )

    def read_fence(self, hit: Hit) -> Steps[str]:
        """Reads on from three marks to the end of their run, and gives the whole run."""
        mark = hit.text[0]
        rest, following = yield _REST_OF_FENCE[mark]
        language = rest.lstrip(mark)
        run: str = hit.text + rest.removesuffix(language)
        before = self._before(hit, MAX_LAYOUT)
        starts_line = self.starts_line(hit)
        if not self.fence:
            if starts_line or (language and following in ("\n", "\r")) or (before.rstrip()[-1:] == ":"):
                self.fence, self._opened_at = run, hit.start
        elif run.startswith(self.fence) and not language:
            same_line = hit.start - self._opened_at <= len(before) and "\n" not in before[self._opened_at - hit.start :]
            if starts_line or same_line or following in ("\n", "\r"):
                self.fence = ""
        self._source.seek(hit.start + len(run))
        return run

    def _before(self, hit: Hit, length: int) -> str:
        return self._source.slice(max(self._start, hit.start - length), hit.start)
