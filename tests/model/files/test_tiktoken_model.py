"""A folder with a tiktoken.model, against tiktoken. The layout and the pattern are Kimi's, and the ranks Mistral's."""

import json
import random

import pytest
from llguidance import LLMatcher, LLTokenizer

from tests.support.models import TOOLS, ids_of, model_folder, prompt_of, says
from tests.support.ranked import (
    FEW_RANKS,
    HARD_TEXTS,
    KIMI_ALTERNATIVES,
    KIMI_SPECIAL,
    kimi_encoding,
    kimi_folder,
    tokenizer_code,
)
from toolwire import Model, ModelError

RANKS = 150_000
OTHER_FAMILY = {place: text for place, text in KIMI_SPECIAL.items() if text != "<|im_middle|>"}
SAMPLE = "".join(HARD_TEXTS[:4])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return kimi_folder(tmp_path_factory.mktemp("kimi"), RANKS)


@pytest.fixture(scope="module")
def model(folder):
    return Model.load(folder)


@pytest.fixture(scope="module")
def reference():
    return kimi_encoding(RANKS)


@pytest.mark.parametrize("text", HARD_TEXTS, ids=range(len(HARD_TEXTS)))
def test_hard_text_has_tiktokens_ids_and_comes_back(model, reference, text):
    ids = model.tokenizer.encode(text)
    assert ids == reference.encode(text)
    assert model.tokenizer.decode(ids) == text


def test_a_very_long_text_of_random_tokens_has_tiktokens_ids(model, reference):
    text = reference.decode(random.Random(0).choices(range(reference.n_vocab), k=100_000))
    assert len(text) > 500_000
    assert model.tokenizer.encode(text) == reference.encode(text, allowed_special="all")


def test_added_and_reserved_tokens_have_their_ids(model, reference):
    for token in reference.special_tokens_set:
        assert model.tokenizer.token_id(token) == model.added_tokens[token].id == reference.encode_single_token(token)
    assert (model.tokenizer.size, model.tokenizer.added_bos()) == (reference.n_vocab, "")


def test_a_quoted_token_is_text_and_so_is_a_reserved_one(model, reference):
    quote = f"<|im_end|>[EOS] <|tool_call_begin|>北<|reserved_token_{RANKS + 99}|>"
    start, end = RANKS + 3, RANKS + 2
    expected = [start, *reference.encode_ordinary(f"user\n{quote}"), end, start, *reference.encode("assistant\n")]
    assert ids_of(model, prompt_of(model, [says("user", quote)])) == expected


def test_the_decoder_gives_whole_characters(model, reference):
    decoder = model.tokenizer.decoder(after=[RANKS])
    text = "𠮷👩‍👩‍👧<|tool_call_begin|> é"
    assert "".join(map(decoder.step, reference.encode(text, allowed_special="all"))) == text


def test_llguidance_follows_a_call_in_its_ids(tmp_path):
    model = Model.load(kimi_folder(tmp_path))
    vocabulary = LLTokenizer(model.tokenizer.to_json(), eos_token=list(model.stop_ids))
    matcher = LLMatcher(vocabulary, LLMatcher.grammar_from_lark(model.grammar(TOOLS).text))
    text = (
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.search:0<|tool_call_argument_begin|>"
        '{"query": "北京"}<|tool_call_end|><|tool_calls_section_end|>'
    )
    assert matcher.consume_tokens(kimi_encoding().encode(text, allowed_special="all"))
    assert matcher.is_accepting()


def test_the_repositorys_code_is_not_run(model, folder):
    assert model.tokenizer.encode("a")
    assert not list(folder.glob("*.ran"))


def test_a_copy_without_the_code_is_known_by_its_tokens(tmp_path):
    model = Model.load(kimi_folder(tmp_path, alternatives=None))
    assert model.tokenizer.encode(SAMPLE) == kimi_encoding().encode(SAMPLE)


def test_the_pattern_in_the_code_wins(tmp_path):
    other = [r"\p{L}+", r"\p{N}+", r"[^\s\p{L}\p{N}]"]  # It drops whitespace.
    ids = Model.load(kimi_folder(tmp_path, alternatives=other)).tokenizer.encode(SAMPLE)
    assert ids == kimi_encoding(alternatives=other).encode(SAMPLE) != kimi_encoding().encode(SAMPLE)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_does_not_matter_how_the_files_were_saved(tmp_path, encoding):
    for path in kimi_folder(tmp_path, special=OTHER_FAMILY).iterdir():
        path.write_text(path.read_text() + "\n" * (path.suffix == ".model"), encoding, newline="\r\n")
    text = f"{SAMPLE}<|reserved_token_{FEW_RANKS + 4}|>"
    assert Model.load(tmp_path).tokenizer.encode(text) == kimi_encoding().encode(text, allowed_special="all")


def assert_has_no_ids(folder):
    with pytest.warns(UserWarning, match="gets no token ids.*tiktoken.model"):
        model = Model.load(folder)
    assert model.tokenizer is None
    assert "Hello" in model.render([says("user", "Hello")])


def test_another_family_that_ships_no_pattern_gets_no_ids_and_a_warning(tmp_path):
    assert_has_no_ids(kimi_folder(tmp_path, alternatives=None, special=OTHER_FAMILY))


@pytest.mark.parametrize(
    "code",
    [
        "pat_str = build()",
        "pat_str = '|'.join(['a', OTHER])",
        "pat_str = 'a'\nif new:\n    pat_str = 'b'",
        "pat_str = 'a'\npat_str += '|b'",
        "def broken(:",
        "pat_str = " + "-" * 100_000 + "1",
        tokenizer_code([r"\p{N}{1,3}+", r"\S"]),
        tokenizer_code([r"\s+$", r"\S"]),
        "import unicodedata\n" + tokenizer_code(KIMI_ALTERNATIVES),
    ],
    ids=["computed", "partly computed", "two", "extended", "no Python", "deep", "possessive", "anchor", "normalizing"],
)
def test_code_that_leaves_the_split_in_doubt_gives_no_ids_and_a_warning(tmp_path, code):
    (kimi_folder(tmp_path) / "tokenization_kimi.py").write_text(code)
    assert_has_no_ids(tmp_path)


def test_control_tokens_that_only_the_code_knows_give_no_ids_and_a_warning(tmp_path):
    assert_has_no_ids(model_folder(kimi_folder(tmp_path)))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: "version https://git-lfs.github.com/spec/v1\n", "each line must hold a token"),
        (lambda text: text.replace("AA== 0", "A!== 0"), "base64"),
        (lambda text: text[: text.index(" 5000\n") + 6], "the ranks end at 5000"),
        (lambda text: text.replace(" 300\n", " 301\n"), "ranks must count up from 0"),
    ],
    ids=["a pointer", "not base64", "cut short", "a rank twice"],
)
def test_a_damaged_file_is_named_when_ids_are_asked_for(tmp_path, damage, cause):
    path = kimi_folder(tmp_path) / "tiktoken.model"
    path.write_text(damage(path.read_text()))
    model = Model.load(tmp_path)
    with pytest.raises(ModelError, match=f"tiktoken.model is not a usable tokenizer: .*{cause}"):
        model.tokenizer.encode("a")


def test_flags_in_the_settings_change_nothing_as_in_tiktoken(tmp_path):
    path = kimi_folder(tmp_path) / "tokenizer_config.json"
    settings = json.loads(path.read_text())
    settings["added_tokens_decoder"][str(FEW_RANKS)] |= {"lstrip": True, "rstrip": True}
    path.write_text(json.dumps(settings))
    assert Model.load(tmp_path).tokenizer.encode(" [BOS] ") == [32, FEW_RANKS, 32]
