"""A whole turn: reasoning, then text, calls or an answer in JSON, then the end."""

from typing import Literal

from toolwire.format.markers import Marker
from toolwire.format.spec import Format
from toolwire.format.state import reasoning_is_open
from toolwire.grammar.calls import next_message
from toolwire.grammar.markers import marker, present, spaced, stems
from toolwire.grammar.tree import GAP, Node, Prose, Text, choice, lexeme, optional, sequence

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
    """With `free`, the model may answer in its own words, and `triggers` are kept out of those."""

    def __init__(self, format: Format, start: Start, triggers: Marker, *, free: bool) -> None:
        self._format, self._start, self._free, self._triggers = format, start, free, triggers
        self._routed = bool(format.message.open)
        self._stops = stems(format.end, format.message.open, format.message.close)
        parts = (format.reasoning.open, format.reasoning.close, format.content.open, format.content.close)
        markers = (*stems(*parts, format.preamble, format.run_on), *triggers)
        # Inside a message, a header that could be taken for words is words.
        markers = tuple(text for text in markers if not (self._routed and text[0].isalnum()))
        self._content = Text(tuple(dict.fromkeys(self._stops + markers)))
        closers = present(format.content.close) or format.message.close
        self._closer, self._after_content = marker(closers), next_message(format, closers)
        if self._routed and not closers:  # Then only the next message's opener ends a message.
            self._closer, self._after_content = marker(format.message.open), ""
        # An engine knows only some of these as the end, and one that starts the next message's opener is none.
        ends = [end for end in format.end if not any(opener.startswith(end) for opener in format.message.open)]
        self._end = optional(marker(tuple(ends)))
        self._tail = sequence(GAP, self._end)

    def node(self, calls: Node | None, answer: Node | None) -> Node:
        """A part that may not come is None."""
        reasoning, after = self._format.reasoning, self._words(calls) if self._free else self._forced(calls, answer)
        if not present(reasoning.close) or self._start in ("after reasoning", "content"):
            return after
        opener, closer = marker(present(reasoning.open)), marker(present(reasoning.close))
        stops = self._stops + stems(reasoning.close)
        # A call in reasoning is a draft if anything follows it. Where no call may be made, that is not certain.
        text = self._content if self._routed else Text(stops + self._triggers * (self._free and calls is None))
        closed = sequence(lexeme(text, closer), next_message(self._format, reasoning.close))
        # Some models make their calls without closing their reasoning.
        unclosed = (
            [sequence(Prose(Text(stops + self._triggers), calls), self._tail)] if calls and not self._routed else []
        )
        if self._start == "reasoning":
            return choice([sequence(closed, after), *unclosed])
        before = [sequence(self._leading(opener), closed)] if opener != "" else []
        if not self._routed:
            before.append(self._leading(closer))  # Templates that switch reasoning off write its closer alone.
        unclosed = [sequence(self._leading(opener), rest) for rest in unclosed if opener != ""]
        return choice([sequence(optional(choice(before)), after), *unclosed])

    def _forced(self, calls: Node | None, answer: Node | None) -> Node:
        options = []
        if calls is not None:
            # Some formats write their content's markers even round nothing.
            empty = self._opened(GAP, self._closer, self._after_content) if self._closer != "" else ""
            needed = self._start == "content" and self._routed
            options.append(sequence(empty if needed else optional(empty), GAP, calls, self._tail))
        if answer is not None:
            options.append(self._opened(GAP, answer, optional(spaced(self._closer)), self._tail))
        return choice(options)

    def _words(self, calls: Node | None) -> Node:
        text = self._content
        inside = [lexeme(text, self._end)]
        if self._closer != "":
            then_calls = "" if calls is None else optional(sequence(self._after_content, GAP, calls))
            inside.append(sequence(lexeme(text, self._closer), then_calls, self._tail))
        if calls is None:
            return self._opened(choice(inside))
        if not self._routed:
            return self._opened(choice([*inside, sequence(Prose(text, calls), self._tail)]))
        at_once = [] if self._start == "content" else [sequence(GAP, calls, self._tail)]
        return choice([self._opened(choice(inside)), *at_once])

    def _opened(self, *content: Node) -> Node:
        """The content, after its opener. Only a message needs one."""
        spellings = present(self._format.content.open + self._format.preamble)
        opener = self._leading(marker(spellings)) if spellings and self._start != "content" else ""
        return sequence(opener if self._routed else optional(opener), *content)

    def _leading(self, opener: Node) -> Node:
        """Where free text could start too, the whitespace before a marker has to be in one lexeme with it."""
        return lexeme(GAP, opener) if self._free and not self._routed else sequence(GAP, opener)
