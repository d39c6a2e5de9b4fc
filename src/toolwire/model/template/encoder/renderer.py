"""An encoder's wording as a `Renderer`: BOS, the text for the effort, the system prompt with the tools, the turns."""

from collections.abc import Mapping, Sequence
from typing import Any

from toolwire.json_text import Json
from toolwire.messages.message import Message, Role
from toolwire.model.template import traced
from toolwire.model.template.capabilities import EFFORTS, RESPONSE_FORMAT, Capabilities, ThinkingControls
from toolwire.model.template.encoder.layout import GAP, DialogueLayout, as_json
from toolwire.model.template.encoder.wording import Efforts, Wording, read_wording
from toolwire.model.template.renderer import Rejected

_OTHER_EFFORTS = {"minimal": "low", "medium": "high", "xhigh": "high"}  # As the vendor's API reads them.
_SWITCHES = ("thinking", "enable_thinking")  # Engines take these beside the encoder's own `thinking_mode`.


class EncoderRenderer:
    variables = frozenset({"add_generation_prompt", "drop_thinking", "reasoning_effort", "thinking_mode", *_SWITCHES})

    def __init__(self, source: str) -> None:
        """Raises `UnusableEncoder` if the source lacks something that a prompt needs."""
        self.wording = read_wording(source)
        self.source = self.wording.all_text()
        self.capabilities = _capabilities(self.wording)

    def render(self, messages: Sequence[Message], tools: list[Json], options: Mapping[str, Any]) -> str:
        wording = self.wording
        thinks = _thinks(options)
        effort = _effort_text(wording.efforts, options.get("reasoning_effort")) if thinks else ""
        has_system = bool(messages) and messages[0].role is Role.SYSTEM
        dialogue = messages[1:] if has_system else messages
        sections = self._sections(tools, messages[0].extra.get(RESPONSE_FORMAT) if has_system else None)

        pieces = [wording.bos]
        if effort or has_system or sections:
            pieces += (wording.system, effort)
        if has_system:
            pieces.append(messages[0].text())
        pieces += (GAP + section for section in sections)
        keeps_reasoning = bool(tools) or not options.get("drop_thinking", True)
        layout = DialogueLayout(wording, thinks=thinks, keeps_reasoning=keeps_reasoning)
        pieces += layout.write(dialogue, generation_prompt=options["add_generation_prompt"])
        return traced.concat(pieces)

    def _sections(self, tools: list[Json], response_schema: object) -> list[str]:
        """What follows the system prompt."""
        sections = []
        if tools:
            schemas = traced.join("\n", (as_json(tool["function"]) for tool in tools))
            sections.append(self.wording.tools.fill(tool_schemas=schemas))
        if response_schema and self.wording.response_format:
            sections.append(self.wording.response_format.fill(schema=as_json(response_schema)))
        return sections


def _thinks(options: Mapping[str, Any]) -> bool:
    mode = options.get("thinking_mode")
    if mode in ("thinking", "chat"):
        return bool(mode == "thinking")
    if mode is not None:
        raise Rejected("The option thinking_mode must be 'thinking' or 'chat'.")
    for switch in _SWITCHES:
        if options.get(switch) is not None:
            return bool(options[switch])
    return bool(options.get("reasoning_effort") != "none")


def _effort_text(efforts: Efforts | None, wanted: object) -> str:
    if efforts is None:
        return ""
    if wanted is None or wanted == "none":
        return efforts.texts[efforts.default]
    text = _find_effort(efforts, wanted)
    if text is None:
        raise Rejected(f"The option reasoning_effort must be one of: {', '.join(_effort_names(efforts))}.")
    return text


def _find_effort(efforts: Efforts, wanted: object) -> str | None:
    if isinstance(wanted, str) and wanted not in efforts.texts:
        wanted = _OTHER_EFFORTS.get(wanted)
    return efforts.texts.get(wanted) if isinstance(wanted, str | int) and not isinstance(wanted, bool) else None


def _effort_names(efforts: Efforts | None) -> tuple[str, ...]:
    return tuple(name for name in EFFORTS if efforts and _find_effort(efforts, name) is not None)


def _capabilities(wording: Wording) -> Capabilities:
    """The encoder's `developer` is a role of the vendor's own search agent, so a client's is taken as `system`."""
    system_only = frozenset({Role.SYSTEM})
    return Capabilities(
        several_systems=bool(wording.system),
        first_roles=system_only,
        late_roles=system_only if wording.system else frozenset(),
        own_roles=(Role.LATEST_REMINDER,) if wording.reminder else (),
        part_separator=GAP,
        thinking=ThinkingControls(
            thinks=True,
            on={"enable_thinking": True},
            off={"enable_thinking": False},
            dial="reasoning_effort",
            efforts=_effort_names(wording.efforts),
        ),
    )
