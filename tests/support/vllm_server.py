"""vLLM's own request class, parser manager, detokenizer and reply assembly, called in the order that its server calls
them. Only the model is replaced, by a text that it is to write."""

from vllm.entrypoints.openai.chat_completion.message_assembly import assemble_chat_message_fields
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.entrypoints.openai.chat_completion.stream_processor import ChatStreamProcessor
from vllm.parser import ParserManager
from vllm.plugins import load_general_plugins
from vllm.v1.engine import EngineCoreRequest
from vllm.v1.engine.detokenizer import IncrementalDetokenizer

from tests.support.replies import ASK, Reply
from tests.support.vocabulary import sampled

load_general_plugins()


def parser_class(tokenizer, tool_parser="toolwire", reasoning_parser="toolwire"):
    return ParserManager.get_parser(tool_parser, reasoning_parser, enable_auto_tools=True, tokenizer=tokenizer)


def chat(tokenizer, text, *, step=1, finish="stop", tool_parser="toolwire", reasoning_parser="toolwire", **fields):
    """`step` is the number of tokens in a delta, or None for a reply that is not streamed."""
    parser_cls = parser_class(tokenizer, tool_parser, reasoning_parser)
    request = ChatCompletionRequest(**{"model": "m", "messages": ASK} | fields)
    prompt = tokenizer.apply_chat_template(
        ASK, fields.get("tools"), add_generation_prompt=True, return_dict=False, **request.chat_template_kwargs or {}
    )
    adjuster = parser_cls(tokenizer, request.tools)
    adjuster.set_prompt_token_ids(prompt)
    request = adjuster.adjust_request(request)

    reply = Reply(params=request.to_sampling_params(1000, {}))
    parser = parser_cls(tokenizer, request.tools)
    outputs = _outputs(tokenizer, prompt, reply.params, text, finish, step or 10_000)
    if step is None:
        [(text, ids, _)] = outputs
        parser.set_prompt_token_ids(prompt)
        parts = parser.parse(text, request, enable_auto_tools=True, model_output_token_ids=ids)
        message = assemble_chat_message_fields(request, *parts, enable_auto_tools=True, parser_cls=parser_cls)
        calls = [call.model_dump() for call in message.tool_calls]
        reply.add({"content": message.content, "reasoning": message.reasoning, "tool_calls": calls})
        return reply
    processor = ChatStreamProcessor(request, parser, enable_auto_tools=True, parser_cls=parser_cls)
    for output in outputs:
        result = processor.step(*output, prompt)
        reply.finish_reason = result.finish_reason
        if result.delta is not None:
            reply.add(result.delta.model_dump(exclude_unset=True))
    return reply


def _outputs(tokenizer, prompt, params, text, finish, step):
    ids, stop_id = sampled(tokenizer, text, finish, params.stop_token_ids)
    core_request = EngineCoreRequest("r", prompt, None, params, None, 0.0, None, None, None)
    detokenizer = IncrementalDetokenizer.from_new_request(tokenizer, core_request)
    for start in range(0, len(ids), step):
        new, reason = ids[start : start + step], None
        if start + step >= len(ids):
            reason = "length" if stop_id is None else "stop"
        if detokenizer.update(new, reason == "stop"):
            reason = "stop"
        yield detokenizer.get_next_output_text(reason is not None, True), new, reason
        if reason:
            return
