"""Seeded conversations that grow, fork, edit their past and change their tools. It runs in a plain install too."""

import copy
import json
import random
from contextlib import contextmanager

from toolwire import ToolwireError
from toolwire.messages.reading import read_messages
from toolwire.model.prompt.builder import CONVERSATIONS

_WORDS = [
    "tide",
    " ",
    "\n",
    "\n\n",
    "Zürich",
    "🌊",
    "a" * 300,
    '"',
    "\\",
    "<",
    ">",
    "1",
    "\u200b",
    "\ud800",
    "</think>",
]
_VALUES = [1, 1.0, True, None, "1", [1, {"a": 2, "b": 3}], [1, {"b": 3, "a": 2}]]  # Python finds several of them equal.


class Walk:
    def __init__(self, seed, tokens):
        """`tokens` are quoted in the messages, whole and in halves."""
        self._random = random.Random(seed)
        self._quotes = [text for token in tokens for text in (token, token[:2], token[2:])]
        self._calls = 0

    def requests(self, count):
        """Each goes on from an earlier one, which is mostly the latest."""
        opening = [{"role": "system", "content": self._text()}] if self._random.random() < 0.7 else []
        first = {"messages": [*opening, self._question()], "tools": self._tools(), "thinking": None}
        for _ in range(3):
            self._add_round(first)
        requests = [first]
        changes = [self._add_round] * 14 + [self._add_answer] * 4 + [self._add_anything] * 3
        changes += [self._edit, self._drop, self._cut, self._change_tools, self._change_thinking, lambda _: None]
        while len(requests) < count:
            request = copy.deepcopy(requests[-1] if self._random.random() < 0.85 else self._random.choice(requests))
            self._random.choice(changes)(request)
            requests.append(request)
        return requests

    def _text(self):
        words = _WORDS + self._quotes if self._random.random() < 0.2 else _WORDS[:6]
        return "".join(self._random.choices(words, k=self._random.choice([0, 1, 4, 9, 9])))

    def _question(self):
        return {"role": "user", "content": "Why " + self._text()}

    def _tools(self):
        schema = {"type": "object", "properties": {"value": {"type": "string", "description": "A value."}}}
        functions = [{"name": f"tool{n}", "description": self._text(), "parameters": schema} for n in range(7)]
        return [{"type": "function", "function": each} for each in functions[: self._random.choice([0, 1, 7, 7, 7])]]

    def _call(self):
        self._calls += 1
        arguments = {"value": self._random.choice([*_VALUES, self._text()])}
        spelled = self._random.choice([arguments, json.dumps(arguments), json.dumps(arguments)])
        id = self._random.choice([f"call{self._calls:05}"] * 8 + ["again", ""])
        return {"id": id, "type": "function", "function": {"name": "tool0", "arguments": spelled}}

    def _turn(self, calls):
        content = self._random.choice([None, "", self._text()]) if calls else self._text()
        reasoning = self._random.choice([None, self._text()])
        return {"role": "assistant", "content": content, "reasoning_content": reasoning, "tool_calls": calls}

    def _result(self, id):
        return {"role": "tool", "tool_call_id": id, "content": self._text()}

    def _add_round(self, request):
        calls = [self._call() for _ in range(self._random.choice([1, 1, 1, 2, 3]))]
        results = [self._result(call["id"]) for call in calls]
        self._random.shuffle(results)
        request["messages"] += [self._turn(calls), *results]

    def _add_answer(self, request):
        request["messages"] += [self._turn([]), self._question()]

    def _add_anything(self, request):
        """Such as a call with no result, a result that comes late, or a reminder."""
        late = self._result(f"call{self._calls - self._random.randrange(3):05}")
        reminder = {"role": "system", "content": self._text()}
        named = self._question() | {"name": "Ann"}
        choices = [late, reminder, named, self._question(), self._turn([]), self._turn([self._call()])]
        request["messages"] += self._random.sample(choices, k=self._random.choice([1, 2, 3]))

    def _edit(self, request):
        message = self._random.choice(request["messages"])
        if message.get("tool_calls"):
            message["tool_calls"][0]["function"]["arguments"] = {"value": self._random.choice(_VALUES)}
        else:
            message["content"] = self._text()

    def _drop(self, request):
        if len(request["messages"]) > 1:
            del request["messages"][self._random.randrange(len(request["messages"]))]

    def _cut(self, request):
        request["messages"] = request["messages"][: -self._random.randint(1, 3)] or request["messages"]

    def _change_tools(self, request):
        request["tools"] = self._tools()

    def _change_thinking(self, request):
        request["thinking"] = self._random.choice([None, True, False])


@contextmanager
def nothing_kept():
    capacity = CONVERSATIONS.capacity
    CONVERSATIONS.capacity = 0
    try:
        yield
    finally:
        CONVERSATIONS.capacity = capacity


def outcome(model, request):
    """All that the gateway takes from a prompt, or the error."""
    try:
        messages = read_messages(request["messages"])
        prompt = model.prompt(messages, request["tools"], thinking=request["thinking"], with_ids=True)
    except ToolwireError as error:
        return {"error": str(error)}
    return {
        "text": prompt.text,
        "segments": [(segment.text, segment.message, segment.trusted) for segment in prompt.segments],
        "notes": prompt.notes,
        "ids": prompt.ids and list(prompt.ids),
        "ids in one piece": prompt.ids and model.tokenizer.encode_quoting(prompt.exact_text, prompt.quotes),
    }


def check_walk(model, seed, turns):
    """Asserts that each prompt is that of a cold render. Gives the number of those that could be rendered."""
    tokens = [*model.stop_markers, *list(model.added_tokens)[:4], "<tool_call>", "<think>"]
    rendered = 0
    for number, request in enumerate(Walk(seed, tokens).requests(turns)):
        warm = outcome(model, request)
        with nothing_kept():
            cold = outcome(model, request)
        assert warm == cold, f"turn {number} of the seed {seed!r}"
        assert warm.get("ids") == warm.get("ids in one piece"), f"turn {number} of the seed {seed!r}"
        rendered += "text" in warm
    return rendered
