"""Added tokens that tokenizer.json does not list."""

import json

import pytest
from llguidance import LLTokenizer
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerFast

from tests.support.engines import byte_model
from tests.support.models import CHATML, ids_of, model_folder, prompt_of, says
from toolwire import Model, ModelError

NEXT = 259  # The first id that `byte_model` leaves free.
TEXT = "a <new>  b <left> <right> c <|im_end|> <｜é ü｜>d swords word <pad> <extra>ab"


def folder_with(path, tokens=None, **settings):
    byte_model(path)
    listed = {"added_tokens_decoder": tokens} if tokens else {}
    return model_folder(path, CHATML, settings={"eos_token": "<|im_end|>"} | listed | settings)


def assert_as_in_transformers(folder):
    ours = Model.load(folder).tokenizer
    ids = PreTrainedTokenizerFast.from_pretrained(folder).encode(TEXT, add_special_tokens=False)
    assert ids != Tokenizer.from_file(str(folder / "tokenizer.json")).encode(TEXT, add_special_tokens=False).ids
    assert ours.encode(TEXT) == ids


def test_tokens_of_the_settings_are_encoded_as_in_transformers_with_their_flags(tmp_path):
    tokens = {
        258: {"content": "<|im_end|>", "special": True, "rstrip": True},
        NEXT: {"content": "<new>"},
        NEXT + 1: {"content": "<left>", "lstrip": True},
        NEXT + 2: {"content": "<right>", "rstrip": True, "special": True},
        NEXT + 3: {"content": "<｜é ü｜>"},
        NEXT + 4: {"content": "word", "single_word": True},
    }
    assert_as_in_transformers(folder_with(tmp_path, tokens))


def test_tokens_of_added_tokens_json_are_encoded_as_in_transformers(tmp_path):
    (folder_with(tmp_path) / "added_tokens.json").write_text(json.dumps({"<left>": NEXT + 1, "<new>": NEXT}))
    assert_as_in_transformers(tmp_path)


def test_special_tokens_with_no_id_are_numbered_as_in_transformers(tmp_path):
    assert_as_in_transformers(folder_with(tmp_path, extra_special_tokens=["<extra>", "<new>"], pad_token="<pad>"))
    assert Model.load(tmp_path).added_tokens["<extra>"] == (NEXT + 1, True)


def test_ids_with_gaps_are_kept_and_decode_back(tmp_path):
    tokenizer = Model.load(folder_with(tmp_path, {900: {"content": "<｜é ü｜>"}, 300: {"content": "<new>"}})).tokenizer
    text = "<new><｜é ü｜><|im_end|>"
    assert tokenizer.encode(text) == [300, 900, 258]
    assert tokenizer.decode([300, 900, 258]) == text
    assert (tokenizer.token_id("<new>"), tokenizer.size) == (300, 901)
    assert LLTokenizer(tokenizer.to_json(), eos_token=258).decode_bytes([300]) == b"<new>"


@pytest.mark.parametrize("kind", ["Unigram", "WordLevel with a hole"])
def test_other_kinds_of_vocabulary_keep_the_ids_too(tmp_path, kind):
    pieces = ["<unk>", "▁a", "▁b", "<old>"]
    if kind == "Unigram":
        backend = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], 0))
    else:
        backend = Tokenizer(models.WordLevel({piece: id for id, piece in enumerate(pieces)} | {"▁c": 7}, "<unk>"))
    backend.pre_tokenizer = pre_tokenizers.Metaspace()
    backend.decoder = decoders.Metaspace()
    backend.save(str(tmp_path / "tokenizer.json"))
    tokens = {3: {"content": "<old>"}, 5: {"content": "<new>"}, 9: {"content": "<last>"}}
    tokenizer = Model.load(model_folder(tmp_path, CHATML, settings={"added_tokens_decoder": tokens})).tokenizer
    assert tokenizer.encode("a<old><new><last> b") == [1, 3, 5, 9, 2]
    assert tokenizer.decode([1, 3, 5, 9, 2]) == "a<old><new><last> b"


def test_a_message_that_quotes_such_a_token_does_not_get_its_id(tmp_path):
    folder_with(tmp_path, {300: {"content": "<|turn|>", "special": True}})
    model = Model.load(tmp_path, chat_template="{% for m in messages %}<|turn|>{{ m.content }}{% endfor %}")
    ids = ids_of(model, prompt_of(model, [says("user", "<|turn|>")]))
    assert (ids.count(300), model.tokenizer.decode(ids)) == (1, "<|turn|><|turn|>")


def test_a_token_under_the_id_of_another_stays_text_with_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="ids that its tokenizer.json has for others: '<new>'"):
        tokenizer = Model.load(folder_with(tmp_path, {257: {"content": "<new>"}})).tokenizer
    assert (len(tokenizer.encode("<new>")), tokenizer.encode("<|im_start|>")) == (5, [257])


def test_an_id_far_beyond_the_vocabulary_is_refused(tmp_path):
    model = Model.load(folder_with(tmp_path, {10**12: {"content": "<new>"}}))
    with pytest.raises(ModelError, match="the id 1000000000000 is far beyond its vocabulary"):
        model.tokenizer.encode("a")
