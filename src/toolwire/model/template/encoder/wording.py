"""All that an encoder's prompts say, from its constants. The names in quotes here are the vendor's."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields

from toolwire.model.template.encoder.constants import Constants, UnusableEncoder
from toolwire.model.template.encoder.pattern import Pattern, read_pattern

# In characters. A marker, or a pattern of markers, is written again for each message or argument.
_MAX_MARKER = 200
_MAX_LINE = 1000
_MAX_PROSE = 32_000

# The holes that stand for another constant, each with that constant's name.
_KNOWN_HOLES = {
    "dsml_token": "dsml_token",
    "thinking_start_token": "thinking_start_token",
    "thinking_end_token": "thinking_end_token",
    "tc_block_name": "tool_calls_block_name",
    "tool_call_tag_name": "tool_call_tag_name",
    "tool_parameter_tag_name": "tool_parameter_tag_name",
}
_BUDGETS = range(1, 101)
_OPENING_TAG = re.compile(r"\s*<(\w+)>")
_ROLE_MARKER = re.compile(r"<｜\w+｜>")


@dataclass(frozen=True)
class Efforts:
    """What opens a prompt in thinking mode."""

    texts: Mapping[str | int, str]  # By an effort's name, and in the newest encoder also by a number.
    default: str


@dataclass(frozen=True, kw_only=True)
class Wording:
    bos: str
    user: str  # These open a turn. The last two are empty where the encoder has no such role.
    assistant: str
    system: str
    reminder: str
    reasoning_open: str
    reasoning_close: str
    tools: Pattern
    answer: Pattern
    calls: Pattern
    call: Pattern
    argument: Pattern
    result: Pattern
    results: Pattern | None  # Round one turn's results. Without it, they stand in a user's turn.
    response_format: Pattern | None
    efforts: Efforts | None

    def all_text(self) -> str:
        values = [getattr(self, field.name) for field in fields(self)]
        markers = [value for value in values if isinstance(value, str)]
        return "\n".join([*markers, *(text for value in values if isinstance(value, Pattern) for text in value.texts)])


def read_wording(source: str) -> Wording:
    """Raises `UnusableEncoder` if a constant is missing or has a shape that the renderer does not know."""
    return _Reader(Constants(source)).wording()


class _Reader:
    def __init__(self, constants: Constants) -> None:
        self._constants = constants
        self._known = {hole: self._marker(name) for hole, name in _KNOWN_HOLES.items() if name in constants}

    def wording(self) -> Wording:
        # V3.2 has no constants for its roles, and keeps its results outside the user's turns.
        is_oldest = "TOOLS_SYSTEM_TEMPLATE" in self._constants
        tools = "TOOLS_SYSTEM_TEMPLATE" if is_oldest else "TOOLS_TEMPLATE"
        user, assistant = self._roles_in_pattern() if is_oldest else self._roles()
        return Wording(
            bos=self._marker("bos_token"),
            user=user,
            assistant=assistant,
            system=self._optional_marker("SYSTEM_SP_TOKEN"),
            reminder=self._optional_marker("LATEST_REMINDER_SP_TOKEN"),
            reasoning_open=self._marker("thinking_start_token"),
            reasoning_close=self._marker("thinking_end_token"),
            tools=self._pattern(tools, "tool_schemas", limit=_MAX_PROSE),
            answer=self._pattern("assistant_msg_template", "reasoning", "content", "tool_calls"),
            calls=self._pattern("tool_calls_template", "tool_calls"),
            call=self._pattern("tool_call_template", "name", "arguments"),
            argument=self._pattern("p_dsml_template", "key", "is_str", "value"),
            result=self._pattern("tool_output_template", "content"),
            results=self._round_results() if is_oldest else None,
            response_format=self._response_format(),
            efforts=self._efforts(),
        )

    def _marker(self, name: str) -> str:
        text = self._constants.text(name)
        if not 0 < len(text) <= _MAX_MARKER:
            raise UnusableEncoder(f"has a {name} that is empty or longer than {_MAX_MARKER} characters")
        return text

    def _optional_marker(self, name: str) -> str:
        return self._marker(name) if name in self._constants else ""

    def _pattern(self, name: str, *holes: str, limit: int = _MAX_MARKER) -> Pattern:
        return read_pattern(name, self._constants.text(name), holes, self._known, limit)

    def _roles(self) -> tuple[str, str]:
        return self._marker("USER_SP_TOKEN"), self._marker("ASSISTANT_SP_TOKEN")

    def _roles_in_pattern(self) -> tuple[str, str]:
        """Some copies take the assistant's marker out of the user's pattern, and append it by itself."""
        user, assistant = self._pattern("user_msg_template", "content").texts
        assistant = assistant or next(filter(_ROLE_MARKER.fullmatch, self._appended_markers()), "")
        if not (user and assistant):
            raise UnusableEncoder("has a user_msg_template without the markers of the user and the assistant")
        return user, assistant

    def _round_results(self) -> Pattern:
        appended = self._appended_markers()
        by_tag = {text.strip(): text for text in appended}
        for opener in appended:
            if (tag := _OPENING_TAG.fullmatch(opener)) and (closer := by_tag.get(f"</{tag[1]}>")):
                return Pattern((opener, closer), ("content",))
        raise UnusableEncoder("has no pair of tags to put round a turn's results")

    def _appended_markers(self) -> list[str]:
        return [text for text in self._constants.appended if len(text) <= _MAX_MARKER]

    def _response_format(self) -> Pattern | None:
        name = "response_format_template"
        return self._pattern(name, "schema", limit=_MAX_PROSE) if name in self._constants else None

    def _efforts(self) -> Efforts | None:
        constants = self._constants
        texts: dict[str | int, str] = {}
        if "REASONING_EFFORT_TEMPLATE" in constants:
            pattern = self._pattern("REASONING_EFFORT_TEMPLATE", "budget", limit=_MAX_LINE)
            texts.update((budget, pattern.fill(budget=str(budget))) for budget in _BUDGETS)
            named = constants.table("REASONING_EFFORT_MAPPINGS", int)
            texts.update((name, texts[budget]) for name, budget in named.items() if budget in _BUDGETS)
        elif "REASONING_EFFORT_PROMPTS" in constants:
            texts.update(constants.table("REASONING_EFFORT_PROMPTS", str).items())
        elif "REASONING_EFFORT_MAX" in constants:
            return Efforts({"high": "", "max": constants.text("REASONING_EFFORT_MAX")}, default="high")
        else:
            return None
        default = constants.text("DEFAULT_REASONING_EFFORT")
        if default not in texts:
            raise UnusableEncoder("has a DEFAULT_REASONING_EFFORT that is none of its efforts")
        return Efforts(texts, default)
