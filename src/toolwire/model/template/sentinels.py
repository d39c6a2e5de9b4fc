"""The words that probes put through a template, and the messages made of them.

No template holds one of these words, so each can be found in the render.
"""

from toolwire.json_text import Json
from toolwire.messages.message import Message, Role
from toolwire.messages.parts import Content, Part, PastCall, Reasoning

ASK = "Qask7"
AGAIN = "Qagain7"
ANSWER = "Qanswer7"
SYSTEM = "Qsystem7"
LATE = "Qlate7"  # A system message in mid-conversation.
RESULT = "Qresult7"
THOUGHT = "Qthought7"
REMARK = "Qremark7"  # Content beside a call.
ABOUT = "Qabout7"  # A tool's description.

NAMES = ("zqfirst", "zqsecond", "zqthird")
IDS = ("Zqidfirst", "Zqidagain", "Zqidthird")  # Nine letters, as the strictest template demands.
KEYS = ("zqkeya", "zqkeyb")  # In alphabetical order, which some templates impose.
VALUES = ("Zqvaluea", "Zqvalueb")
NUMBER = 86753

WORDS = (ASK, AGAIN, ANSWER, SYSTEM, LATE, RESULT, THOUGHT, REMARK, ABOUT, *NAMES, *IDS, *KEYS, *VALUES)

QUESTION = Message.of(Role.USER, ASK)
SECOND_QUESTION = Message.of(Role.USER, AGAIN)
REPLY = Message.of(Role.ASSISTANT, ANSWER)
INSTRUCTIONS = Message.of(Role.SYSTEM, SYSTEM)


def in_order(text: str | None, *sentinels: str) -> bool:
    if text is None:
        return False
    places = [text.find(sentinel) for sentinel in sentinels]
    return -1 not in places and places == sorted(places)


def holds_sentinel(text: str) -> bool:
    return any(word in text for word in WORDS)


# A template may change what it is given, so these are made anew for each probe.


def probe_tools() -> list[Json]:
    def parameters() -> Json:
        properties = {KEYS[0]: {"type": "string", "description": "A key"}}
        return {"type": "object", "properties": properties, "required": [KEYS[0]]}

    functions = ({"name": name, "description": ABOUT, "parameters": parameters()} for name in NAMES[:2])
    return [{"type": "function", "function": function} for function in functions]


def probe_call(number: int = 0) -> PastCall:
    return PastCall(IDS[number], NAMES[number], {KEYS[0]: VALUES[number]})


def probe_round(*calls: PastCall, content: str = "", reasoning: str = "") -> list[Message]:
    """A turn with these calls, or with one, and then their results."""
    calls = calls or (probe_call(),)
    parts: list[Part] = [Reasoning(reasoning)] if reasoning else []
    if content:
        parts.append(Content(content))
    results = [
        Message(Role.TOOL, (Content(f"{RESULT}{number}"),), call_id=call.id, call_name=call.name)
        for number, call in enumerate(calls)
    ]
    return [Message(Role.ASSISTANT, (*parts, *calls)), *results]
