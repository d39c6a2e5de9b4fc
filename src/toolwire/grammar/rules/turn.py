"""A whole turn: reasoning, then text, calls or an answer in JSON, then the end.

In a routed format each of those parts is a message, whose header is required. In any other, free text runs straight
into a call, and only a trigger shows where the one ends and the other begins.
"""

from typing import NamedTuple

from toolwire.format.headers import blank_header, reasons_in_messages
from toolwire.format.markers import Marker, exact_stems, is_present, present
from toolwire.format.spec import Format
from toolwire.format.state import PromptState
from toolwire.grammar.rules.markers import before_call, marker_lexeme, next_message, spaced
from toolwire.grammar.tree import EMPTY, GAP, FreeText, Node, TextUntil, concat, either, lexeme, optional


class TurnOptions(NamedTuple):
    """What may follow the reasoning. A part that may not is empty."""

    calls: Node
    answer: Node
    free_text: bool  # The model may answer in its own words, or say some before its calls.


class TurnRules:
    def __init__(self, format: Format, state: PromptState, triggers: Marker, options: TurnOptions) -> None:
        self._format = format
        self._routed = format.routed
        # Where an answer's header is only a line break, nothing else tells its first word from a call's name.
        self._blank_header = blank_header(format)
        self._before_call = before_call(format)
        self._state = state
        self._triggers = triggers
        self._options = options
        self._message_ends = exact_stems(format.end, format.message.open, format.message.close)
        self._content_text = FreeText(self._not_in_content())
        self._content_closer, self._after_content = _content_closing(format)
        self._end = optional(marker_lexeme(_ends_of_turn(format)))
        self._tail = concat(GAP, self._end)

    def turn(self) -> Node:
        reply = self._free_reply() if self._options.free_text else self._forced_reply()
        may_reason = self._state in (PromptState.TURN, PromptState.REASONING)
        if not may_reason or not is_present(self._format.reasoning.close):
            return reply
        if self._state is PromptState.REASONING:
            return self._open_reasoning_before(reply)
        return self._optional_reasoning_before(reply)

    def rest_of_turn(self) -> Node:
        """From a place where calls begin, whatever came before it."""
        return concat(self._before_call, self._options.calls, self._tail)

    # Reasoning

    def _open_reasoning_before(self, reply: Node) -> Node:
        turns = [concat(self._closed_reasoning(), reply)]
        if unclosed := self._reasoning_ended_by_calls():
            turns.append(unclosed)
        return either(turns)

    def _optional_reasoning_before(self, reply: Node) -> Node:
        opener = marker_lexeme(present(self._format.reasoning.open))
        before_reply = []
        if opener:
            before_reply.append(concat(self._leading(opener), self._closed_reasoning()))
        if not self._routed:  # Templates that switch reasoning off write its closer alone.
            before_reply.append(self._leading(self._reasoning_closer()))
        turns = [concat(optional(either(before_reply)), reply)]
        if opener and (unclosed := self._reasoning_ended_by_calls()):
            turns.append(concat(self._leading(opener), unclosed))
        return either(turns)

    def _closed_reasoning(self) -> Node:
        closed = lexeme(self._reasoning_text(), self._reasoning_closer())
        onward = next_message(self._format, self._format.reasoning.close)
        if self._routed and not reasons_in_messages(self._format):
            onward = optional(marker_lexeme(self._format.message.open))  # The answer may go on in the same message.
        return concat(closed, onward)

    def _reasoning_text(self) -> FreeText:
        if reasons_in_messages(self._format):
            return self._content_text
        if self._routed:
            return FreeText(self._reasoning_ends())
        # A call in reasoning is a draft if anything follows it. Where no call may be made, that is not certain.
        if self._options.free_text and not self._options.calls:
            return FreeText(self._reasoning_ends() + self._triggers)
        return FreeText(self._reasoning_ends())

    def _reasoning_ended_by_calls(self) -> Node:
        """Some models make their calls without closing their reasoning. Empty where that cannot be."""
        if self._routed or not self._options.calls:
            return EMPTY
        return concat(TextUntil(FreeText(self._reasoning_ends() + self._triggers), self._options.calls), self._tail)

    def _reasoning_ends(self) -> Marker:
        return self._message_ends + exact_stems(self._format.reasoning.close)

    def _reasoning_closer(self) -> Node:
        return marker_lexeme(present(self._format.reasoning.close))

    # What follows it

    def _forced_reply(self) -> Node:
        """Calls or the answer, with no words before them."""
        calls, answer, _ = self._options
        replies = []
        if calls:
            replies.append(concat(self._empty_content(), self._before_call, calls, self._tail))
        if answer:
            replies.append(self._content(GAP, answer, optional(spaced(self._content_closer)), self._tail))
        return either(replies)

    def _empty_content(self) -> Node:
        """Some formats write their content's markers even round nothing."""
        if not self._content_closer:
            return EMPTY
        empty = self._content(GAP, self._content_closer, self._after_content)
        must_close_message = self._routed and self._state is PromptState.CONTENT
        return empty if must_close_message else optional(empty)

    def _free_reply(self) -> Node:
        text = concat(self._blank_header, self._content_text)
        calls = self._options.calls
        endings = [lexeme(text, self._end)]
        if self._content_closer:
            then_calls = optional(concat(self._after_content, self._before_call, calls)) if calls else EMPTY
            endings.append(concat(lexeme(text, self._content_closer), then_calls, self._tail))
        if calls and not self._routed:
            endings.append(concat(TextUntil(self._content_text, calls), self._tail))
        reply = self._content(either(endings))
        if calls and self._routed and self._state is not PromptState.CONTENT:
            return either([reply, concat(self._before_call, calls, self._tail)])  # The first message may be a call.
        return reply

    def _content(self, *inside: Node) -> Node:
        """The content, after its opener. Only a message needs one."""
        spellings = present(self._format.content.open + self._format.preamble)
        if not spellings or self._state is PromptState.CONTENT:
            return concat(*inside)
        opener = self._leading(marker_lexeme(spellings))
        return concat(opener if self._routed else optional(opener), *inside)

    def _not_in_content(self) -> Marker:
        format = self._format
        regions = (format.reasoning.open, format.reasoning.close, format.content.open, format.content.close)
        markers = (*exact_stems(*regions, format.preamble, format.run_on), *self._triggers)
        if self._routed and not self._blank_header:  # Inside a message, a header that is like words is words.
            markers = tuple(text for text in markers if not text[0].isalnum())
        return tuple(dict.fromkeys(self._message_ends + markers))

    def _leading(self, marker: Node) -> Node:
        """Where free text could start too, the whitespace before a marker has to be in one lexeme with it."""
        if self._options.free_text and not reasons_in_messages(self._format):
            return lexeme(GAP, marker)
        return concat(GAP, marker)


def _content_closing(format: Format) -> tuple[Node, Node]:
    """What closes the content, and what leads from there to the calls."""
    closers = present(format.content.close) or format.message.close
    if format.routed and not closers:  # Then only the next message's opener ends a message.
        return marker_lexeme(format.message.open), EMPTY
    return marker_lexeme(closers), next_message(format, closers)


def _ends_of_turn(format: Format) -> Marker:
    """An engine knows only some of these as the end, and one that starts the next message's opener is none."""
    return tuple(end for end in format.end if not any(opener.startswith(end) for opener in format.message.open))
