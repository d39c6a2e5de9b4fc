"""What a user waits for when a request needs a new grammar: building it, compiling it, and its first mask."""

import json
from functools import partial
from pathlib import Path

import llguidance
import xgrammar
from huggingface_hub import hf_hub_download
from transformers import AutoTokenizer

import toolwire
from benchmarks.tasks import timed
from benchmarks.work import FORMATS, agent_tools
from toolwire.messages.tools import read_tools

VOCABULARY = "ibm-granite/granite-4.0-350m"
ROUNDS = 3


def measure(tools_file=None):
    tools = json.loads(tools_file.read_bytes())["tools"] if tools_file else _tools_with_one_bound()
    for_xgrammar = xgrammar.TokenizerInfo.from_huggingface(AutoTokenizer.from_pretrained(VOCABULARY))
    for_llguidance = llguidance.LLTokenizer(Path(hf_hub_download(VOCABULARY, "tokenizer.json")).read_text("utf-8"))
    first_mask = {"lark": partial(_in_llguidance, for_llguidance), "xgrammar": partial(_in_xgrammar, for_xgrammar)}

    def ours(format, syntax, round):
        new = [*tools, {"name": f"round_{round}"}]  # No cache has seen these.
        first_mask[syntax](toolwire.build_grammar(format, new, syntax=syntax, tool_choice="auto").text)

    plain = []
    seconds = {format: {syntax: [] for syntax in first_mask} for format in FORMATS}
    for round in range(ROUNDS):
        plain.append(timed(lambda: first_mask["xgrammar"](_plain_tag(tools))))
        for format, row in seconds.items():
            for syntax, rounds in row.items():
                rounds.append(timed(partial(ours, format, syntax, round)))
    formats = {format: {syntax: min(rounds) for syntax, rounds in row.items()} for format, row in seconds.items()}
    return {"plain": min(plain), "formats": formats}


def _tools_with_one_bound():
    """One `maxLength` among them is what xgrammar's time depends on most."""
    tools = agent_tools()
    tools[0]["function"]["parameters"]["properties"]["summary"] = {"type": "string", "maxLength": 280}
    return tools


def _plain_tag(tools):
    """The least that holds `hermes` to the schemas: one spelling, no reasoning, and any text between the calls."""
    tags = [
        {
            "begin": f'<tool_call>\n{{"name": "{tool.name}", "arguments": ',
            "content": {"type": "json_schema", "json_schema": tool.parameters},
            "end": "}\n</tool_call>",
        }
        for tool in read_tools(tools).values()
    ]
    format = {"type": "triggered_tags", "triggers": ["<tool_call>"], "tags": tags}
    return json.dumps({"type": "structural_tag", "format": format})


def _in_xgrammar(vocabulary, tag):
    compiled = xgrammar.GrammarCompiler(vocabulary, max_threads=1).compile_structural_tag(tag)
    xgrammar.GrammarMatcher(compiled).fill_next_token_bitmask(xgrammar.allocate_token_bitmask(1, vocabulary.vocab_size))


def _in_llguidance(vocabulary, lark):
    matcher = llguidance.LLMatcher(vocabulary, lark, log_level=0)
    matcher.compute_bitmask()
    if matcher.is_error():
        raise SystemExit(f"llguidance refused a grammar: {matcher.get_error()[:400]}")
