"""The other tool-parser names of vLLM and SGLang. tests/plugins checks each against that engine's own parser."""

_OTHER_NAMES = {
    "apertus": ("apertus2509",),
    "deepseek_v3": ("deepseekv3",),
    "deepseek_v31": ("deepseekv31",),
    "deepseek_v32": ("deepseekv32",),
    "deepseek_v4": ("deepseekv4",),
    "deepseek_v41": ("deepseekv41",),
    "gigachat35": ("gigachat4",),
    "glm": ("flint", "glm45", "glm47", "ling3", "poolside_v1", "spark25"),
    "harmony": ("gpt-oss", "openai"),
    "hermes": ("granite4", "qwen", "qwen3_json", "ripple", "trinity"),
    "hy_v3": ("hunyuan",),
    "inkling": ("inkling2",),
    "internlm": ("interns1",),
    "llama3_json": ("llama3", "llama4_json"),
    "minimax_m2": ("minimax-m2",),
    "minimax_m3": ("minimax-m3",),
    "muse": ("muse_glimmer", "musespark"),
    "pythonic": ("llama4_pythonic",),
    "qwen3_xml": ("granite_toolcall_parser", "nanbeige", "qwen3_coder", "qwen4", "step3p5", "step5"),
    "zaya": ("zaya_xml", "zyphra_xml"),
}
ALIASES = {alias: name for name, aliases in _OTHER_NAMES.items() for alias in aliases}

_FROM_CHECKPOINT = "it has no syntax of its own: it reads the checkpoint's `response_template`, as `Model.load` does"
LEFT_OUT = {
    "beam": _FROM_CHECKPOINT,
    "ergo": "its markers are token ids with no text, and toolwire reads text",
    "hf": _FROM_CHECKPOINT,
    "response_template": _FROM_CHECKPOINT,
}
