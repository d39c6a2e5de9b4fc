"""Small real tokenizers in which a format's markers are special tokens, as they are in the model's own."""

import re
from functools import cache

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast

from tests.support.cases import CASES
from tests.support.templates import trl_template
from toolwire.format.registry import get_format

_MARKER = re.compile(r"｜DSML｜|<[^<>\s{}=\\']+>|\[/?[A-Z_]+\]")
# Real vocabularies spell these in plain tokens.
_PLAIN = {"</parameter>", "</function>", "</invoke>"}
TAIL_TEMPLATE = "{% for message in messages %}{{ message.content }}\n{% endfor %}{{ tail }}"


@cache
def trained_tokenizer():
    """Byte-level and small, so most characters outside ASCII take several tokens."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=600, initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), show_progress=False
    )
    tokenizer.train_from_iterator([case["text"] for case in CASES], trainer)
    return tokenizer.to_str()


@cache
def tokenizer_for(format, template=None):
    """`template` names one of trl's. Without it, the prompt ends with the template's variable `tail`."""
    format = get_format(format)
    markers = {marker for marker in _MARKER.findall(repr(format)) if "DSML" not in marker} - _PLAIN
    backend = Tokenizer.from_str(trained_tokenizer())
    backend.add_special_tokens([*sorted(markers), "｜DSML｜", "<|halt|>", "<|pad|>"])
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        bos_token="<|begin|>",
        eos_token=format.end[0],
        pad_token="<|pad|>",
        chat_template=trl_template(template).read_text() if template else TAIL_TEMPLATE,
    )


def sampled(tokenizer, text, finish, stop_ids):
    """The ids that an engine would give for a model that means to write `text`, and the id that stopped it."""
    ids = tokenizer.encode(text, add_special_tokens=False) + [tokenizer.eos_token_id] * (finish == "stop")
    for position, id in enumerate(ids):
        if id == tokenizer.eos_token_id or id in (stop_ids or ()):
            return ids[: position + 1], id
    return ids, None
