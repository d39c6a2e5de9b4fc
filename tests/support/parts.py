"""One conversation whose messages have several text parts, as each API sends it."""


def _in_parts(kind):
    texts = {"system": ["Be brief.", "Be kind."], "user": ["It is Monday.", "Hi"]}
    return [{"role": role, "content": [{"type": kind, "text": text} for text in texts[role]]} for role in texts]


IN_PARTS = _in_parts("text")
REQUESTS_IN_PARTS = {
    "chat": {"messages": IN_PARTS},
    "responses": {"input": _in_parts("input_text")},
    "messages": {"system": IN_PARTS[0]["content"], "messages": IN_PARTS[1:]},
}
