"""Real templates with a small tokenizer that has their control tokens, and conversations to train on."""

import json
import re
import tempfile
import warnings
from functools import cache
from pathlib import Path

from tokenizers import Tokenizer

from tests.support.models import call, calls, real_model, result, says, tool
from tests.support.vocabulary import trained_tokenizer
from toolwire import Model

TOOLS = [tool("get_weather", city="string", days="integer", exact="boolean"), tool("search", query="string")]
_TOKEN = re.compile(r"""<\|"\|>|</?[^\s<>{}="'\\]+>|\[/?[A-Z_]+\]""")
_SCRATCH = tempfile.TemporaryDirectory()
_PLAIN = {"</parameter>", "</function>", "</invoke>"}


def agent_run(*, reasons):
    def thought(text):
        return {"reasoning_content": text} if reasons else {}

    return [
        says("system", "Be brief."),
        says("user", "Weather in Zürich?"),
        calls(call("call00001", "get_weather", city="Zürich", days=3, exact=True), **thought("Ask first.")),
        result("call00001", "Clear RESULT1"),
        says("assistant", "It is clear.", **thought("That will do.")),
        says("user", "And news of Oban?"),
        calls(
            call("call00002", "search", query="Oban"),
            call("call00003", "search", query="ferry"),
            content="Looking.",
            **thought("Two searches."),
        ),
        result("call00002", "Rain RESULT2"),
        result("call00003", "Late RESULT3"),
        says("assistant", "Rain, and a late ferry.", **thought("Sum it up.")),
    ]


@cache
def tokenized_model(path):
    """Real vocabularies are large, and few can be fetched here."""
    bare = real_model(path)
    source = path.read_text("utf-8")
    known = [*bare.stop_markers, *bare._guard.in_untrusted._tokens]
    tokens = sorted({token for token in known if _TOKEN.fullmatch(token)} - _PLAIN | {"<s>", "</s>"})
    in_family = set(bare.format.end) - set(_TOKEN.findall(source)) - {"</s>"}
    tokenizer = Tokenizer.from_str(trained_tokenizer())
    tokenizer.add_special_tokens([token for token in tokens if token in bare.stop_markers and token not in in_family])
    tokenizer.add_tokens([token for token in tokens if token not in bare.stop_markers and token not in in_family])
    folder = Path(_SCRATCH.name, path.stem)
    folder.mkdir(exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"bos_token": "<s>", "eos_token": "</s>"}))
    (folder / "chat_template.jinja").write_text(source, "utf-8")
    with warnings.catch_warnings(action="ignore"):
        return Model.load(folder)


def folder_of(path):
    tokenized_model(path)
    return Path(_SCRATCH.name, path.stem)


def with_objects(messages):
    """As transformers wants them."""
    messages = json.loads(json.dumps(messages))
    for message in messages:
        message["content"] = message["content"] or ""
        for made in message.get("tool_calls", ()):
            made["function"]["arguments"] = json.loads(made["function"]["arguments"])
    return messages


def sampled_spans(sample):
    marks = "".join("1" if is_sampled else "0" for is_sampled in sample.sampled)
    return [found.span() for found in re.finditer("1+", marks)]


def sampled_texts(model, samples):
    return [model.tokenizer.decode(each.ids[start:end]) for each in samples for start, end in sampled_spans(each)]
