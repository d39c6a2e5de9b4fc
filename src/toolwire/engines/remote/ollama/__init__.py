"""Ollama, through `/api/generate` in raw mode. Its other routes apply a template and a parser of their own.

library    the models that it holds, and what it tells of one: its vocabulary and perhaps its template
engine     whether a model can be served through it, and the requests
"""
