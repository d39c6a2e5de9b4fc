"""Fitting roles to a renderer: where instructions may stand, what carries a result, and who may speak twice."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

from toolwire.messages.message import INSTRUCTION_ROLES, Message, Role
from toolwire.model.prompt.conversation import changed, paragraphs
from toolwire.model.prompt.teaching import AFTER_RESULTS, describe_result
from toolwire.model.template import traced
from toolwire.model.template.capabilities import FILLER, Capabilities
from toolwire.model.template.sentinels import QUESTION


def with_fitting_roles(messages: list[Message], capabilities: Capabilities, instructions: str = "") -> list[Message]:
    """`instructions` join the system prompt."""
    start = next((at for at, message in enumerate(messages) if message.role not in INSTRUCTION_ROLES), len(messages))
    dialogue = _with_late_instructions(messages[start:], capabilities)
    return _with_fitting_turns(_with_opening(messages[:start], instructions, dialogue, capabilities), capabilities)


def with_fitting_later_roles(messages: list[Message], capabilities: Capabilities) -> list[Message]:
    """For messages that begin with the assistant's answer to a user or to its results."""
    _, *fitted = _with_fitting_turns([QUESTION, *_with_late_instructions(messages, capabilities)], capabilities)
    return fitted


def _with_fitting_turns(messages: list[Message], capabilities: Capabilities) -> list[Message]:
    if not capabilities.results:
        messages = _with_results_as_user(messages)
    if not capabilities.repeated_roles:
        messages = _merged(messages, _repeats)
    return _with_fillers(messages, capabilities)


def with_answers_joined_to_calls(messages: list[Message]) -> list[Message]:
    """Content beside calls can be put in after the render. Instructions between the turns go before them."""
    fitted: list[Message] = []
    for _, group in groupby(messages, key=lambda message: message.role in (Role.ASSISTANT, *INSTRUCTION_ROLES)):
        run = list(group)
        turns = [message for message in run if message.role is Role.ASSISTANT]
        if len(turns) > 1 and any(turn.calls for turn in turns):
            run = [*(message for message in run if message.role in INSTRUCTION_ROLES), _as_one(turns)]
        fitted += run
    return fitted


def _with_late_instructions(dialogue: list[Message], capabilities: Capabilities) -> list[Message]:
    """They keep their place. Moved to the front, they would change the prompt's start and lose the engine's cache."""
    fitted: list[Message] = []
    for message in dialogue:
        if message.role not in INSTRUCTION_ROLES or message.role in capabilities.late_roles:
            fitted.append(message)
        elif Role.SYSTEM in capabilities.late_roles:
            fitted.append(replace(message, role=Role.SYSTEM))
        elif fitted[-1].role is Role.TOOL:
            # As a user's turn it would make templates drop the reasoning before it. It joins the result instead.
            fitted.append(Message.of(Role.TOOL, message.text()))
        else:
            fitted.append(Message.of(Role.USER, message.text()))
    return _merged(fitted, lambda _, message: message.role is Role.TOOL and not message.call_id)


def _with_opening(
    opening: list[Message], instructions: str, dialogue: list[Message], capabilities: Capabilities
) -> list[Message]:
    if not opening and not instructions:
        return dialogue
    text = paragraphs([*(message.text() for message in opening), instructions])
    ends_in_question = bool(dialogue) and dialogue[-1].role is Role.USER
    if not capabilities.system or not (ends_in_question or capabilities.system_after_any_turn):
        return _with_text_before_question(text, dialogue)
    opening = _in_known_roles(opening, capabilities) or [Message(Role.SYSTEM)]
    if instructions or (len(opening) > 1 and not capabilities.several_systems):
        opening = [changed(opening[0], text=text)]
    return opening + dialogue


def _in_known_roles(opening: list[Message], capabilities: Capabilities) -> list[Message]:
    fitted: list[Message] = []
    for message in opening:
        known = capabilities.late_roles if fitted else capabilities.first_roles
        fitted.append(message if message.role in known else replace(message, role=Role.SYSTEM))
    return fitted


def _with_text_before_question(text: str, dialogue: list[Message]) -> list[Message]:
    if dialogue and dialogue[0].role is Role.USER:
        return [changed(dialogue[0], text=paragraphs([text, dialogue[0].text()])), *dialogue[1:]]
    return [Message.of(Role.USER, text), *dialogue]


def _with_results_as_user(messages: list[Message]) -> list[Message]:
    fitted: list[Message] = []
    for are_results, run in groupby(messages, key=lambda message: message.role is Role.TOOL):
        if are_results:
            results = traced.join("\n", (describe_result(message.text()) for message in run))
            fitted.append(Message.of(Role.USER, paragraphs([results, AFTER_RESULTS])))
        else:
            fitted += run
    return fitted


def _with_fillers(messages: list[Message], capabilities: Capabilities) -> list[Message]:
    fitted = []
    last: Message | None = None  # The latest message that is no instruction.
    for message in messages:
        if message.role is Role.ASSISTANT and not (capabilities.empty_answer or message.text() or message.calls):
            message = changed(message, text=FILLER)
        if _needs_turn_between(last, message, capabilities):
            fitted.append(Message.of(Role.ASSISTANT if message.role is Role.USER else Role.USER, FILLER))
        fitted.append(message)
        if message.role not in INSTRUCTION_ROLES:
            last = message
    return fitted


def _needs_turn_between(last: Message | None, message: Message, capabilities: Capabilities) -> bool:
    if last is None:  # Where roles alternate, a user is due first. Calls need not count as a turn.
        return not capabilities.repeated_roles and message.role is Role.ASSISTANT and not message.calls
    if last.role is Role.TOOL and message.role is Role.USER:
        return not capabilities.user_after_result
    return not capabilities.repeated_roles and _repeats(last, message)


def _repeats(last: Message, message: Message) -> bool:
    return last.role is message.role and message.role in (Role.USER, Role.ASSISTANT) and not last.calls


def _merged(messages: list[Message], joins: Callable[[Message, Message], bool]) -> list[Message]:
    """Each run of messages that `joins` its neighbours becomes one."""
    runs: list[list[Message]] = []
    for message in messages:
        if runs and joins(runs[-1][-1], message):
            runs[-1].append(message)
        else:
            runs.append([message])
    return [run[0] if len(run) == 1 else _as_one(run) for run in runs]


def _as_one(run: list[Message]) -> Message:
    text = paragraphs(message.text() for message in run)
    reasoning = paragraphs(message.reasoning for message in run)
    calls = [call for message in run for call in message.calls]
    return changed(run[0], text=text or None, reasoning=reasoning, calls=calls)
