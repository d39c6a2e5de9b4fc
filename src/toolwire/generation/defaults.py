"""The operator's values for what a request leaves unsaid. Agents send no temperature, and few can switch thinking."""

from dataclasses import dataclass, field, replace

from toolwire.engines.base import TokenWishes
from toolwire.generation.request import GenerationRequest
from toolwire.json_text import Json


@dataclass(frozen=True, slots=True, kw_only=True)
class RequestDefaults:
    sampling: Json = field(default_factory=dict)
    thinking: bool | None = None
    effort: str | None = None
    thinking_budget: int | None = None
    template_options: Json = field(default_factory=dict)
    token_wishes: TokenWishes = field(default_factory=TokenWishes)

    def fill(self, request: GenerationRequest) -> GenerationRequest:
        return replace(
            request,
            sampling=self.sampling | request.sampling,
            thinking=self.thinking if request.thinking is None else request.thinking,
            effort=request.effort or self.effort,
            thinking_budget=self.thinking_budget if request.thinking_budget is None else request.thinking_budget,
            token_wishes=request.token_wishes or self.token_wishes,
            default_options=self.template_options,
        )
