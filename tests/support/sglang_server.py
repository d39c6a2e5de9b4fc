"""SGLang's own chat handler, from the request to the reply, with its plugins loaded. The model is replaced by a text
that it is to write, and five libraries that the handler imports but does not use here by empty modules."""

import asyncio
import json
import sys
from importlib.machinery import ModuleSpec
from types import SimpleNamespace
from unittest.mock import MagicMock

# These look for the five libraries too, and must find them missing.
import sglang.srt.function_call.function_call_parser
import sglang.srt.parser.reasoning_parser  # noqa: F401
import torch._inductor.compile_fx  # noqa: F401
from transformers import AutoProcessor, LlamaConfig  # noqa: F401

from tests.support.replies import ASK, Reply
from tests.support.vocabulary import sampled


class _Unused:
    def find_spec(self, name, path=None, target=None):
        if name.partition(".")[0] in ("blake3", "openai_harmony", "sentencepiece", "torchvision", "triton"):
            return ModuleSpec(name, self, is_package=True)
        return None

    def create_module(self, spec):
        return MagicMock(__path__=[], __version__="0")

    def exec_module(self, module):
        pass


def _import_handler():
    sys.modules["sglang.srt.managers.tokenizer_manager"] = MagicMock()  # `_Manager` stands in for it.
    sys.meta_path.append(finder := _Unused())
    try:
        from sglang.srt.entrypoints.openai.serving_chat import OpenAIServingChat
        from sglang.srt.parser.template_manager import TemplateManager
        from sglang.srt.plugins import load_plugins
        from sglang.srt.runtime_context import get_context

        load_plugins()
        get_context().override_server_args().install()
    finally:
        sys.meta_path.remove(finder)
    return OpenAIServingChat, TemplateManager


_Handler, _TemplateManager = _import_handler()


class _Manager:
    """Stands where SGLang's tokenizer manager does, in front of the scheduler and the detokenizer."""

    served_model_name = model_path = "m"
    processor = mm_processor = None
    request_logger = SimpleNamespace(log_requests=False)
    model_config = SimpleNamespace(
        hf_config=LlamaConfig(architectures=["LlamaForCausalLM"]),
        is_multimodal=False,
        vocab_size=1000,
        get_default_sampling_params=dict,
    )

    def __init__(self, tokenizer, text, finish, step, **config):
        from sglang.srt.runtime_context import get_server_args

        self.server_args = get_server_args()
        self.tokenizer, self._script, self.config_value = tokenizer, (text, finish, step), config.get
        self.asked = None

    def create_abort_task(self, request):
        return None

    async def generate_request(self, request, raw_request):
        self.asked, params = request, request.sampling_params
        text, finish, step = self._script
        ids, stop_id = sampled(self.tokenizer, text, finish, params.get("stop_token_ids"))
        reason = {"type": "length", "length": len(ids)} if stop_id is None else {"type": "stop", "matched": stop_id}
        shown = ids if stop_id is None or params.get("no_stop_trim") else ids[:-1]
        for end in [*range(step, len(ids), step), len(ids)]:
            text = self.tokenizer.decode(shown[:end], skip_special_tokens=params["skip_special_tokens"])
            last = end == len(ids)
            counts = {"prompt_tokens": 1, "completion_tokens": end, "cached_tokens": 0, "weight_version": "1"}
            meta = {"id": "r", "finish_reason": reason if last else None, **counts}
            yield {"text": text if last else text.rstrip("\ufffd"), "output_ids": ids[:end], "meta_info": meta}


def chat(tokenizer, text, *, step=1, finish="stop", tool_parser="toolwire", reasoning_parser="toolwire", **fields):
    """`step` is the number of tokens in a delta, or None for a reply that is not streamed."""
    from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest

    config = {"tool_call_parser": tool_parser, "reasoning_parser": reasoning_parser, "grammar_backend": "xgrammar"}
    manager = _Manager(tokenizer, text, finish, step or 10_000, **config)
    templates = _TemplateManager()
    templates.load_chat_template(manager, None, "m")
    request = ChatCompletionRequest(**{"model": "m", "messages": ASK, "stream": step is not None} | fields)
    reply = asyncio.run(_read(_Handler(manager, templates), request))
    reply.params = manager.asked
    return reply


async def _read(handler, request):
    reply = Reply()
    response = await handler.handle_request(request, None)
    assert getattr(response, "status_code", 200) == 200, response.body
    if request.stream:
        lines = [line async for line in response.body_iterator]
        chunks = [json.loads(line.removeprefix("data: ")) for line in lines if "[DONE]" not in line[:13]]
    else:
        chunks = [json.loads(response.body) if hasattr(response, "body") else response.model_dump()]
    for chunk in chunks:
        for choice in chunk["choices"]:
            reply.add(choice.get("delta") or choice.get("message") or {})
            reply.finish_reason = choice.get("finish_reason") or reply.finish_reason
    return reply
