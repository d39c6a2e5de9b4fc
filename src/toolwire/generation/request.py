"""What every API's request comes down to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from toolwire.delivery.handback import ArgumentRules
from toolwire.json_text import Json
from toolwire.messages.choice import ToolChoice
from toolwire.messages.message import Message, Note
from toolwire.messages.tools import Tool


@dataclass(frozen=True, slots=True, kw_only=True)
class GenerationRequest:
    messages: Sequence[Message]
    tools: Mapping[str, Tool] = field(default_factory=dict)
    tool_choice: ToolChoice = field(default_factory=ToolChoice)
    response_schema: Json | None = None

    # For the template.
    thinking: bool | None = None
    effort: str | None = None
    template_options: Json = field(default_factory=dict)
    continues: bool = False  # The model goes on with the last message, which is the assistant's.

    # For the engine.
    max_tokens: int | None = None
    sampling: Json = field(default_factory=dict)
    extra: Json = field(default_factory=dict)  # Parameters that only the engine may know.

    # For the loop and its result.
    stop: Sequence[str] = ()
    repair: bool = True  # The parser's option.
    resample: bool = True
    argument_rules: ArgumentRules = field(default_factory=ArgumentRules)  # For a call that is handed back.
    wants_raw: bool = False
    notes: Sequence[Note] = ()  # What reading the request could not honour.
