"""What every API's request comes down to."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from toolwire.delivery.handback import ArgumentRules
from toolwire.engines.base import TokenWishes
from toolwire.json_text import Json
from toolwire.messages.choice import ToolChoice
from toolwire.messages.message import Message, Note
from toolwire.messages.tools import Tool


@dataclass(frozen=True, slots=True, kw_only=True)
class GenerationRequest:
    messages: Sequence[Message]
    tools: Mapping[str, Tool] = field(default_factory=dict)
    loaded_tools: frozenset[str] = frozenset()  # Those of `tools` that a message shows, in place of the list.
    tool_choice: ToolChoice = field(default_factory=ToolChoice)
    response_schema: Json | None = None
    lenient_response: bool = False  # An answer that misses the schema is reported, and is no error.
    sent_bytes: float = math.inf  # Of the body, if that is known to hold the whole conversation.

    # For the template.
    thinking: bool | None = None
    effort: str | None = None
    template_options: Json = field(default_factory=dict)
    default_options: Json = field(default_factory=dict)  # The operator's, which give way to all of the above.
    continues: bool = False  # The model goes on with the last message, which is the assistant's.

    # For the engine.
    max_tokens: int | None = None
    token_wishes: TokenWishes = field(default_factory=TokenWishes)
    sampling: Json = field(default_factory=dict)
    extra: Json = field(default_factory=dict)  # Parameters that only the engine may know.

    # For the loop and its result.
    thinking_budget: int | None = None  # Tokens, after which the reasoning is closed for the model.
    stop: Sequence[str] = ()
    repair: bool = True  # The parser's option.
    resample: bool = True
    hand_back_cut: bool = False  # For an agent that would end its run at the token limit.
    argument_rules: ArgumentRules = field(default_factory=ArgumentRules)  # For a call that is handed back.
    wants_raw: bool = False
    notes: Sequence[Note] = ()  # What reading the request could not honour.
