"""Headers of messages that markup does not settle: an answer's is empty, and a call's is a mere name."""

import re
from dataclasses import replace

from toolwire.format.markers import stripped
from toolwire.parsing.emitter import Emitter
from toolwire.parsing.limits import MAX_HELD, MAX_LAYOUT
from toolwire.parsing.options import ParserOptions
from toolwire.parsing.scan.lexer import MarkerMatch
from toolwire.parsing.scan.scanners import Peek, Steps
from toolwire.parsing.scan.source import Source
from toolwire.parsing.turn.lookahead import Judgement, Lookahead
from toolwire.parsing.turn.plan import Opener, TurnPlan

_SPACES = Peek(rf"[ \t\r]{{0,{MAX_LAYOUT}}}")
_LIKE_A_TOOL = re.compile(r"[A-Za-z_][\w.:/-]*(?<![.:])", re.ASCII)


class Headers:
    def __init__(
        self, plan: TurnPlan, source: Source, emitter: Emitter, options: ParserOptions, lookahead: Lookahead
    ) -> None:
        self._plan = plan
        self._source = source
        self._emitter = emitter
        self._options = options
        self._lookahead = lookahead
        self._prompt_ends_at_header = True

    def follow(self, prompt: str) -> None:
        """A prompt opens the first message. It may have written that one's empty header too, or more."""
        if self._plan.has_name_headers:
            self._prompt_ends_at_header = prompt.endswith(stripped(self._plan.format.message.open))

    def starts_message(self, offset: int) -> bool:
        if offset == 0:
            return self._prompt_ends_at_header
        openers = stripped(self._plan.format.message.open)
        return self._source.before(offset, max(map(len, openers))).endswith(openers)

    def is_empty(self) -> Steps[bool]:
        """Whether a message starts here with a line break, by which the model says that it is an answer."""
        if not (self._plan.has_name_headers and self.starts_message(self._source.offset)):
            return False
        _, following = yield _SPACES
        return bool(following == "\n")

    def opens_call(self, name: MarkerMatch, opener: Opener, *, starts_message: bool, in_doubt: bool) -> Steps[bool]:
        """A declared name on a line of its own in a header is sure. Otherwise only what follows can tell.

        `in_doubt` says that the message's opener may have been quoted.
        """
        tools = self._options.tools
        word = name.holes.get("name", "")
        is_header = starts_message and (not self._plan.has_name_headers or (yield from self._ends_line(name)))
        if tools is not None and is_header and not in_doubt:
            if tools and self._plan.has_name_headers and word not in tools:
                yield from self._report_undeclared(name, opener)
            return True
        if tools is None and not (is_header and _LIKE_A_TOOL.fullmatch(word)):
            return False
        finding = yield from self._lookahead.fills_message(name, opener, has_header=is_header)
        is_too_long = finding.judgement is Judgement.UNDECIDED and finding.end - name.start >= MAX_HELD
        return finding.judgement is Judgement.REAL or (is_too_long and is_header and tools is not None)

    def _ends_line(self, name: MarkerMatch) -> Steps[bool]:
        self._source.seek(name.text_end)
        _, following = yield _SPACES
        return bool(following == "\n" or "\n" in name.text)

    def _report_undeclared(self, name: MarkerMatch, opener: Opener) -> Steps[None]:
        """With no markup, only its name tells a call from text. So this stays text, though it has a call's shape."""
        if not _LIKE_A_TOOL.fullmatch(name.holes.get("name", "")):
            return
        for_any_name = Lookahead(self._plan, self._source, replace(self._options, tools=None))
        finding = yield from for_any_name.fills_message(name, opener, has_header=True)
        if finding.judgement is Judgement.REAL:
            self._emitter.report("undecided_call", self._source.slice(name.start, finding.end), name.start)

    def is_cut_word(self, rest: MarkerMatch) -> bool:
        """Whether what was cut here is the first word of an answer, and not the start of a tool's name."""
        word = rest.text.strip()
        if not (self._plan.has_name_headers and word[:1].isalnum()):
            return False
        if self._options.tools is None:
            return not (self.starts_message(rest.start) and _LIKE_A_TOOL.fullmatch(word))
        return not any(name.startswith(word) for name in self._options.tools)
