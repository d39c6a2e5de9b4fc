"""vLLM."""

from toolwire.engines.base import Generation
from toolwire.engines.remote.completions import VERBATIM, ExtendedCompletionsEngine
from toolwire.json_text import Json


class VllmEngine(ExtendedCompletionsEngine):
    name = "vllm"
    reserved = ExtendedCompletionsEngine.reserved | {"include_stop_str_in_output"}
    grammar_fields = frozenset({"structured_outputs", "response_format"})

    def body(self, generation: Generation, prompt_tokens: int | None) -> Json:
        body = super().body(generation, prompt_tokens) | VERBATIM
        if generation.grammar:
            body["structured_outputs"] = {"structural_tag": generation.grammar}
        return body
