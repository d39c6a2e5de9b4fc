"""vLLM."""

import logging
from collections.abc import AsyncGenerator
from dataclasses import replace

import aiohttp

from toolwire.engines.base import Generation, ImageInput, Outcome
from toolwire.engines.errors import EngineBusy, EngineError, EngineRefusal, EngineTimeout
from toolwire.engines.remote import vllm_images
from toolwire.engines.remote.completions import VERBATIM, ExtendedCompletionsEngine
from toolwire.engines.remote.deferral import reasoning_first, with_closed_reasoning
from toolwire.format.markers import fill, is_present
from toolwire.format.state import PromptState, state_after
from toolwire.grammar.backends.structural_tag import print_structural_tag
from toolwire.json_text import Json
from toolwire.messages.images import MEDIA_TYPES
from toolwire.messages.message import Message, Role

log = logging.getLogger("toolwire")

PROBE_WORD = "Zq7x"  # No model greets so unless a grammar makes it.
_PROBE_TRIES = 2  # One passing fault must not cost the server its grammars.


class VllmEngine(ExtendedCompletionsEngine):
    name = "vllm"
    reserved = ExtendedCompletionsEngine.reserved | {"include_stop_str_in_output"}
    grammar_fields = frozenset({"structured_outputs", "response_format"})
    image_parameters = vllm_images.PARAMETERS

    async def start(self) -> None:
        await self._find_grammar_support()
        if self._image_placeholder:
            self.image_input = await self._find_image_input()

    async def _find_image_input(self) -> ImageInput:
        if (await self._client.ask(vllm_images.PATH, {})).status in (403, 404):
            return ImageInput(lack="vLLM takes images in a raw prompt only if it is started with --enable-scale-out")
        if await self._reads_images():
            return ImageInput(MEDIA_TYPES)
        return ImageInput(lack="vLLM takes no images for this model")

    async def _find_grammar_support(self) -> None:
        """Finds out where a grammar takes hold. No route tells whether the server runs with a reasoning parser."""
        format = self._model.format
        reasons = is_present(format.reasoning.close)
        prompt = self._model.prompt([Message.of(Role.USER, "Hello.")], thinking=True).text
        prompts = [prompt]
        if reasons and state_after(format, prompt) is not PromptState.REASONING:
            prompts.append(prompt + fill(format.reasoning.open))
        if all([await self._obeys_grammar(Generation(text)) for text in prompts]):
            return
        if reasons and await self._obeys_grammar(with_closed_reasoning(Generation(prompt), self._model)):
            self.reasons_before_grammar = True
            return
        self.grammar_syntax = None
        log.warning(
            "vLLM at %s does not apply our grammars to %r, so a forced call is prefilled and an answer's schema is "
            "only checked. Start it with the xgrammar backend, and with no --reasoning-parser that is not the model's.",
            self._client.url,
            self.served_name,
        )

    def unsupported(self, generation: Generation) -> list[str]:
        names = super().unsupported(generation)
        if generation.grammar and self.reasons_before_grammar and "min_tokens" in generation.extra:
            names.append("min_tokens")  # It would keep the reasoning from stopping at its closer.
        return names

    def body(self, generation: Generation, prompt_tokens: int | None) -> Json:
        body = super().body(generation, prompt_tokens) | VERBATIM
        if generation.grammar:
            body["structured_outputs"] = {"structural_tag": generation.grammar}
        if generation.images:
            # That route applies none of the model's own defaults. With no limit it fills the room that is left.
            body = {**self._model.sampling_defaults, **body, "max_tokens": generation.max_tokens}
            return vllm_images.with_images(body, generation.images)
        return body

    async def _post(self, body: Json) -> aiohttp.ClientResponse:
        return await self._client.open_stream(vllm_images.PATH if vllm_images.IMAGES in body else self.path, body)

    def generate(self, generation: Generation, outcome: Outcome) -> AsyncGenerator[str, None]:
        if generation.grammar is None or not self.reasons_before_grammar:
            return super().generate(generation, outcome)
        # What cannot stand beside the grammar stays out of the legs that have none, too.
        refused = self.unsupported(generation)
        extra = {name: value for name, value in generation.extra.items() if name not in refused}
        return reasoning_first(self._legs(replace(generation, extra=extra), outcome), self._model)

    async def _obeys_grammar(self, generation: Generation) -> bool:
        probe = replace(generation, max_tokens=len(PROBE_WORD), grammar=print_structural_tag(PROBE_WORD))
        for _ in range(_PROBE_TRIES):
            try:
                return await self._whole_text(probe) == PROBE_WORD
            except EngineRefusal as refusal:
                log.info("vLLM refused a grammar: %r", str(refusal))
                break
            except (EngineBusy, EngineTimeout):
                raise
            except EngineError as failure:
                await self._whole_text(replace(probe, grammar=None))  # It raises too if the fault is the server's.
                log.info("vLLM failed on a grammar: %r", str(failure))
        return False

    async def _whole_text(self, generation: Generation) -> str:
        return "".join([text async for text in super().generate(generation, Outcome())])
