"""What a template needs of a conversation, found by rendering small ones with sentinels in them."""

import itertools
import json
import re
import time
from enum import Enum
from typing import Any

from toolwire.format.ids import native_id
from toolwire.format.markers import fill
from toolwire.format.spec import Format
from toolwire.format.syntax import Pair
from toolwire.format.writer import write_turn
from toolwire.model.data import Data, plain
from toolwire.model.prompt.conversation import REASONING_KEYS
from toolwire.model.template.budget import refusal
from toolwire.model.template.sandbox import Rejected, Template

PROBING_SECONDS = 5.0  # Of CPU time, over all the probes of one template.
_MAX_KEYS = 12
ASK, AGAIN, ANSWER, SYSTEM, LATE = "Qask7", "Qagain7", "Qanswer7", "Qsystem7", "Qlate7"
RESULT, THOUGHT, REMARK, ABOUT = "Qresult7", "Qthought7", "Qremark7", "Qabout7"
_NAMES, _VALUES, _IDS = ("find_one", "find_two"), ("Qfirst7", "Qsecond7"), ("callAAAA1", "callBBBB2")
_OWN_ROLES = ("environment", "ipython", "observation", "tool_results", "latest_reminder")
_REASONING_KEY = re.compile(r"\w{0,20}(reason|think|thought|plan|analy|scratch)\w{0,20}", re.ASCII)
_SCHEMA = {"type": "object", "properties": {"key": {"type": "string", "description": "A key"}}, "required": ["key"]}
_TOOLS = [{"type": "function", "function": {"name": n, "description": ABOUT, "parameters": _SCHEMA}} for n in _NAMES]


class Empty(Enum):
    """The ways to say that a message has no content."""

    ABSENT = "absent"
    BLANK = "blank"
    NULL = "null"


def in_order(text: str | None, *sentinels: str) -> bool:
    if text is None:
        return False
    places = [text.find(sentinel) for sentinel in sentinels]
    return -1 not in places and places == sorted(places)


class Habits:
    """Each finding builds on those before it, so their order matters."""

    def __init__(self, template: Template) -> None:
        self.template = template
        self._seconds = 0.0
        self._inline: dict[Pair, bool] = {}
        self._find_content()
        self._find_calls()
        self._find_results()
        self._find_roles()
        self._find_reasoning()

    def attempt(self, messages: list[Data], tools: list[Data] | None = _TOOLS, **options: Any) -> str | None:
        """A probe's render, or None if the template raises."""
        started = time.thread_time()
        variables = {"messages": messages, "tools": tools, "add_generation_prompt": True, **options}
        try:
            return self.template.render(plain(variables))
        except Rejected as error:
            self.last_error = error
            return None
        finally:
            self._seconds += time.thread_time() - started
            if self._seconds > PROBING_SECONDS:
                raise refusal("runs for too long")

    def says(self, role: str, text: str) -> Data:
        return {"role": role, "content": [{"type": "text", "text": text}] if self.needs_parts else text}

    def call_turn(self, calls: list[Data], empty: Empty) -> Data:
        calls = [call | call["function"] for call in calls] if self.needs_flat_calls else calls
        turn = self.says("assistant", "") | {"tool_calls": calls}
        if empty is Empty.ABSENT:
            del turn["content"]
        return turn | {"content": None} if empty is Empty.NULL else turn

    def with_reasoning(self, turn: Data, reasoning: str, text: str, places: tuple[str, ...]) -> Data:
        turn = turn | {key: reasoning for key in places if key not in ("parts", "blocks")}
        if "parts" in places:
            parts = [{"type": "thinking", "thinking": reasoning}, {"type": "text", "text": text}]
            turn["content"] = parts if text else parts[:1]
        if "blocks" in places:
            blocks = [{"type": "thoughts", "text": reasoning}, {"type": "response", "text": text}]
            turn["content"] = {"blocks": [block for block in blocks if block["text"]]}
        return turn

    def takes_inline_reasoning(self, format: Format) -> bool:
        """Whether the template expects reasoning inside the content, and adds no markers of its own round it."""
        closer = fill(format.reasoning.close).strip()
        opener = fill(format.reasoning.open).strip()
        if not (opener and closer and (opener in self.template.source or closer in self.template.source)):
            return False
        if format.reasoning not in self._inline:
            turn = self.says("assistant", write_turn(format, ANSWER, THOUGHT, []))
            turn = self._round(content=turn["content"])[0] if self.renders_calls and self.keeps_remark else turn
            text = (self.attempt([self._ask, turn], add_generation_prompt=False) or "").partition(ASK)[2]
            self._inline[format.reasoning] = text.count(closer) == 1
        return self._inline[format.reasoning]

    def counts_calls_by_turn(self, format: Format) -> bool:
        """A template that makes its calls' ids itself may start from 0 in each turn, and the results must agree."""
        return native_id(format, _NAMES[1], 0) in self._two_rounds

    def forgets_later_rounds(self, format: Format) -> bool:
        """Some templates print the content and the opener only for the conversation's first calls."""
        opener = fill(format.calls[0].section.open).strip()
        return bool(opener) and self._two_rounds.partition(ASK)[2].count(opener) == 1

    def _call(self, number: int, arguments: object = None, id: str = "") -> Data:
        if arguments is None:
            arguments = {"key": _VALUES[number]}
            arguments = arguments if self.takes_objects else json.dumps(arguments)
        function = {"name": _NAMES[number], "arguments": arguments}
        return {"id": id or _IDS[number], "type": "function", "function": function}

    def _round(self, *calls: Data, **changes: Any) -> list[Data]:
        """A turn with these calls, then their results."""
        turn = self.call_turn(list(calls or [self._call(0)]), self.empties[0]) | changes
        results = []
        for number, call in enumerate(turn["tool_calls"]):
            named = {"name": call["function"]["name"]} if self.names_results else {}
            results.append(self.says("tool", f"{RESULT}{number}") | {"tool_call_id": call["id"]} | named)
        return [turn, *results]

    def _find_content(self) -> None:
        self.no_tools: list[Data] | None = None
        for self.needs_parts, self.no_tools in (False, None), (False, []), (True, None), (True, []):
            if in_order(self.attempt([self.says("user", ASK)], self.no_tools), ASK):
                break
        else:
            self.needs_parts, self.no_tools = False, None
            if not in_order(self.attempt([self.says("user", ASK)]), ASK):
                cause = getattr(self, "last_error", None)
                raise refusal(f"cannot render one message from a user ({cause or 'its text is left out'})")
        self._ask = self.says("user", ASK)
        self.shows_tools = in_order(self.attempt([self._ask]), _NAMES[1])
        parts = [{"type": "text", "text": ASK}, {"type": "text", "text": AGAIN}]
        text = self.attempt([{"role": "user", "content": parts}]) or ""
        between = text.partition(ASK)[2].partition(AGAIN)[0]
        self.joiner = between if in_order(text, ASK, AGAIN) and not between.strip() else "\n"

    def _find_calls(self) -> None:
        def rendered(arguments: object, empty: Empty) -> str | None:
            turn = self.call_turn([self._call(0, arguments)], empty)
            text = self.attempt([self._ask, turn], add_generation_prompt=False)
            return text if in_order(text, _VALUES[0]) else None

        value = {"key": _VALUES[0]}
        spelled = f'{{"key" :  "{_VALUES[0]}"}}'
        self.takes_objects, self.takes_text, self.takes_broken = True, False, False
        self.empties: tuple[Empty, ...] = (Empty.BLANK,)
        self.renders_calls = False
        self.garbled_call = ""  # What the template prints for a call, where that does not hold the arguments.
        for self.needs_flat_calls, arguments in itertools.product((False, True), (value, spelled)):
            texts = {empty: text for empty in Empty if (text := rendered(arguments, empty))}
            if texts:
                # Some templates read the content only once another message follows.
                result = self.says("tool", RESULT) | {"tool_call_id": _IDS[0], "name": _NAMES[0]}
                turn = {empty: self.call_turn([self._call(0, arguments)], empty) for empty in texts}
                texts = {e: text for e, text in texts.items() if self.attempt([self._ask, turn[e], result])} or texts
                # The shortest has neither the word None nor an empty pair of content markers.
                ranked = sorted(texts, key=lambda empty: len(texts[empty]))
                self.empties, self.renders_calls = tuple(ranked), True
                break
        else:
            self.needs_flat_calls = False
            answer = self.says("assistant", ANSWER)
            turns = answer, answer | {"tool_calls": [self._call(0)]}
            usual, calling = (self.attempt([self._ask, turn], add_generation_prompt=False) for turn in turns)
            if usual and calling and len(calling) > len(usual):
                self.garbled_call = calling.partition(ASK)[2].replace(ANSWER, "")
            return
        as_object, as_text = (rendered(arguments, self.empties[0]) or "" for arguments in (value, spelled))
        self.takes_objects = bool(as_object) and not (repr(value) in as_object and spelled in as_text)
        same = "".join(as_object.split()) == "".join(as_text.split())
        self.takes_text = not self.takes_objects or (same and spelled in as_text)
        self.takes_broken = self.takes_text and bool(rendered(spelled[:-2], self.empties[0]))

    def _find_results(self) -> None:
        def rendered(*calls: Data, **changes: Any) -> str | None:
            return self.attempt([self._ask, *self._round(*calls, **changes)])

        self.names_results = False
        unnamed = rendered()
        self.names_results = True
        named = rendered()
        # A template that prints any role it is given does not show that the model knows this one.
        knows_role = self.renders_calls or self.shows_tools or "tool" in self.template.strings
        self.takes_results = knows_role and in_order(named, RESULT)
        # Some templates print a message's name in place of its role, which is no reason to give it one.
        roles = [(text or "").replace(_NAMES[0], "tool") for text in (named, unnamed)]
        self.names_results = self.renders_calls and roles[0] != roles[1]
        self.needs_short_ids = self.takes_results and rendered(self._call(0, id="call_" + "a" * 24)) is None
        both = rendered(self._call(0), self._call(1))
        self.takes_parallel = in_order(both, *_VALUES) and (not self.takes_results or in_order(both, RESULT + "1"))
        answered = [self.says("assistant", ANSWER), self.says("user", AGAIN)]
        beside = self.attempt([self._ask, *self._round(content=self.says("assistant", REMARK)["content"]), *answered])
        # Printed after the results, it would end the turn that the model is about to go on with.
        self.keeps_remark = in_order(beside, REMARK, _VALUES[0])
        self._two_rounds = self.attempt([self._ask, *self._round(), *self._round(self._call(1))]) or ""
        self.takes_user_after_result = in_order(self.attempt([self._ask, *self._round(), answered[1]]), AGAIN)

    def _find_roles(self) -> None:
        system, answer, again = self.says("system", SYSTEM), self.says("assistant", ANSWER), self.says("user", AGAIN)
        self.takes_system = in_order(self.attempt([system, self._ask]), SYSTEM)
        before_result = self.attempt([system, self._ask, *self._round()]) if self.takes_results else SYSTEM
        self.takes_system_before_result = self.takes_system and in_order(before_result, SYSTEM)
        self.takes_repeats = in_order(self.attempt([self._ask, again]), ASK, AGAIN)
        self.takes_empty_answer = self.attempt([self._ask, self.says("assistant", ""), again]) is not None
        self.late_roles = set()
        self.first_roles = set()
        for role in {"system"} | ({"developer"} & self.template.strings):
            late = self.says(role, LATE)
            if in_order(self.attempt([late, self._ask]), LATE):
                self.first_roles.add(role)
            text = self.attempt([system, self._ask, answer, late, again])
            if in_order(text, ANSWER, LATE, AGAIN) and in_order(text, SYSTEM):
                self.late_roles.add(role)
        self.own_roles = [
            role
            for role in _OWN_ROLES
            if role in self.template.strings
            and in_order(self.attempt([self._ask, answer, self.says(role, LATE)]), LATE)
        ]
        systems = [self.says("system", text) for text in (SYSTEM, LATE, REMARK)]
        self.takes_many_systems = in_order(self.attempt([*systems, self._ask]), SYSTEM, LATE, REMARK)

    def _find_reasoning(self) -> None:
        def rendered(turn: Data, place: str, text: str, **options: Any) -> str | None:
            turn = self.with_reasoning(turn, THOUGHT, text, (place,))
            shown = self.attempt([self._ask, turn], add_generation_prompt=False, **options)
            # A template that does not know parts may print them as Python does.
            return shown if in_order(shown, THOUGHT) and f"'{THOUGHT}'" not in (shown or "") else None

        turns = [(self.says("assistant", ANSWER), ANSWER)]
        turns += [(self._round()[0], "")] * self.renders_calls
        on = {"enable_thinking": True, "thinking": True, "thinking_mode": "thinking"}
        words = self.template.strings | self.template.attributes
        likely = sorted(word for word in words if _REASONING_KEY.fullmatch(word) and word not in REASONING_KEYS)
        places = [*(key for key in REASONING_KEYS if key in words), *likely[:_MAX_KEYS]]
        found = []
        for turn, text in turns:
            for place in *places, "parts", "blocks":
                shown = rendered(turn, place, text) or rendered(turn, place, text, **on)
                if shown and (place in places or f'"{THOUGHT}"' not in shown):
                    found.append(place)
                    break
        self.reasoning_places = tuple(dict.fromkeys(found))
        self.keeps_remark_with_reasoning = self.keeps_remark
        if found and self.keeps_remark:
            turn = self._round(content=self.says("assistant", REMARK)["content"])[0]
            shown = self.attempt([self._ask, self.with_reasoning(turn, THOUGHT, REMARK, self.reasoning_places)])
            self.keeps_remark_with_reasoning = in_order(shown, REMARK)
