"""Stands where vLLM's GPU worker does. It shares a process with the scheduler."""

import time

import numpy
import torch
from transformers import AutoTokenizer
from vllm.v1.core.sched.scheduler import Scheduler
from vllm.v1.core.single_type_kv_cache_manager import FullAttentionManager
from vllm.v1.kv_cache_interface import AttentionSpec
from vllm.v1.outputs import DraftTokenIds, LogprobsLists, ModelRunnerOutput
from vllm.v1.worker.worker_base import CompilationTimes, WorkerBase

from tests.support.servers.actor import Actor, allowed_by

_requests = {}  # The scheduler's own, by id.
_actors = {}


class RecordingScheduler(Scheduler):
    """Only listens: a worker is not told why a request ended."""

    def add_request(self, request):
        _requests[request.request_id] = request
        super().add_request(request)

    def _free_request(self, request, *args, **kwargs):
        del _requests[request.request_id]
        if actor := _actors.pop(request.request_id, None):
            actor.end(request.output_token_ids, str(request.get_finished_reason()))
        return super()._free_request(request, *args, **kwargs)


class ScriptedWorker(WorkerBase):
    def init_device(self):
        self._step = None

    def load_model(self, **_):
        self._tokenizer = AutoTokenizer.from_pretrained(self.model_config.tokenizer)

    def get_supported_tasks(self):
        return ("generate",)

    def get_kv_cache_layer_configs(self):
        spec = AttentionSpec(block_size=16, num_kv_heads=1, head_size=8, dtype=torch.float16)
        return {"layer.0": FullAttentionManager.layer_config(spec)}

    def get_supported_kv_cache_layouts(self):
        return ["LBNHC"]

    def determine_available_memory(self):
        return 4 << 20

    def initialize_from_config(self, config):
        pass

    def compile_or_warm_up_model(self):
        return CompilationTimes(0.0, 0.0)

    def execute_model(self, step):
        for request in step.scheduled_new_reqs:
            if request.req_id not in _actors:
                params = _params(request.sampling_params)
                _actors[request.req_id] = Actor(self._tokenizer, request.prompt_token_ids, params)
        self._step = step
        # None tells vLLM to come back with the masks, for `sample_tokens`.
        return None if step.total_num_scheduled_tokens else ModelRunnerOutput(req_ids=[])

    def sample_tokens(self, grammars):
        masks = {}
        if grammars:
            ids = grammars.structured_output_request_ids
            masks = dict(zip(ids, numpy.split(grammars.grammar_bitmask, len(ids)), strict=True))
        ids = list(self._step.num_scheduled_tokens)
        sampled = [self._sample(id, masks.get(id)) for id in ids]
        time.sleep(max(_actors[id].script.delay for id in ids))
        return ModelRunnerOutput(req_ids=ids, sampled_token_ids=sampled, logprobs=_logprobs(ids, sampled))

    def take_draft_token_ids(self):
        ids = [id for id in self._step.num_scheduled_tokens if id in _actors]
        return DraftTokenIds(ids, [_actors[id].drafts()[: self.vllm_config.num_speculative_tokens] for id in ids])

    def _sample(self, id, masks):
        """Each draft that the model agrees with, and one token more."""
        if _requests[id].num_computed_tokens < _requests[id].num_tokens:
            return []  # More of the prompt is still to be read.
        actor = _actors[id]
        actor.begin_step()
        tokens = []
        for row, draft in enumerate([*self._step.scheduled_spec_decode_tokens.get(id, ()), None]):
            tokens.append(actor.sample(None if masks is None else allowed_by(masks[row])))
            if tokens[-1] != draft:
                break
        return tokens


def _params(params):
    constraint = params.structured_outputs
    return {
        "max_tokens": params.max_tokens,
        "temperature": params.temperature,
        "top_k": params.top_k,
        "stop": list(params.stop or ()),
        "stop_token_ids": sorted(params.stop_token_ids or ()),
        "grammar": constraint and str(constraint.structural_tag or constraint.json or constraint),
    }


def _logprobs(ids, sampled):
    """Made up, where a request asks for them: the sampled token is the likeliest, and nearby ids are its rivals."""
    asked = [count for id in ids if (count := _requests[id].sampling_params.logprobs) is not None]
    tokens = [token for new in sampled for token in new]
    if not asked or not tokens:
        return None
    rivals = range(max(asked))
    return LogprobsLists(
        numpy.array([[token, *(abs(token - rival) for rival in rivals)] for token in tokens]),
        numpy.array([[-0.5, *(-0.5 - rival for rival in rivals)]] * len(tokens)),
        numpy.ones(len(tokens), int),
        numpy.cumsum([0, *map(len, sampled)]).tolist(),
    )
