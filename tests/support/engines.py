"""Opening an engine in a test, and a model folder that is small enough to make on the spot."""

import asyncio
import json
from contextlib import aclosing

from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from tests.support.templates import trl_template
from toolwire.engines.base import Outcome
from toolwire.engines.connect import EngineOptions, open_engine


def byte_model(folder, special=(), **config):
    """Qwen 2.5's template, with one token a byte. `<s>` is 256, and `<|im_end|>`, which ends the turn, is 258."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({byte: id for id, byte in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<s>", "<|im_start|>", "<|im_end|>", *special])
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 256)])
    folder.mkdir(exist_ok=True)
    tokenizer.save(str(folder / "tokenizer.json"))
    settings = {"bos_token": "<s>", "eos_token": "<|im_end|>", "chat_template": trl_template("qwen2_5").read_text()}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    (folder / "config.json").write_text(json.dumps(config))
    return str(folder)


class Opened:
    """An engine behind plain calls. Keywords are those of `EngineOptions`."""

    def __init__(self, model=None, upstream=None, engine="auto", **options):
        self._runner = asyncio.Runner()
        self.run = self._runner.run
        try:
            self.engine, self.model = self.run(open_engine(EngineOptions(model, upstream, engine, **options)))
        except BaseException:
            self._runner.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.run(self.engine.close())
        self._runner.close()

    def generate(self, generation, pieces=None):
        """The text and the outcome. The stream is cut after so many pieces."""
        return self.run(self.collect(generation, pieces))

    async def collect(self, generation, pieces=None):
        outcome, texts = Outcome(), []
        async with aclosing(self.engine.generate(generation, outcome)) as stream:
            async for text in stream:
                texts.append(text)
                if len(texts) == pieces:
                    break
        await asyncio.sleep(0)  # A connection closes on the loop's next turn.
        return "".join(texts), outcome
