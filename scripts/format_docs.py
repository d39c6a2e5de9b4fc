"""Write docs/formats.md from the catalog. Its examples are what the writer writes."""

import json
from pathlib import Path

import toolwire
from toolwire.format.catalog import ALIASES, FORMATS, LEFT_OUT, envelope, literal, tagged
from toolwire.format.markers import Marker
from toolwire.format.spec import Format
from toolwire.messages.parts import ToolCall
from toolwire.parsing.events import Turn

PAGE = Path(__file__).resolve().parents[1] / "docs" / "formats.md"

MODELS = {
    "apertus": "Apertus",
    "apriel": "Apriel 1.5, 1.6",
    "cohere_command3": "Command R7B, Command A",
    "cohere_command4": "Cohere's models that answer in `<|START_TEXT|>`",
    "deepseek_v3": "DeepSeek V3, R1 and its distills",
    "deepseek_v31": "DeepSeek V3.1",
    "deepseek_v32": "DeepSeek V3.2",
    "deepseek_v4": "DeepSeek V4",
    "deepseek_v41": "DeepSeek V4.1",
    "dots": "dots",
    "ernie45": "ERNIE 4.5 Thinking",
    "ernie55": "ERNIE 5.5",
    "functiongemma": "FunctionGemma",
    "gemma4": "Gemma 4",
    "gigachat3": "GigaChat 3, 3.1",
    "gigachat35": "GigaChat 3.5, 4",
    "glm": "GLM 4.5 to 5.3, Laguna, Ling 3, Spark 2.5, Flint",
    "glm4": "GLM-4-9B-Chat, GLM-4-0414",
    "granite": "Granite 3",
    "granite-20b-fc": "Granite 20B Function Calling",
    "harmony": "gpt-oss",
    "hermes": "Qwen2.5, Qwen3, QwQ, Hermes, Granite 4.0 and 4.1, SmolLM3, Trinity, Ripple",
    "hunyuan_a13b": "Hunyuan A13B",
    "hy_v3": "Hy3",
    "hy_v4": "Hy4",
    "inkling": "Inkling",
    "internlm": "InternLM 2, Intern-S1",
    "iquest_q1": "IQuest Q1",
    "k2_horizon": "K2 Horizon",
    "kimi_k2": "Kimi K2 to K2.6",
    "kimi_k3": "Kimi K3",
    "lfm2": "LFM2, LFM2.5",
    "llama3_json": "Llama 3.1 to 4, prompted for JSON",
    "longcat": "LongCat Flash",
    "mimo": "MiMo",
    "minicpm5": "MiniCPM5",
    "minimax_m2": "MiniMax M2",
    "minimax_m3": "MiniMax M3",
    "mistral": "Mistral from 7B v0.3 on, Devstral, Magistral, Ministral",
    "muse": "Muse Glimmer, Muse Spark",
    "nemotron_v2": "Nemotron Nano v2",
    "olmo3": "OLMo 3, 3.1",
    "phi4_mini_json": "Phi-4-mini, FireFunction v2",
    "plamo3": "PLaMo 3",
    "pythonic": "Llama 3.2 and 4, prompted for Python",
    "qwen3_xml": "Qwen3-Coder, Qwen3.5 and later, Nemotron 3, Step 3.5 and 5, Granite 4.2, Nanbeige",
    "seed_oss": "Seed-OSS",
    "solar": "Solar Open",
    "step3": "Step 3",
    "xing4_0": "Xing 4.0",
    "xlam": "xLAM",
    "jamba": "Jamba 1.5 and later",
    "zaya": "ZAYA1",
}

INTRODUCTION = """\
<!-- Written by scripts/format_docs.py. Edit that, or the catalog. -->

# Formats

A format says how one model family writes a turn: its reasoning, its answer, its calls, and what ends it. The catalog
has {formats} formats and {aliases} aliases. `Model.load` and `toolwire detect` choose among them from the model's own
chat template, so a name is needed only to override that choice, or to parse text without a model.

```python
import toolwire

turn = toolwire.parse("<tool_call>ping</tool_call>", "glm47")  # A name, an alias, or the path of a saved format.
```

For a model that is not here, see [Adding a format](adding-a-format.md).

## Names

Every tool-parser name of vLLM 0.35 and SGLang 1.0.1 is in this table or the next. An alias has the same calls and
reasoning as its format. Its models may end their turns on another token, which `Model.load` reads from their files.

| Format | Models | Aliases |
|---|---|---|
"""

LEFT_OUT_HEADING = """
### Left out

| Name | Reason |
|---|---|
"""

EVIDENCE = """
## How the entries are checked

No model of these families is run. The evidence is:

- **The engines' own parsers** (`scripts/test-engines`). Under each name that an engine registers, its parser reads
  calls that toolwire wrote, with a stand-in for the model's tokenizer. A few take only one call, or only another of the
  format's spellings, and are given that. A reasoning parser of the same name reads our reasoning too, except vLLM's
  `granite` and `olmo3`.
- **Real chat templates.** Every tool-calling template that `trl` ships must parse back in the format that it is given.
- **Public outputs** of nine families: see [Conformance](conformance.md).

No engine's parser checks a stop marker. For a family with no template in `trl`, these come from published templates or
from other projects' source, and a few, such as ERNIE 4.5's and Solar's `<|flush|>`, were not checked against any file.
Neither engine has a parser for `apriel`, `glm4`, `nemotron_v2` or `solar`.

Some models do not reason in their family's style: Granite 3.2 uses two English phrases. If a template prints
no reasoning, and names the markers of a known style but not those of its format, `Model.load` adds that style.

Each example below is the same turn, as `toolwire.write` gives it. `⏎` is a newline. The parser also takes further
spellings that models sample: `toolwire.get_format(name).save(path)` writes them all.
"""

BODIES = {
    "One JSON object holds the name and the arguments": envelope.FORMATS,
    "A name, then a literal": literal.FORMATS,
    "One tag an argument": tagged.FORMATS,
}
CALL = ToolCall("a1b2c3d4e", "tides", json.dumps({"port": "Oban", "days": 3}))


def listed(markers: Marker) -> str:
    return ", ".join(f"`{marker}`" for marker in markers)


def row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |\n"


def entry(format: Format) -> str:
    turn = Turn(reasoning="REASONING" if format.reasoning.open else "", tool_calls=[CALL])
    example = toolwire.write(turn, format).replace("\n", "⏎")
    run_on = f" After a call, also on {listed(format.run_on)}." if format.run_on else ""
    return f"\n### {format.name}\n\n~~~text\n{example}\n~~~\n\nEnds on {listed(format.end)}.{run_on}\n"


def page() -> str:
    parts = [INTRODUCTION.format(formats=len(FORMATS), aliases=len(ALIASES))]
    for name in sorted(FORMATS):
        aliases = tuple(alias for alias, target in ALIASES.items() if target == name)
        parts.append(row(f"[`{name}`](#{name})", MODELS[name], listed(aliases)))
    parts += [LEFT_OUT_HEADING, *(row(f"`{name}`", f"{why[0].upper()}{why[1:]}.") for name, why in LEFT_OUT.items())]
    parts.append(EVIDENCE)
    for heading, formats in BODIES.items():
        parts += [f"\n## {heading}\n", *map(entry, sorted(formats, key=lambda format: format.name))]
    return "".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
