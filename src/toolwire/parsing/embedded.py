"""What an engine that parses in two stages, or that knows the token ids, needs beyond the public parser."""

from collections.abc import Callable
from typing import Any

from toolwire.format.registry import FormatLike
from toolwire.messages.tools import Tools
from toolwire.parsing.parser import Parser


class EmbeddedParser(Parser):
    """`spelled_out` is asked about the offsets of each closer in a raw value. If it gives true, that closer is data.

    With `failed_calls`, a call that cannot be read comes as a `FailedCall`, and its text does not become content.
    With `looks_past_calls`, a call is complete only once the text after it shows that it has really ended.
    With `answers_in_json`, an answer is never taken for a call that lost its wrapper.
    With `reasons_again`, an opener straight after the reasoning begins more of it, as where that was closed by force.
    """

    def __init__(
        self,
        format: FormatLike,
        tools: Tools = None,
        *,
        spelled_out: Callable[[int, int], bool] | None = None,
        failed_calls: bool = False,
        looks_past_calls: bool = False,
        answers_in_json: bool = False,
        reasons_again: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(format, tools, **options)
        self._options.spelled_out = spelled_out
        self._options.looks_past_calls = looks_past_calls
        self._options.answers_in_json = answers_in_json
        self._options.reasons_again = reasons_again
        self._emitter.emits_failed_calls = failed_calls

    @property
    def answer_offset(self) -> int | None:
        """Once reasoning is over or absent: the offset from which the text can go untouched to a second parser."""
        return self._progress.answer_offset
