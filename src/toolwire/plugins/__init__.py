"""Thin adapters that put toolwire inside an inference engine. Each imports its own engine and no other.

The engine renders the prompt and runs the model. A plugin finds the format from the engine's tokenizer, and turns the
parser's events into the engine's own types. No rule of parsing lives here, so every engine reads a turn alike.

There are two kinds of host. transformers, mlx-lm and exo give token ids and let us stop generation, so they get a
`TokenParser`. vLLM and SGLang give text to two stages, for reasoning and then for calls, and never say why it ended.
Each stage that reads gets a `Relay`, which takes an output for cut unless a stop token ends it.

Calls pass the same gate as in the gateway, so one that cannot be read is handed back and a run of repeats is cut off.
No plugin resamples, since the engine runs the generation.

    encoders           the Python encoder that lies beside a tokenizer's files, which engines do not load
    detection          the model behind a tokenizer, detected once and kept
    relay              one output's way through a parser inside a server; problems to the log; ids for the history
    gated              the same for token ids, where the caller sees the events and the turn themselves
    stopping           the stop rule, for the place in a server where a generation can be ended
    grammars           the structural tags for a server's xgrammar
    versions           what to say to an engine that is too old
    transformers, mlx  the hosts that give ids
    exo                a stage between exo's tokens and its chunks
    vllm/, sglang/     the servers, each with a `register` that its entry point names
"""
