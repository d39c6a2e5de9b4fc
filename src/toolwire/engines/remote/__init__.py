"""Inference servers behind HTTP. The server that the operator names is the upstream.

    failures       what an upstream's error means
    client         connections to it
    stream         the events in its reply
    engine         `RemoteEngine`: the life of one generation
    completions    OpenAI's `/v1/completions`, which `vllm`, `sglang` and `openai` build on
    llama_cpp      llama-server's own route
    discovery      which server the upstream is, and which model it serves

An engine here says only how to spell a request and how to read one event. The rest is shared.
"""
