"""Puts the scripts into SGLang's scheduler. A one-layer model with random weights runs, and its choice is overruled."""

import time

import torch

from tests.support.servers.actor import Actor, allowed_by

_SCHEDULER = "sglang.srt.managers.scheduler.Scheduler"
_NGRAM = "sglang.srt.speculative.ngram_worker"

_actors = {}  # By SGLang's request.
_batch = []


def register():
    from sglang.srt.plugins.hook_registry import HookRegistry, HookType

    HookRegistry.register(f"{_SCHEDULER}.run_batch", _cast, HookType.BEFORE)
    HookRegistry.register("sglang.srt.layers.sampler.Sampler.forward", _overrule, HookType.BEFORE)
    HookRegistry.register(f"{_SCHEDULER}.process_batch_result", _record, HookType.AFTER)
    HookRegistry.register(f"{_NGRAM}.NgramCorpus", _NoCorpus, HookType.REPLACE)
    HookRegistry.register(f"{_NGRAM}.NGRAMWorker.forward_batch_generation", _verify_drafts, HookType.AROUND)


def _cast(scheduler, batch, *_, **__):
    for request in batch.reqs:
        # For several choices, SGLang first sends a request that only reads the prompt.
        wants_text = request.sampling_params.max_new_tokens > 0 and not request.rid.startswith("HEALTH_CHECK")
        if wants_text and request not in _actors:
            _actors[request] = Actor(scheduler.tokenizer, request.origin_input_ids, _params(request.sampling_params))
    # A request with more of its prompt still to be read has a row too, but its token is thrown away.
    _batch[:] = [None if request is batch.chunked_req else _actors.get(request) for request in batch.reqs]
    time.sleep(max((actor.script.delay for actor in _batch if actor), default=0))


def _overrule(sampler, output, *_, **__):
    """The grammar has been applied to these logits already."""
    for logits, actor in zip(output.next_token_logits, _batch, strict=True):
        if actor:
            actor.begin_step()
            logits[actor.sample(logits.isfinite().numpy())] = 1000.0


def _record(*_, **__):
    for request in [request for request in _actors if request.finished()]:
        _actors.pop(request).end(request.output_ids_through_stop, request.finished_reason.to_json()["type"])


class _NoCorpus:
    """The drafts come from the scripts."""

    def __init__(self, **_):
        pass

    def batch_put(self, tokens):
        pass


def _verify_drafts(original, worker, batch, *args, **kwargs):
    """SGLang verifies drafts in kernels that are not installed. The scheduler gets what they would have accepted."""
    from sglang.srt.managers.utils import GenerationBatchResult
    from sglang.srt.speculative.ngram_info import NgramVerifyInput

    if not batch.forward_mode.is_decode():
        return original(worker, batch, *args, **kwargs)
    width = worker.draft_token_num
    runs = [_run(actor, request, width) if actor else [0] for actor, request in zip(_batch, batch.reqs, strict=True)]
    tokens = torch.tensor([run + [0] * (width - len(run)) for run in runs], dtype=torch.int32).flatten()
    counts = torch.tensor([len(run) for run in runs], dtype=torch.int32)
    lengths = batch.seq_lens + counts
    return GenerationBatchResult(
        logits_output=_no_logits(),
        next_token_ids=tokens,
        accept_lens=counts,
        new_seq_lens=lengths,
        next_draft_input=NgramVerifyInput(
            draft_token_num=width, new_seq_lens=lengths, accept_tokens=tokens, accept_lens=counts
        ),
        speculative_num_draft_tokens=width,
    )


def _no_logits():
    from sglang.srt.layers.logits_processor import LogitsProcessorOutput

    return LogitsProcessorOutput(next_token_logits=None)


def _run(actor, request, width):
    """One step's tokens. The grammar is walked along them and then put back, as SGLang does for a tree of drafts."""
    actor.begin_step()
    count = min(width, 1 + len(actor.drafts()))
    grammar = request.grammar
    if grammar is None:
        return [actor.sample() for _ in range(count)]
    tokens = []
    while len(tokens) < count and not grammar.is_terminated():
        mask = grammar.allocate_vocab_mask(request.vocab_size, 1, "cpu")
        grammar.fill_vocab_mask(mask, 0)
        tokens.append(actor.sample(allowed_by(mask[0].numpy())))
        grammar.accept_token(tokens[-1])
    grammar.rollback(len(tokens))
    return tokens


def _params(params):
    return {
        "max_tokens": params.max_new_tokens,
        "temperature": params.temperature,
        "top_k": params.top_k,
        "stop": list(params.stop_strs or ()),
        "stop_token_ids": sorted(params.stop_token_ids or ()),
        "grammar": params.structural_tag or params.json_schema or params.regex or params.ebnf,
    }
