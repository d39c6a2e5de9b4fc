"""A prompt's ids. tests/install runs the same code on the newest `tokenizers`."""

import pytest
from tokenizers import AddedToken, Regex, decoders, models, pre_tokenizers
from tokenizers import Tokenizer as Backend

from toolwire import InputError, ModelError
from toolwire.model.prompt.guard import Guard, TokenSet
from toolwire.model.prompt.prompt import Prompt
from toolwire.model.template.traced import Field, Origin, trace
from toolwire.model.tokenizer import Tokenizer


@pytest.fixture(scope="module")
def tokenizer(tmp_path_factory):
    """One token a byte, and added tokens with each of the flags that change where they match."""
    backend = Backend(models.BPE({byte: id for id, byte in enumerate(pre_tokenizers.ByteLevel.alphabet())}, []))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    flags = {"<s>": {}, "<s>>": {}, "<l>": {"lstrip": True}, "<r>": {"rstrip": True}, "word": {"single_word": True}}
    backend.add_tokens([AddedToken(text, normalized=False, **flag) for text, flag in flags.items()])
    backend.enable_padding(length=64)
    path = tmp_path_factory.mktemp("tokenizer") / "tokenizer.json"
    backend.save(str(path))
    return Tokenizer(path)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", ""),
        ("<s>a", "b<s>>c"),
        ("<r>  a ", " b  <l>"),
        ("word a", "b word"),
        ("swords", "words"),
        ("\ufdd0\ufdd1", "é"),
    ],
)
def test_a_quoted_token_is_its_characters_and_its_neighbours_are_as_ever(tokenizer, before, after):
    guarded = TokenSet(["<s>"], by_shape=False)
    prompt = Prompt(before + trace("<s>", Origin(Field.CONTENT)) + after, Guard(guarded, guarded), [])
    assert prompt.quotes == [len(before)]
    with_other_letter = tokenizer.encode(f"{before}<x>{after}")
    expected = [tokenizer.token_id("s") if id == tokenizer.token_id("x") else id for id in with_other_letter]
    assert list(tokenizer.encode_after(None, prompt.exact_text, prompt.quotes).ids) == expected


def test_padding_that_the_file_asks_for_is_left_out(tokenizer):
    assert len(tokenizer.encode("ab")) == 2


def test_a_file_that_is_no_tokenizer_is_named(tmp_path):
    (tmp_path / "tokenizer.json").write_text("{}")
    with pytest.raises(ModelError, match=r"tokenizer\.json is not a usable tokenizer"):
        Tokenizer(tmp_path / "tokenizer.json")


def test_a_text_on_which_the_split_gives_up_is_an_ordinary_error(tmp_path):
    backend = Backend(models.WordLevel({"?": 0}, "?"))
    backend.pre_tokenizer = pre_tokenizers.Split(Regex(r"(a|aa)+$"), "isolated")
    backend.save(str(tmp_path / "tokenizer.json"))
    with pytest.raises(InputError, match="cannot split this text"):
        Tokenizer(tmp_path / "tokenizer.json").encode("a" * 60 + "b")
