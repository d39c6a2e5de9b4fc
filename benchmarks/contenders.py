"""Each parser, driven as its own server drives it. This runs inside the contender's environment.

A contender does once whatever a server does once. `start` builds a parser for one request, and gives a function for
one piece, the arguments of each call to it, and a function that ends the stream. `gather` adds up what those gave.
"""

import json
from functools import cache, partial

import toolwire
from benchmarks.work import TOOLS, tokenizer_for
from toolwire import Content


def _turn(content, reasoning, calls):
    """Each call is a name and its arguments. A call under the wrong name counts as no call."""
    right = [json.loads(text) if isinstance(text, str) else text for name, text in calls if name == "save"]
    return {"content": (content or "").strip(), "reasoning": (reasoning or "").strip(), "calls": right}


def _by_index(fragments):
    calls = {}
    for index, name, text in fragments:
        calls.setdefault(index, []).append((name or "", text or ""))
    return [tuple(map("".join, zip(*parts, strict=True))) for parts in calls.values()]


class NoParser(Exception):
    """The contender has none for this format."""


class Contender:
    def __init__(self, job):
        self.job = job
        self.reasons = bool(job.expected["reasoning"])
        self.inputs = [(piece,) for piece in job.pieces]


class Floor(Contender):
    """One state test and one event. It is no parser, so nothing of it is checked."""

    class Stream:
        def __init__(self):
            self.held = ""

        def feed(self, text):
            if not self.held and "<" not in text:
                return (Content(text),)
            return [Content(text)]

    def start(self):
        return self.Stream().feed, tuple

    def gather(self, results):
        return self.job.expected


class Toolwire(Contender):
    def start(self):
        parser = toolwire.Parser(self.job.format, TOOLS)
        return parser.feed, parser.finish

    def gather(self, results):
        events = [event for result in results for event in result]

        def joined(kind):
            return "".join(event.text for event in events if isinstance(event, kind))

        of_calls = [event for event in events if isinstance(event, toolwire.CallStart | toolwire.Arguments)]
        fragments = [(event.index, getattr(event, "name", ""), getattr(event, "text", "")) for event in of_calls]
        return _turn(joined(Content), joined(toolwire.Reasoning), _by_index(fragments))

    def whole(self):
        turn = toolwire.parse(self.job.text, self.job.format, TOOLS)
        return turn.content, turn.reasoning, [(call.name, call.arguments) for call in turn.tool_calls]


@cache
def _wrapped_tokenizer(format):
    from transformers import PreTrainedTokenizerFast

    return PreTrainedTokenizerFast(tokenizer_object=tokenizer_for(format))


class Vllm(Contender):
    def __init__(self, job):
        from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
        from vllm.parser import ParserManager

        super().__init__(job)
        calls, reasoning = {
            "hermes": ("hermes", "qwen3"),
            "qwen3_xml": ("qwen3_coder", "qwen3"),
            "glm": ("glm47", "glm47"),
            "deepseek_v32": ("deepseek_v32", "deepseek_v3"),
            "harmony": ("openai", "openai_gptoss"),
        }.get(job.format, (job.format, job.format))
        is_harmony, self.ids, pieces = job.format == "harmony", job.ids, job.pieces
        if is_harmony:  # This parser reads the ids of its own vocabulary.
            from vllm.entrypoints.openai.parser.harmony_utils import get_encoding

            self.ids = get_encoding().encode(job.text, allowed_special="all")
            pieces = [get_encoding().decode([id]) for id in self.ids]
        self.options = {"thinking": self.reasons, "enable_thinking": self.reasons}
        self.request = ChatCompletionRequest(
            model="m", messages=[], tools=TOOLS, tool_choice="auto", chat_template_kwargs=self.options
        )
        self.tokenizer = _cached_vocabulary(job.format)
        self.parser_class = ParserManager.get_parser(
            calls, reasoning if self.reasons else None, enable_auto_tools=True, model_name="m", is_harmony=is_harmony
        )
        self.inputs = [(piece, [id], self.request, [0]) for piece, id in zip(pieces, self.ids, strict=True)]

    def _parser(self):
        return self.parser_class(self.tokenizer, self.request.tools, chat_template_kwargs=self.options)

    def start(self):
        parse_delta = self._parser().parse_delta
        return partial(parse_delta, finished=False), partial(parse_delta, "", [], self.request, finished=True)

    def gather(self, results):
        deltas = list(filter(None, results))
        calls = [call for delta in deltas for call in delta.tool_calls or () if call.function]
        return _turn(
            "".join(delta.content or "" for delta in deltas),
            "".join(delta.reasoning or "" for delta in deltas),
            _by_index((call.index, call.function.name, call.function.arguments) for call in calls),
        )

    def whole(self):
        reasoning, content, calls = self._parser().parse(self.job.text, self.request, True, self.ids)
        return content, reasoning, [(call.name, call.arguments) for call in calls or ()]


@cache
def _cached_vocabulary(format):
    """vLLM's server wraps its tokenizer so that the vocabulary is not rebuilt for each parser."""
    from vllm.tokenizers.hf import get_cached_tokenizer

    return get_cached_tokenizer(_wrapped_tokenizer(format))


class Sglang(Contender):
    def __init__(self, job):
        from sglang.srt.entrypoints.openai.protocol import Tool
        from sglang.srt.function_call.function_call_parser import FunctionCallParser
        from sglang.srt.parser.reasoning_parser import ReasoningParser

        super().__init__(job)
        if job.format == "olmo3":
            raise NoParser
        calls, reasoning = {
            "hermes": ("hermes", "qwen3"),
            "qwen3_xml": ("qwen3_coder", "qwen3"),
            "kimi_k2": ("kimi_k2", "kimi_k2"),
            "glm": ("glm47", "glm45"),
            "deepseek_v32": ("deepseekv32", "deepseek-v3"),
            "harmony": ("gpt-oss", "gpt-oss"),
            "gemma4": ("gemma4", "gemma4"),
        }[job.format]
        tools = [Tool(**tool) for tool in TOOLS]
        self.call_parser = lambda: FunctionCallParser(tools, calls)
        self.reasoning_parser = lambda: ReasoningParser(reasoning)
        # Harmony's channels are taken apart by the reasoning parser.
        self.reasons |= job.format == "harmony" and not job.expected["calls"]
        if job.format == "harmony" and job.expected["calls"]:
            self.inputs.insert(0, ("<|start|>assistant",))

    def start(self):
        segments = self.call_parser().parse_stream_segments
        if not self.reasons:
            return segments, lambda: segments("", finished=True)
        split = self.reasoning_parser().parse_stream_chunk

        def feed(piece):
            reasoning, rest = split(piece)
            return [reasoning, *segments(rest)] if rest else [reasoning]

        return feed, lambda: segments("", finished=True)

    def gather(self, results):
        items = [item for result in results for item in result if item]
        segments = [item for item in items if isinstance(item, tuple)]
        return _turn(
            "".join(text or "" for text, _ in segments),
            "".join(item for item in items if isinstance(item, str)),
            _by_index((call.tool_index, call.name, call.parameters) for _, calls in segments for call in calls),
        )

    def whole(self):
        content, calls = self.call_parser().parse_non_stream(
            "<|start|>assistant" * (self.job.format == "harmony") + self.job.text
        )
        return content, "", [(call.name, call.parameters) for call in calls]


class Transformers(Contender):
    ANCHOR = "<|turn of the assistant|>"

    def __init__(self, job):
        from transformers.utils.chat_parsing import ResponseParser
        from transformers.utils.chat_parsing.response_templates import load_response_template

        from toolwire.format.response_template import export_response_template

        super().__init__(job)
        try:
            template = load_response_template(export_response_template(toolwire.get_format(job.format), self.ANCHOR))
        except toolwire.FormatError:
            raise NoParser from None
        self.parser = lambda: ResponseParser(template, prefix=self.ANCHOR, tools=TOOLS)

    def start(self):
        parser = self.parser()
        return parser.feed, parser.finalize

    def _parts(self, message):
        calls = [(call["function"]["name"], call["function"]["arguments"]) for call in message.get("tool_calls", ())]
        return message.get("content"), message.get("reasoning_content"), calls

    def gather(self, results):
        return _turn(*self._parts(results[-1][0]))

    def whole(self):
        parser = self.parser()
        parser.feed(self.job.text)
        return self._parts(parser.finalize()[0])


CONTENDERS = {"floor": Floor, "toolwire": Toolwire, "vLLM": Vllm, "SGLang": Sglang, "transformers": Transformers}


def is_right(contender, results=None):
    """Whether a stream's results, or else the whole text's, are the turn that was written."""
    turn = _turn(*contender.whole()) if results is None else contender.gather(results)
    return turn == contender.job.expected
