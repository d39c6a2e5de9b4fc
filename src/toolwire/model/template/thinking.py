"""One switch for thinking and one dial for effort, mapped to whichever options the template responds to."""

from typing import Any

from toolwire.model.template.habits import ASK, SYSTEM, Habits

_SWITCHES: tuple[tuple[str, Any, Any], ...] = (  # The option, its value for on, and for off.
    ("enable_thinking", True, False),
    ("thinking", True, False),
    ("thinking_mode", "thinking", "chat"),
    ("thinking_mode", "enabled", "disabled"),
    ("reasoning_effort", "high", "none"),
    ("reasoning_effort", "high", "no_think"),
    ("thinking_budget", -1, 0),
)
_OFF_WORD = "/no_think"
_DIALS = ("reasoning_effort", "reasoning_strength")
_EFFORTS = ("minimal", "low", "medium", "high", "xhigh", "max")
_USUAL_EFFORTS = ("low", "medium", "high")


class Thinking:
    def __init__(self, habits: Habits) -> None:
        template = habits.template

        ask = habits.says("user", ASK)

        def rendered(**options: Any) -> str:
            """Some templates heed an option only when there are no tools."""
            texts = habits.attempt([ask], **options), habits.attempt([ask], habits.no_tools, **options)
            return "".join(filter(None, texts))

        self._thinks = bool(habits.reasoning_places) or "think" in template.source.lower()
        self._switch: dict[bool, dict[str, Any]] = {}
        for option, on, off in _SWITCHES:
            # A word that the template never names would only be printed, and mean nothing to the model.
            if option in template.variables and (not isinstance(off, str) or {on, off} & template.strings - {"high"}):
                with_on, with_off = rendered(**{option: on}), rendered(**{option: off})
                if with_on and with_off and with_on != with_off:
                    self._switch = {True: {option: on}, False: {option: off}}
                    break
        self.off_word = ""  # Some templates have no option, and look for a word in the system prompt.
        if not self._switch and _OFF_WORD in template.strings:
            usual, told = (habits.attempt([habits.says("system", text), ask]) or "" for text in (SYSTEM, _OFF_WORD))
            if told and usual.partition(ASK)[2] != told.partition(ASK)[2]:
                self._switch, self.off_word = {True: {}, False: {}}, _OFF_WORD
        self._dial, self._efforts = "", list[str]()
        for dial in _DIALS:
            if dial in template.variables:
                known = [effort for effort in _EFFORTS if effort in _USUAL_EFFORTS or effort in template.strings]
                renders = {effort: rendered(**self._switch.get(True, {}) | {dial: effort}) for effort in known}
                if efforts := [effort for effort, text in renders.items() if text]:
                    self._dial, self._efforts = dial, efforts
                    break

    def options(self, thinking: bool | None, effort: str | None, notes: list[str]) -> dict[str, Any]:
        if effort == "none":
            thinking, effort = bool(thinking), None
        elif effort and thinking is None:
            thinking = True
        options = {} if thinking is None else dict(self._switch.get(bool(thinking), {}))
        if thinking is False and not self._switch and self._thinks:
            notes.append("This chat template has no switch to turn thinking off.")
            effort = self._efforts[0] if self._efforts else None
        elif thinking is False:
            return options
        if effort and self._efforts and effort in _EFFORTS:
            wanted = _EFFORTS.index(effort)
            nearest = min(reversed(self._efforts), key=lambda known: abs(_EFFORTS.index(known) - wanted))
            options[self._dial] = nearest
            if nearest != effort:
                notes.append(f"This chat template has no reasoning effort {effort!r}, so {nearest!r} is used.")
        elif effort:
            notes.append(f"This chat template has no setting for the reasoning effort {effort[:40]!r}.")
        return options
