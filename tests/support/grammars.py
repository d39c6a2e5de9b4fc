"""The real llguidance and xgrammar over a small vocabulary: every byte, a format's markers, and an end token."""

import json
import random
import re
from dataclasses import astuple
from functools import cache
from types import SimpleNamespace

import jsonschema
import llguidance
import numpy
import pytest

import toolwire
from toolwire.format.markers import split_holes
from toolwire.format.writer import write_turn
from toolwire.grammar import build_grammar
from toolwire.grammar.build import build_call_grammar
from toolwire.messages.choice import ToolChoice
from toolwire.messages.tools import read_tools

STRING = {"type": "string"}
INTEGER = {"type": "integer"}

END = 256
# What each backend is given: the syntax, and whether the markers' tags are special tokens.
BACKENDS = {
    "lark": ("lark", False),
    "lark+tokens": ("lark", True),
    "xgrammar": ("xgrammar", False),
    "gbnf": ("gbnf", False),
}
_TAG = re.compile(r"""<\|"\|>|</?[^\s<>{}="]+>|\[/?[A-Z_]+\]|｜DSML｜|\]<\]minimax\[>\[""")
_CLOSING = b"\"')]}"


def tool(name, properties, required=None, **keywords):
    parameters = {
        "type": "object",
        "properties": properties,
        "required": [*properties] if required is None else required,
    }
    return {"type": "function", "function": {"name": name, "parameters": parameters | keywords}}


def written(format, *calls, content="", reasoning=""):
    calls = [
        SimpleNamespace(id="", name=name, arguments=json.dumps(value, ensure_ascii=False)) for name, value in calls
    ]
    return write_turn(toolwire.get_format(format), content, reasoning, calls)


def _strings(value):
    if isinstance(value, tuple):
        return [text for item in value for text in _strings(item)]
    return [value] if isinstance(value, str) else []


class Vocabulary:
    def __init__(self, format, special):
        literals = [text for spelling in _strings(astuple(format)) for text in split_holes(spelling)[::2]]
        literals = [*map(str.strip, literals), *map(str.rstrip, literals)]
        tags = sorted({tag for text in literals for tag in _TAG.findall(text)})
        self.special = {tag: END + 1 + position for position, tag in enumerate(tags)} if special else {}
        self._split = re.compile("(" + ("|".join(map(re.escape, self.special)) or "(?!)") + ")").split
        # Whole markers, and the pieces between their tags, let a random walk out of free text.
        pieces = {piece for text in literals for piece in (text, *_TAG.split(text)) if len(self._split(piece)) == 1}
        pieces = sorted(piece for piece in pieces | {"é", "😀"} if len(piece.encode()) > 1)
        self.texts = [
            *(bytes([byte]) for byte in range(256)),
            b"",
            *(text.encode() for text in [*self.special, *pieces]),
        ]
        self.weights = numpy.array([self._weight(id, text) for id, text in enumerate(self.texts)])

    @staticmethod
    def _weight(id, text):
        return 60.0 if id == END else 12.0 if len(text) > 1 or text in _CLOSING else 1.0 if 32 <= id < 127 else 0.1

    def encode(self, text):
        parts = self._split(text)
        return [id for part in parts for id in ([self.special[part]] if part in self.special else part.encode())]

    @cache  # noqa: B019
    def for_llguidance(self):
        # Like a real tokenizer's, a token that is not in brackets is ordinary text to llguidance.
        special = [END, *(id for text, id in self.special.items() if text[0] in "<[]")]

        class Bytes:
            eos_token_id, bos_token_id, special_token_ids = END, None, special
            tokens = tuple(text or b"<end>" for text in self.texts)

            def __call__(self, text):
                return list(text)

        return llguidance.LLTokenizer(llguidance.TokenizerWrapper(Bytes()))

    @cache  # noqa: B019
    def for_xgrammar(self):
        xgrammar = pytest.importorskip("xgrammar")
        info = xgrammar.TokenizerInfo([text or b"<end>" for text in self.texts], stop_token_ids=[END])
        return xgrammar.GrammarCompiler(info, max_threads=1)


vocabulary = cache(Vocabulary)


class Constraint:
    """One grammar in one backend. GBNF runs in xgrammar here, which reads it too, and in llama-server elsewhere."""

    def __init__(self, backend, format, tools, site=None, **options):
        self.format, self.tools, self.options = toolwire.get_format(format), tools, options
        self.syntax, special = BACKENDS[backend]
        self.vocabulary = vocabulary(self.format, special)
        target = {"syntax": self.syntax, "tokens": self.vocabulary.special}
        if site:
            self.grammar = build_call_grammar(self.format, read_tools(tools), site, tool_choice=ToolChoice(), **target)
        else:
            self.grammar = build_grammar(format, tools, **target, **options)
        self._mask = numpy.zeros((1, (len(self.vocabulary.texts) + 31) // 32), dtype=numpy.int32)
        if self.syntax == "lark":
            self._fresh = llguidance.LLMatcher(self.vocabulary.for_llguidance(), self.grammar.text, log_level=0)
            assert not self._fresh.is_error(), self._fresh.get_error()
        else:
            compiler = self.vocabulary.for_xgrammar()
            compile = compiler.compile_grammar if self.syntax == "gbnf" else compiler.compile_structural_tag
            self._compiled = compile(self.grammar.text)

    def _start(self):
        """A function that takes a token, and one that gives the tokens allowed next."""
        if self.syntax == "lark":
            matcher = self._fresh.deep_copy()

            def take(id):
                # `consume_token` builds a backtrace for each refusal, and takes a crash for one.
                taken = matcher.try_consume_tokens([id])
                assert not matcher.is_error(), matcher.get_error().partition("\n")[0]
                return taken

            def mask():
                bits = matcher.compute_bitmask()
                assert not matcher.is_error(), matcher.get_error().partition("\n")[0]
                return bits
        else:
            matcher = pytest.importorskip("xgrammar").GrammarMatcher(self._compiled)
            take = matcher.accept_token

            def mask():
                matcher.fill_next_token_bitmask(self._mask)
                return self._mask.tobytes()

        count = len(self.vocabulary.texts)
        return take, lambda: numpy.unpackbits(numpy.frombuffer(mask(), numpy.uint8), count=count, bitorder="little")

    def accepts(self, text):
        """Whether a model could write this text and then end its turn."""
        take, allowed = self._start()
        return all(map(take, self.vocabulary.encode(text))) and bool(allowed()[END])

    def walk(self, seed):
        """What a model that picks allowed tokens at random would write."""
        take, allowed = self._start()
        draw, text = random.Random(seed), b""
        for _ in range(50_000):
            sums = (allowed() * self.vocabulary.weights).cumsum()
            assert sums[-1], f"a dead end after {text!r}"
            id = int(sums.searchsorted(draw.random() * sums[-1], side="right"))
            if id == END:
                return text.decode(errors="replace")
            assert take(id), text
            text += self.vocabulary.texts[id]
        raise AssertionError(f"no end after {text[:2000]!r} ... {text[-200:]!r}")

    def walked_calls(self, seed):
        text, prompt = self.walk(seed), self.options.get("prompt", "")
        problems = toolwire.parse(text, self.format, self.tools, prompt=prompt).problems
        # No grammar can keep a free-form object from giving a key twice.
        if any("twice, with different values" in problem.message for problem in problems):
            return self.walked_calls(seed + 1000)
        return valid_calls(text, self.format, self.tools, prompt)


def valid_calls(text, format, tools, prompt=""):
    """The calls in a text that must hold only whole calls that fit their schemas."""
    turn = toolwire.parse(text, format, tools, prompt=prompt)
    schemas = {tool["function"]["name"]: tool["function"]["parameters"] for tool in tools}
    assert {problem.code for problem in turn.problems} <= {"duplicate_key", "stray_marker"}, (text, turn.problems)
    for call in turn.tool_calls:
        checker = jsonschema.Draft202012Validator(schemas[call.name], format_checker=jsonschema.FormatChecker())
        assert not [error.message for error in checker.iter_errors(json.loads(call.arguments))], text
    return turn.tool_calls
