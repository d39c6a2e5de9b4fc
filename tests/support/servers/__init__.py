"""vLLM and SGLang as running servers, on a CPU. Only the model is replaced, by a script that each test gives.

The API server, the scheduler, the detokenizer, the prefix cache and the grammar engine are the engine's own. So is the
mask, and a scripted token that it rules out is never sampled. The test and the server share a folder: scripts go in,
and a record of each generation comes out.

In the test's process:

    server         starts one, gives it scripts, and reads what it generated
    folders        model folders without weights
    gateways       `toolwire serve` in front of one
    clients        asks one through its own three APIs
    mailbox        `Script`, `Generation`, and the folder that carries them

In the server's processes:

    actor          follows one script under a mask
    vllm_platform  names the platform in `vllm_device`, which names the worker and the scheduler in `vllm_worker`
    sglang_main    launches SGLang without its GPU libraries, and with the hooks in `sglang_hooks`
"""
