"""vLLM."""

from typing import Any

from toolwire.engines.base import Generation
from toolwire.engines.completions import CompletionsEngine


class VllmEngine(CompletionsEngine):
    name = "vllm"
    takes_ids = True
    grammar_syntax = "xgrammar"
    tokenize_fields = ("prompt", "add_special_tokens")
    reserved = CompletionsEngine.reserved | {"include_stop_str_in_output"}
    constraints = frozenset({"structured_outputs", "response_format"})

    def body(self, generation: Generation, prompt_tokens: int | None) -> dict[str, Any]:
        body = super().body(generation, prompt_tokens)
        # Usage on every chunk, since we may never read the last.
        body["stream_options"]["continuous_usage_stats"] = True
        body |= {
            "add_special_tokens": False,
            "spaces_between_special_tokens": False,
            "stop_token_ids": self._own_stop_ids(generation),
        }
        if generation.grammar:
            body["structured_outputs"] = {"structural_tag": generation.grammar}
        return body
