"""Finding a template's capabilities. Each is one small conversation, and whether its sentinels come out in order."""

from dataclasses import replace

from toolwire.messages.message import STANDARD_ROLES, Message, Role
from toolwire.model.template.capabilities import Capabilities
from toolwire.model.template.jinja.guessing import ProbedTemplate, shows_tools
from toolwire.model.template.jinja.image_probing import find_image_support
from toolwire.model.template.jinja.thinking import find_thinking_controls
from toolwire.model.template.sentinels import (
    AGAIN,
    ANSWER,
    ASK,
    INSTRUCTIONS,
    LATE,
    QUESTION,
    REMARK,
    REPLY,
    RESULT,
    SECOND_QUESTION,
    SYSTEM,
    THOUGHT,
    VALUES,
    in_order,
    probe_call,
    probe_round,
)

_LONG_ID = "call_" + "a" * 24
_SHORT_ID = "c0"


def find_capabilities(probed: ProbedTemplate) -> Capabilities:
    render = probed.render
    results = _takes_results(probed)
    content_beside_calls = _keeps_content_beside_calls(probed)
    return Capabilities(
        tools=shows_tools(probed),
        calls=probed.conventions.prints_calls,
        parallel_calls=_takes_parallel_calls(probed, results=results),
        broken_arguments=probed.conventions.broken_arguments,
        long_ids=not results or _takes_id(probed, _LONG_ID),
        short_ids=not results or _takes_id(probed, _SHORT_ID),
        content_beside_calls=content_beside_calls,
        content_beside_reasoned_calls=content_beside_calls and _keeps_content_beside_reasoning(probed),
        results=results,
        unanswered_calls=not probed.conventions.prints_calls or _takes_unanswered_call(probed),
        user_after_result=in_order(render([QUESTION, *probe_round(), SECOND_QUESTION]), AGAIN),
        reasoning=bool(probed.conventions.reasoning_places),
        system=in_order(render([INSTRUCTIONS, QUESTION]), SYSTEM),
        system_after_any_turn=not results or _keeps_system_after_any_turn(probed),
        several_systems=_takes_several_systems(probed),
        first_roles=frozenset(role for role in _instruction_roles(probed) if _opens_with(probed, role)),
        late_roles=frozenset(role for role in _instruction_roles(probed) if _keeps_in_place(probed, role)),
        own_roles=_own_roles(probed),
        repeated_roles=in_order(render([QUESTION, SECOND_QUESTION]), ASK, AGAIN),
        empty_answer=render([QUESTION, Message.of(Role.ASSISTANT, ""), SECOND_QUESTION]) is not None,
        part_separator=_part_separator(probed),
        thinking=find_thinking_controls(probed),
        images=find_image_support(probed),
    )


def _takes_results(probed: ProbedTemplate) -> bool:
    # A template that prints any role it is given does not show that the model knows this one.
    knows_role = shows_tools(probed) or probed.conventions.prints_calls or "tool" in probed.template.strings
    return knows_role and in_order(probed.assuming(named_results=True).render([QUESTION, *probe_round()]), RESULT)


def _takes_id(probed: ProbedTemplate, id: str) -> bool:
    return probed.render([QUESTION, *probe_round(replace(probe_call(), id=id))]) is not None


def _takes_unanswered_call(probed: ProbedTemplate) -> bool:
    turn, _ = probe_round()
    return probed.render([QUESTION, turn, SECOND_QUESTION]) is not None


def _takes_parallel_calls(probed: ProbedTemplate, *, results: bool) -> bool:
    text = probed.render([QUESTION, *probe_round(probe_call(0), probe_call(1))])
    return in_order(text, *VALUES) and (not results or in_order(text, f"{RESULT}1"))


def _keeps_content_beside_calls(probed: ProbedTemplate) -> bool:
    """Printed after the results, it would end the turn that the model is about to go on with."""
    text = probed.render([QUESTION, *probe_round(content=REMARK), REPLY, SECOND_QUESTION])
    return in_order(text, REMARK, VALUES[0])


def _keeps_content_beside_reasoning(probed: ProbedTemplate) -> bool:
    if not probed.conventions.reasoning_places:
        return True
    turn, _ = probe_round(content=REMARK, reasoning=THOUGHT)
    return in_order(probed.render([QUESTION, turn]), REMARK)


def _keeps_system_after_any_turn(probed: ProbedTemplate) -> bool:
    return in_order(probed.render([INSTRUCTIONS, QUESTION, *probe_round()]), SYSTEM)


def _takes_several_systems(probed: ProbedTemplate) -> bool:
    words = (SYSTEM, LATE, REMARK)
    return in_order(probed.render([*(Message.of(Role.SYSTEM, word) for word in words), QUESTION]), *words)


def _instruction_roles(probed: ProbedTemplate) -> list[Role]:
    return [Role.SYSTEM, Role.DEVELOPER] if Role.DEVELOPER in probed.template.strings else [Role.SYSTEM]


def _opens_with(probed: ProbedTemplate, role: Role) -> bool:
    return in_order(probed.render([Message.of(role, LATE), QUESTION]), LATE)


def _keeps_in_place(probed: ProbedTemplate, role: Role) -> bool:
    text = probed.render([INSTRUCTIONS, QUESTION, REPLY, Message.of(role, LATE), SECOND_QUESTION])
    return in_order(text, ANSWER, LATE, AGAIN) and in_order(text, SYSTEM)


def _own_roles(probed: ProbedTemplate) -> tuple[Role, ...]:
    named = (role for role in Role if role not in STANDARD_ROLES and role in probed.template.strings)
    return tuple(role for role in named if in_order(probed.render([QUESTION, REPLY, Message.of(role, LATE)]), LATE))


def _part_separator(probed: ProbedTemplate) -> str:
    parts = [{"type": "text", "text": ASK}, {"type": "text", "text": AGAIN}]
    text = probed.render_data([{"role": "user", "content": parts}]) or ""
    between = text.partition(ASK)[2].partition(AGAIN)[0]
    return between if in_order(text, ASK, AGAIN) and not between.strip() else "\n"
