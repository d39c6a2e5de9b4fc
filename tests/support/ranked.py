"""Folders as Mistral and Moonshot ship them, made from the two real tekken files in mistral-common."""

import json
from base64 import b64decode
from functools import cache
from importlib.resources import files

import tiktoken
from mistral_common.tokens.tokenizers.tekken import Tekkenizer

from tests.support.models import KIMI_LIKE, model_folder

REAL_TEKKENS = ["tekken_240718.json", "tekken_240911.json"]
FEW_RANKS = 6000  # The first ranks of a vocabulary are a vocabulary too, and load in no time.
CONTROL_COUNT = 1000
_LATER_CONTROLS = {
    "v7": [],
    "v11": ["[ARGS]", "[CALL_ID]"],
    "v13": ["[ARGS]", "[CALL_ID]", "[THINK]", "[/THINK]"],
    "v15": ["[ARGS]", "[CALL_ID]", "[THINK]", "[/THINK]", "[MODEL_SETTINGS]", "[/MODEL_SETTINGS]"],
}

HARD_TEXTS = [
    "",
    "北京今天的天气怎么样？東京タワーへ行く。𠮷野家の々〆〇、한국어 mixed漢字Latin汉's",
    "def f(x):\r\n\treturn {'a': x**2,\n\n\n        \"URLs\": 'https://a.b/c?d=1234567.89'}  # I'LL don't HTTPServer\n",
    "👩‍👩‍👧‍👦🇳🇴 e\u0301\u0301 ǅ ſ 'ſ ١٢٣٤ Ⅻ \x00\x1c\x7f\x85\xa0\xad\u180e\u200b\u2028\u3000\ufeff\ufffd ĠĊ",
    " " * 30_001 + "x" + "\n" * 999 + " \t" * 5000 + "\n " * 700,
    "a" * 30_001 + "=" * 4097 + "汉" * 9000 + "7" * 1000 + "ab" * 333,
]


def real_tekken(name):
    return files("mistral_common") / "data" / name


@cache
def _real():
    return json.loads(real_tekken(REAL_TEKKENS[0]).read_text("utf-8"))


def tekken_of(version):
    """A later version differs from the real files in its number, its control tokens and its settings."""
    config = _real()["config"] | {"version": version, "default_vocab_size": CONTROL_COUNT + FEW_RANKS}
    tekken = {"config": config, "vocab": _real()["vocab"][: FEW_RANKS + 500]}
    if version in _LATER_CONTROLS:
        texts = [token["token_str"].value for token in Tekkenizer.DEPRECATED_SPECIAL_TOKENS]
        texts += [f"<SPECIAL_{rank}>" for rank in range(len(texts), 32)] + _LATER_CONTROLS[version]
        tekken["special_tokens"] = [
            {"rank": rank, "token_str": text, "is_control": True} for rank, text in enumerate(texts)
        ]
    if version == "v15":
        effort = {"type": "enum", "accepts_none": True, "default": "none", "values": ["none", "high"]}
        tekken["model_settings_builder"] = {"reasoning_effort": effort}
    return tekken


def mistral_folder(path, version, encoding="utf-8"):
    """`version` may also name one of the real files."""
    path.mkdir(exist_ok=True)
    text = real_tekken(version).read_text("utf-8") if version in REAL_TEKKENS else json.dumps(tekken_of(version))
    (path / "tekken.json").write_text(text, encoding)
    (path / "params.json").write_text(json.dumps({"dim": 8, "max_position_embeddings": 32768}))
    return path


KIMI_ALTERNATIVES = [
    r"[\p{Han}]+",
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]*[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]+"
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]+[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]*"
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
    r"\p{N}{1,3}",
    r" ?[^\s\p{L}\p{N}]+[\r\n]*",
    r"\s*[\r\n]+",
    r"\s+(?!\S)",
    r"\s+",
]
# By their place after the last rank. Like Kimi's own, these leave gaps, and the markers of calls are not special.
KIMI_SPECIAL = {0: "[BOS]", 1: "[EOS]", 2: "<|im_end|>", 3: "<|im_start|>", 17: "<|im_middle|>", 255: "[PAD]"}
KIMI_MARKERS = {
    11: "<|tool_calls_section_begin|>",
    12: "<|tool_calls_section_end|>",
    13: "<|tool_call_begin|>",
    14: "<|tool_call_argument_begin|>",
    15: "<|tool_call_end|>",
}


def tokenizer_code(alternatives):
    """It leaves a file behind if it is ever run."""
    return f"open(__file__ + '.ran', 'w')\nclass Mine:\n    pat_str = '|'.join({alternatives!r})\n"


def _ranked(count):
    """Tekken has no token of several digits, so a wrong split of a number would not show without the last ones."""
    numbers = ["MTI=", "MzQ=", "MTIz", "MTIzNA==", "Nzc=", "Nzc3", "Nzc3Nw=="]
    return [entry["token_bytes"] for entry in _real()["vocab"][: count - len(numbers)]] + numbers


def kimi_folder(path, count=FEW_RANKS, *, alternatives=KIMI_ALTERNATIVES, special=KIMI_SPECIAL):
    """Kimi's layout round tekken's ranks. With no `alternatives` it has no Python file."""
    added = {
        count + place: {"content": text, "special": place in special}
        for place, text in (special | KIMI_MARKERS).items()
    }
    model_folder(path, KIMI_LIKE, settings={"added_tokens_decoder": added, "bos_token": "[BOS]", "eos_token": "[EOS]"})
    (path / "tiktoken.model").write_text("".join(f"{token} {rank}\n" for rank, token in enumerate(_ranked(count))))
    if alternatives:
        (path / "tokenization_kimi.py").write_text(tokenizer_code(alternatives))
    return path


def kimi_encoding(count=FEW_RANKS, alternatives=KIMI_ALTERNATIVES):
    """tiktoken, set up for that folder as Kimi's code sets it up."""
    named = KIMI_SPECIAL | KIMI_MARKERS
    added = {named.get(place, f"<|reserved_token_{count + place}|>"): count + place for place in range(256)}
    ranks = {b64decode(token): rank for rank, token in enumerate(_ranked(count))}
    return tiktoken.Encoding("kimi", pat_str="|".join(alternatives), mergeable_ranks=ranks, special_tokens=added)
