"""How a request's output is parsed. The loop parses it so, and so does whoever explains it afterwards."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from toolwire.delivery.gate import HOLD
from toolwire.format.spec import Format
from toolwire.generation import recipients
from toolwire.messages.tools import Tool
from toolwire.parsing.embedded import EmbeddedParser
from toolwire.parsing.explain import Explanation, explain
from toolwire.parsing.restoring import RestoringParser
from toolwire.parsing.scan.source import Finish


@dataclass(frozen=True, slots=True, kw_only=True)
class ReadingRules:
    """What a request decides about its parse. A saved request holds these fields, so a new one needs a default."""

    may_call: bool = True
    parallel_calls: bool = True
    whole_calls: bool = True
    repair: bool = True
    answers_in_json: bool = False
    reasons_again: bool = False
    defused: frozenset[str] = frozenset()  # As in `Prompt`.


@dataclass(frozen=True, slots=True)
class OutputReader:
    format: Format
    tools: Mapping[str, Tool] | None  # None if they are not known, so that a call may have any name.
    prompt: str
    rules: ReadingRules

    def new_parser(self) -> EmbeddedParser:
        if defused := self.rules.defused:
            return RestoringParser(self._format(), self.tools, defused=defused, **self._options())
        return EmbeddedParser(self._format(), self.tools, **self._options())

    def explain(self, text: str, finish: Finish) -> Explanation:
        return explain(text, self._format(), self.tools, finish=finish, defused=self.rules.defused, **self._options())

    def _format(self) -> Format:
        return self.format if self.tools or self.tools is None else recipients.without_calls(self.format)

    def _options(self) -> dict[str, Any]:
        rules = self.rules
        return {
            "prompt": self.prompt,
            "parallel_calls": rules.parallel_calls,
            "whole_calls": rules.whole_calls,
            "hold": HOLD,
            "repair": rules.repair and rules.may_call,
            "answers_in_json": rules.answers_in_json,
            "reasons_again": rules.reasons_again,
            "looks_past_calls": True,
            "failed_calls": rules.may_call,
        }
