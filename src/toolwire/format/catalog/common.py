"""What several families share."""

from toolwire.format.markers import Marker
from toolwire.format.spec import Format
from toolwire.format.syntax import EnvelopeBody, Pair, Syntax, TaggedBody


def pair(open: str | Marker = (), close: str | Marker = ()) -> Pair:
    return Pair((open,) if isinstance(open, str) else open, (close,) if isinstance(close, str) else close)


COMMA = (", ",)
THINK = pair("<think>", "</think>")
THINK_LINES = pair("<think>\n", "\n</think>\n\n")
CHATML_END = ("<|im_end|>", "<|endoftext|>")
CHATML_RUN_ON = ("<|im_start|>", "<tool_response>")
LLAMA_END = ("<|eot_id|>", "<|eom_id|>", "<|end_of_text|>", "<|eot|>", "<|eom|>")
LLAMA_RUN_ON = ("<|start_header_id|>", "<|header_start|>")
GIGACHAT_END = ("<|message_sep|>", "</s>")
ENVELOPE = EnvelopeBody()


def json_array(open: str | Marker = (), close: str | Marker = (), body: EnvelopeBody = ENVELOPE) -> Syntax:
    return Syntax(body, section=pair(open, close), separator=COMMA, array=True)


def key_value(key: str, value: str, gap: str = "") -> TaggedBody:
    """A tag for the key, then one for the value. `gap` is written after each closing tag."""
    openers = (f"<{key}>{{key}}</{key}>{layout}<{value}>" for layout in dict.fromkeys((gap, "\n")))
    return TaggedBody(pair(tuple(openers), f"</{value}>{gap}"))


def deepseek(name: str, calls: Syntax) -> Format:
    results = ("<｜tool▁outputs▁begin｜>", "<｜tool▁output▁begin｜>", "<function_results>", "<tool_result>")
    return Format(name, (calls,), reasoning=THINK, end=("<｜end▁of▁sentence｜>",), run_on=("<｜User｜>", *results))
