"""The requests that the gateway really sends, for checking against an engine's own classes."""

from tests.support.engines import Opened, byte_model
from tests.support.upstream import Upstream
from toolwire import build_grammar
from toolwire.engines.base import Generation

SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [{"type": "function", "function": {"name": "get_weather", "parameters": SCHEMA}}]
SAMPLING = {
    "temperature": 0.5,
    "top_p": 0.9,
    "top_k": 20,
    "min_p": 0.1,
    "seed": 7,
    "presence_penalty": 0.1,
    "frequency_penalty": 0.2,
    "repetition_penalty": 1.1,
    "logit_bias": {"5": -1.0},
}
PLAIN = Generation("<s>Hi")
SAMPLED = Generation("", [256, 40], 100, SAMPLING, {"min_tokens": 2})


def constrained(format):
    return Generation("", [256, 40], grammar=build_grammar(format, TOOLS, syntax="xgrammar").text)


def request_body(dialect, folder, generation):
    with Upstream(dialect) as upstream, Opened(byte_model(folder), upstream.url) as opened:
        opened.generate(generation)
        return upstream.exchanges[0].body
