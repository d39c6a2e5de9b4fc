"""A whole turn: reasoning, then text, calls or an answer in JSON, then the end."""

from typing import Literal

from toolwire.format.spec import Format, Marker
from toolwire.grammar.calls import next_message
from toolwire.grammar.markers import marker, present, spaced, stems
from toolwire.grammar.tree import GAP, Node, Prose, Text, choice, lexeme, optional, sequence
from toolwire.parsing.prompt import reasoning_is_open

Start = Literal["turn", "reasoning", "after reasoning", "content"]


def start_after(format: Format, prompt: str) -> Start:
    """Where the prompt leaves the model."""
    if reasoning_is_open(format, prompt):
        return "reasoning"
    tail = prompt[-256:].rstrip()
    if tail.endswith(_stripped(format.content.open)):
        return "content"
    return "after reasoning" if not format.message.open and tail.endswith(_stripped(format.reasoning.close)) else "turn"


def _stripped(spellings: Marker) -> Marker:
    return tuple(spelling.strip() for spelling in present(spellings))


class Turn:
    """`triggers` are kept out of free text. A part that is not wanted is None."""

    def __init__(self, format: Format, start: Start, triggers: Marker) -> None:
        self._format, self._start = format, start
        self._routed = bool(format.message.open)
        self._stops = stems(format.end, format.message.open, format.message.close)
        parts = (format.reasoning.open, format.reasoning.close, format.content.open, format.content.close)
        markers = (*stems(*parts, format.preamble, format.run_on), *triggers)
        # Inside a message, a header that could be taken for words is words.
        markers = tuple(text for text in markers if not (self._routed and text[0].isalnum()))
        self._content = Text(tuple(dict.fromkeys(self._stops + markers)))
        # An engine knows only some of these as the end, and one that starts the next message's opener is none.
        ends = [end for end in format.end if not any(opener.startswith(end) for opener in format.message.open)]
        self._end = marker(tuple(ends))
        self._tail = sequence(GAP, optional(self._end))

    def node(self, calls: Node | None, answer: Node | None, *, free: bool) -> Node:
        if free:
            return sequence(self._reasoning(), self._free(calls))
        format, options = self._format, []
        if calls is not None:
            # Some formats write their content's markers even round nothing.
            empty = self._opened(self._close_content()) if format.content.close or self._routed else ""
            needed = self._start == "content" and self._routed
            options.append(sequence(empty if needed else optional(empty), GAP, calls, self._tail))
        if answer is not None:
            options.append(self._opened(GAP, answer, optional(spaced(self._content_closer())), self._tail))
        return sequence(self._reasoning(), choice(options))

    def _reasoning(self) -> Node:
        reasoning = self._format.reasoning
        if not present(reasoning.close) or self._start in ("after reasoning", "content"):
            return ""
        closer, follows = marker(present(reasoning.close)), next_message(self._format, reasoning.close)
        rest = sequence(lexeme(Text(self._stops + stems(reasoning.close)), closer), follows)
        if self._start == "reasoning":
            return rest
        whole = sequence(lexeme(GAP, marker(present(reasoning.open))), rest) if present(reasoning.open) else ""
        # Templates that switch reasoning off write its closer alone.
        return optional(whole if self._routed else choice([whole, lexeme(GAP, closer)]))

    def _free(self, calls: Node | None) -> Node:
        text, closer = self._content, self._content_closer()
        inside = [lexeme(text, optional(self._end))]
        if closer != "":
            after = [self._tail]
            if calls is not None:
                after.append(sequence(next_message(self._format, self._closers()), GAP, calls, self._tail))
            inside.append(sequence(lexeme(text, closer), choice(after)))
        if calls is None:
            return self._opened(choice(inside))
        if not self._routed:
            return self._opened(choice([*inside, sequence(Prose(text, calls), self._tail)]))
        at_once = [] if self._start == "content" else [sequence(GAP, calls, self._tail)]
        return choice([self._opened(choice(inside)), *at_once])

    def _opened(self, *content: Node) -> Node:
        """The content, after its opener. Only a message needs one."""
        spellings = present(self._format.content.open + self._format.preamble)
        opener = lexeme(GAP, marker(spellings)) if spellings and self._start != "content" else ""
        return sequence(opener if self._routed else optional(opener), *content)

    def _closers(self) -> Marker:
        return present(self._format.content.close) or self._format.message.close

    def _content_closer(self) -> Node:
        return marker(self._closers())

    def _close_content(self) -> Node:
        return sequence(spaced(self._content_closer()), next_message(self._format, self._closers()))
