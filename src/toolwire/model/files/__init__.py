"""What a model's small files say, as one `ModelFiles`.

`sources` decides what was named. A hub id becomes a folder of the local cache (`hub`), a folder is read as
transformers reads it (`folder`), and a GGUF file gives the same facts from its metadata (`gguf`).
"""
