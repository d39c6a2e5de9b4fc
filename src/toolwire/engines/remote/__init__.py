"""Inference servers behind HTTP. The server that the operator names is the upstream.

    failures       what an upstream's error means
    client         connections to it
    stream         the events in its reply
    tokenizing     its own tokenizer
    engine         `RemoteEngine`: the life of one generation
    legs           one generation as several requests
    deferral       grammars for a server that holds them back until the reasoning is closed
    completions    OpenAI's `/v1/completions`, which `vllm`, `sglang` and `openai` build on
    *_images       the other route that vLLM and SGLang each need for a prompt with images
    llama_cpp      llama-server's own route
    pairing        whether the files that the operator named are those of the server's model
    ollama/        Ollama's raw mode
    listing        the models that an upstream lists, in one shape
    discovery      which server the upstream is, and which models it serves

An engine here says only how to spell a request and how to read one event. The rest is shared.
"""
