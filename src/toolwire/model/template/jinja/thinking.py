"""Finding the options with which a template switches thinking and sets its effort."""

from dataclasses import replace
from typing import Any, NamedTuple

from toolwire.messages.message import Message, Role
from toolwire.model.template.capabilities import EFFORTS, ThinkingControls
from toolwire.model.template.jinja.guessing import ProbedTemplate
from toolwire.model.template.sentinels import ASK, QUESTION, SYSTEM


class _Switch(NamedTuple):
    option: str
    on: object
    off: object


_SWITCHES = (
    _Switch("enable_thinking", on=True, off=False),
    _Switch("thinking", on=True, off=False),
    _Switch("thinking_mode", on="thinking", off="chat"),
    _Switch("thinking_mode", on="enabled", off="disabled"),
    _Switch("reasoning_effort", on="high", off="none"),
    _Switch("reasoning_effort", on="high", off="no_think"),
    _Switch("thinking_budget", on=-1, off=0),
)
_OFF_WORD = "/no_think"
_DIALS = ("reasoning_effort", "reasoning_strength")
_USUAL_EFFORTS = ("low", "medium", "high")


def find_thinking_controls(probed: ProbedTemplate) -> ThinkingControls:
    thinks = bool(probed.conventions.reasoning_places) or "think" in probed.template.source.lower()
    controls = ThinkingControls(thinks)
    if switch := next((switch for switch in _SWITCHES if _responds_to(probed, switch)), None):
        controls = replace(controls, on={switch.option: switch.on}, off={switch.option: switch.off})
    elif _heeds_off_word(probed):
        controls = replace(controls, off_word=_OFF_WORD)
    for dial in _DIALS:
        if efforts := _efforts(probed, dial, controls):
            return replace(controls, dial=dial, efforts=efforts)
    return controls


def _render(probed: ProbedTemplate, options: dict[str, Any]) -> str:
    """Some templates heed an option only when there are no tools."""
    return "".join(probed.render([QUESTION], tools=tools, **options) or "" for tools in (True, False))


def _responds_to(probed: ProbedTemplate, switch: _Switch) -> bool:
    if switch.option not in probed.template.variables:
        return False
    # A word that the template never names would only be printed, and mean nothing to the model.
    if isinstance(switch.off, str) and probed.template.strings.isdisjoint({switch.on, switch.off} - {"high"}):
        return False
    with_on = _render(probed, {switch.option: switch.on})
    with_off = _render(probed, {switch.option: switch.off})
    return bool(with_on and with_off) and with_on != with_off


def _heeds_off_word(probed: ProbedTemplate) -> bool:
    if _OFF_WORD not in probed.template.strings:
        return False
    usual, told = (probed.render([Message.of(Role.SYSTEM, text), QUESTION]) or "" for text in (SYSTEM, _OFF_WORD))
    return bool(told) and usual.partition(ASK)[2] != told.partition(ASK)[2]


def _efforts(probed: ProbedTemplate, dial: str, controls: ThinkingControls) -> tuple[str, ...]:
    if dial not in probed.template.variables:
        return ()
    known = (effort for effort in EFFORTS if effort in _USUAL_EFFORTS or effort in probed.template.strings)
    return tuple(effort for effort in known if _render(probed, {**controls.on, dial: effort}))
