"""Fitting past calls to a renderer: how many a turn may hold, their ids, and writing what it does not print."""

import hashlib
import re
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from toolwire.format.ids import native_id
from toolwire.format.markers import written_text
from toolwire.format.spec import Format
from toolwire.format.syntax import BodyKind, LiteralBody
from toolwire.format.writer import Markup, turn_pieces, write_turn
from toolwire.messages.message import Message, Note, Role
from toolwire.messages.parts import PastCall, ToolCall
from toolwire.model.prompt.conversation import changed
from toolwire.model.template import traced
from toolwire.model.template.arguments import arguments_text, is_well_formed
from toolwire.model.template.capabilities import Capabilities
from toolwire.model.template.renderer import ProbeBudget, Renderer
from toolwire.model.template.sentinels import (
    ANSWER,
    ASK,
    IDS,
    KEYS,
    NAMES,
    QUESTION,
    REPLY,
    RESULT,
    THOUGHT,
    VALUES,
    probe_call,
    probe_round,
    probe_tools,
)
from toolwire.model.template.traced import Traced

_SHORT_ID = 9  # Letters and digits.


@dataclass(frozen=True)
class FormatSupport:
    """The capabilities that show only once the model's format is known."""

    inline_reasoning: bool  # It expects reasoning inside the content, and adds no markers of its own round it.
    ids_restart_each_turn: bool  # It makes its calls' ids itself, from 0 in each turn, and the results must agree.
    content_beside_later_calls: bool  # Some print the content and the opener only for the conversation's first calls.
    misspells_calls: bool  # It forgets the quotes, say, and takes the calls as content if we write them.


def find_format_support(renderer: Renderer, format: Format, budget: ProbeBudget) -> FormatSupport:
    rounds = [QUESTION, *probe_round(), *probe_round(probe_call(1))]
    text = budget.run(renderer.render, rounds, probe_tools(), {"add_generation_prompt": True}) or ""
    opener = written_text(format.calls[0].section.open)
    return FormatSupport(
        inline_reasoning=_takes_inline_reasoning(renderer, format, budget),
        ids_restart_each_turn=native_id(format, NAMES[1], 0) in text,
        content_beside_later_calls=not opener or text.partition(ASK)[2].count(opener) != 1,
        misspells_calls=_misspells_arguments(renderer, format, budget) and _takes_calls_as_content(renderer, budget),
    )


def _misspells_arguments(renderer: Renderer, format: Format, budget: ProbeBudget) -> bool:
    """JSON comes from an encoder and raw values need none. Only the other literals are put together by hand."""
    body = format.calls[0].body
    if not (renderer.capabilities.calls and isinstance(body, LiteralBody)) or body.kind is BodyKind.JSON:
        return False
    call = PastCall(IDS[0], NAMES[0], {KEYS[0]: VALUES[0], KEYS[1]: True})
    messages = [QUESTION, *probe_round(call)]
    text = budget.run(renderer.render, messages, probe_tools(), {"add_generation_prompt": True}) or ""
    quote = re.escape(body.quote) if body.kind is BodyKind.BRACES else "[\"']"
    true = "[Tt]rue" if body.python_constants else "true"
    spelled = re.search(rf"{quote}{VALUES[0]}{quote}\s*,.*?{KEYS[1]}.*?{true}", text, re.DOTALL)
    return VALUES[0] in text and not spelled


def _takes_calls_as_content(renderer: Renderer, budget: ProbeBudget) -> bool:
    """To a template that makes the roles alternate, such a turn is one answer too many."""
    _, result = probe_round()
    messages = [QUESTION, REPLY, result, REPLY, QUESTION]
    return RESULT in (budget.run(renderer.render, messages, probe_tools(), {"add_generation_prompt": True}) or "")


def _takes_inline_reasoning(renderer: Renderer, format: Format, budget: ProbeBudget) -> bool:
    opener = written_text(format.reasoning.open)
    closer = written_text(format.reasoning.close)
    if not (opener and closer and (opener in renderer.source or closer in renderer.source)):
        return False
    content = write_turn(format, ANSWER, THOUGHT, [])
    turn = Message.of(Role.ASSISTANT, content)
    if renderer.capabilities.calls and renderer.capabilities.content_beside_calls:
        turn, _ = probe_round(content=content)
    text = budget.run(renderer.render, [QUESTION, turn], probe_tools(), {"add_generation_prompt": False}) or ""
    return text.partition(ASK)[2].count(closer) == 1


def one_call_a_turn(messages: list[Message]) -> list[Message]:
    """Each call becomes a turn, with its result after it."""
    fitted = []
    waiting: deque[Message] = deque()  # The turns for the rest of the latest calls.
    for message in messages:
        if message.role is Role.TOOL:
            fitted.append(message)
            if waiting:
                fitted.append(waiting.popleft())
            continue
        fitted += waiting
        calls = message.calls
        fitted.append(changed(message, calls=calls[:1]))
        waiting = deque(Message(Role.ASSISTANT, (call,)) for call in calls[1:])
    return [*fitted, *waiting]


def with_ids(
    messages: list[Message],
    capabilities: Capabilities,
    format: Format | None = None,
    *,
    restart_each_turn: bool = False,
    given: list[str] | None = None,
) -> list[Message]:
    """Each call gets an id that the renderer can use, and each result the id and the name of its call.

    `given` holds the ids of the conversation's earlier calls, and these are added to it.
    """
    fitted = []
    given = [] if given is None else given
    seen = set(given)
    unanswered: deque[PastCall] = deque()
    for message in messages:
        if message.role is Role.TOOL:
            call = unanswered.popleft()
            message = Message(Role.TOOL, message.parts, call.id, message.extra, call.name)
        elif calls := message.calls:
            unanswered.clear()
            for position, call in enumerate(calls):
                id = call.id
                count = len(given)
                if format and format.name_in_id:
                    id = traced.derive(native_id, format, call.name, position if restart_each_turn else count)
                elif not id or id in seen or not _is_valid_id(id, capabilities):
                    id = _new_id(id, count)
                unanswered.append(PastCall(id, call.name, call.arguments))
                seen.add(id)
                given.append(id)
            message = changed(message, calls=unanswered)
        fitted.append(message)
    return fitted


def _is_valid_id(id: str, capabilities: Capabilities) -> bool:
    if not capabilities.long_ids:
        return len(id) == _SHORT_ID and id.isascii() and id.isalnum()
    return capabilities.short_ids or len(id) >= _SHORT_ID


def _new_id(old: str, count: int) -> str:
    """It depends on nothing later in the conversation, so the prefix cache survives."""
    return hashlib.sha256(f"{count} {traced.exact(old)!a}".encode()).hexdigest()[:_SHORT_ID]


def with_written_turns(
    messages: list[Message],
    capabilities: Capabilities,
    format: Format,
    support: FormatSupport,
    notes: list[Note],
    *,
    called: bool,
) -> list[Message]:
    """Whatever the renderer has no field for goes into the content, in the model's own format.

    `called` says that the conversation has had a call before these messages.
    """
    last_question = max((index for index, message in enumerate(messages) if message.role is Role.USER), default=-1)
    fitted = []
    for index, message in enumerate(messages):
        calls = message.calls
        if not capabilities.broken_arguments:
            notes += _notes_on_arguments(calls)
        reasoning = "" if capabilities.reasoning else message.reasoning
        if reasoning and not support.inline_reasoning:
            notes.append("This chat template has no place for past reasoning, so it is left out.")
        if not support.inline_reasoning or index <= last_question:
            reasoning = ""  # Like the templates, keep only what was thought since the last question.
        loses_content = called and message.text() and not support.content_beside_later_calls
        if calls and (loses_content or support.misspells_calls or not capabilities.calls):
            message = changed(message, text=write_traced(format, message.text(), reasoning, calls), calls=())
        elif reasoning:
            message = changed(message, text=write_traced(format, message.text(), reasoning, ()))
        called = called or bool(calls)
        fitted.append(message)
    return fitted


def _notes_on_arguments(calls: Sequence[PastCall]) -> list[Note]:
    broken = (traced.exact(call.name)[:80] for call in calls if not is_well_formed(call))
    return [f"The arguments of a past call to {name!r} are not a JSON object." for name in broken]


def write_traced(format: Format, content: str, reasoning: str, calls: Sequence[PastCall]) -> str:
    """The turn as the model would have written it. The format's markers are ours, and the rest stays input."""
    origin = traced.origin_of([call.arguments for call in calls]) or traced.origin_of([call.name for call in calls])
    written = [ToolCall(call.id, call.name, traced.exact(arguments_text(call))) for call in calls]
    pieces = turn_pieces(format, content, reasoning, written)
    return traced.concat(
        [piece if isinstance(piece, Markup | Traced) else traced.trace(piece, origin) for piece in pieces]
    )
