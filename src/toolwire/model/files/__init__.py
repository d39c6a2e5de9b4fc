"""What a model's small files say, as one `ModelFiles`.

`sources` decides what was named. A hub id becomes a folder of the local cache (`hub`), a folder is read as
transformers reads it (`folder`), and a GGUF file gives the same facts from its metadata (`gguf`).

    layout           which of a folder's files are read, and how large each may be
    python_source    a Python file's syntax tree and literals, for an encoder and for a tokenizer's code
    tokens           the added tokens, which several files list
    tekken           Mistral's tekken.json: its tokens, and the template that mistral-common writes for it
    tiktoken_model   Kimi's tiktoken.model, and what the Python file beside it says, read as data
    ranks            the ranked tokens of either, as the `tokenizers` library describes them
    tokenizer_json   any of the three tokenizer files as one whole tokenizer.json, made when ids are first needed
"""
