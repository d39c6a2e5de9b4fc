"""The messages that follow the opening instructions, as `openai-harmony` writes them."""

from collections.abc import Iterator, Sequence

from toolwire.messages.message import Message, Role
from toolwire.model.template import traced
from toolwire.model.template.arguments import arguments_text

START = "<|start|>"
CHANNEL = "<|channel|>"
CONSTRAIN = "<|constrain|>"
BODY = "<|message|>"
END = "<|end|>"
CALL = "<|call|>"
RETURN = "<|return|>"
MARKERS = (START, CHANNEL, CONSTRAIN, BODY, END, CALL, RETURN)


def write_turns(messages: Sequence[Message], heading: str, *, generation_prompt: bool) -> str:
    """`heading` opens instructions that come in mid-conversation.

    With no generation prompt, a last turn of the assistant's stands as it was sampled: whole, after the prompt it had.
    """
    sampled = not generation_prompt and bool(messages) and messages[-1].role is Role.ASSISTANT
    history = messages[:-1] if sampled else messages
    first_kept = _first_with_reasoning(history)
    pieces: list[str] = []
    for index, message in enumerate(history):
        if message.role is Role.ASSISTANT:
            pieces += _assistant(message, with_reasoning=index >= first_kept, answer_end=END)
        else:
            pieces.append(_other(message, heading))
    if sampled:
        pieces += _assistant(messages[-1], with_reasoning=True, answer_end=RETURN)
    return traced.concat(pieces)


def write_message(header: str, body: str, end: str = END) -> str:
    return traced.concat([START, header, BODY, body, end])


def _first_with_reasoning(history: Sequence[Message]) -> int:
    """The library drops reasoning only while the assistant's latest turn is an answer, and only up to its first."""
    turns = [index for index, message in enumerate(history) if message.role is Role.ASSISTANT]
    if not turns or not _is_answer(history[turns[-1]]):
        return 0
    return next(index for index in turns if _is_answer(history[index])) + 1


def _is_answer(turn: Message) -> bool:
    return not turn.calls and bool(turn.text() or not turn.reasoning)


def _assistant(turn: Message, *, with_reasoning: bool, answer_end: str) -> Iterator[str]:
    if with_reasoning and turn.reasoning:
        yield write_message(f"assistant{CHANNEL}analysis", turn.reasoning)
    if _is_answer(turn):
        yield write_message(f"assistant{CHANNEL}final", turn.text(), answer_end)
    elif turn.text():
        yield write_message(f"assistant{CHANNEL}commentary", turn.text())
    for call in turn.calls:
        header = "assistant to=functions." + call.name + f"{CHANNEL}commentary json"
        yield write_message(header, call.arguments if isinstance(call.arguments, str) else arguments_text(call), CALL)


def _other(message: Message, heading: str) -> str:
    if message.role is Role.TOOL:
        return write_message("functions." + message.call_name + f" to=assistant{CHANNEL}commentary", message.text())
    if message.role is Role.USER:
        return write_message("user", message.text())
    return write_message("developer", heading + message.text())
