import copy
import logging

import huggingface_hub
import pytest

from tests.support.encoders import BOS, INVENTED, MARKERS, add_encoder, packaged
from tests.support.models import CHATML
from tests.support.templates import trl_template
from tests.support.vocabulary import tokenizer_for
from toolwire.plugins.detection import detect_model


def tokenizer_of(name, template=None, format="deepseek_v4"):
    tokenizer = copy.deepcopy(tokenizer_for(format))
    tokenizer.add_tokens([BOS, *MARKERS])
    tokenizer.chat_template = template
    tokenizer.name_or_path = str(name)
    return tokenizer


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    """A cache that holds `acme/cached` with an encoder. A download is recorded, and finds only `acme/remote`."""
    repo = tmp_path / "hub" / "models--acme--cached"
    (repo / "snapshots" / ("a" * 40)).mkdir(parents=True)
    (repo / "refs").mkdir()
    (repo / "refs" / "main").write_text("a" * 40)
    snapshot = add_encoder(repo / "snapshots" / ("a" * 40), INVENTED)
    from_cache = huggingface_hub.snapshot_download
    downloads = []

    def snapshot_download(name, *, allow_patterns, local_files_only):
        if local_files_only:
            return from_cache(name, allow_patterns=allow_patterns, local_files_only=True, cache_dir=tmp_path / "hub")
        downloads.append((name, allow_patterns))
        if name != "acme/remote":
            raise OSError("The hub is away.")
        return snapshot

    monkeypatch.setattr(huggingface_hub, "snapshot_download", snapshot_download)
    return downloads


def test_the_encoder_in_a_tokenizers_folder_tells_v4_from_v32(tmp_path, hub):
    pytest.importorskip("mlx_lm")
    sources = {
        "deepseek_v4": INVENTED,
        "deepseek_v32": packaged("mlx-lm", "mlx_lm/chat_templates/deepseek_v32.py").read_bytes(),
    }
    for name, source in sources.items():
        (folder := tmp_path / str(len(source))).mkdir()
        format = detect_model(tokenizer_of(add_encoder(folder, source))).format
        assert (format.name, len(format.calls)) == (name, 1)
    assert hub == []


@pytest.mark.parametrize(("name", "downloads"), [("acme/cached", []), ("acme/remote", [["encoding/encoding*.py"]])])
def test_a_hub_models_encoder_is_fetched_alone_and_only_if_the_cache_lacks_it(hub, name, downloads):
    assert detect_model(tokenizer_of(name)).format.name == "deepseek_v4"
    assert [patterns for _, patterns in hub] == downloads


def test_nothing_is_fetched_when_a_template_or_the_operator_has_settled_the_format(hub):
    detect_model(tokenizer_of("acme/remote", trl_template("deepseekv4_1_flash").read_text()))
    detect_model(tokenizer_of("acme/remote"), "deepseek_v4")
    assert hub == []


def test_without_an_encoder_all_versions_are_read_and_the_log_says_so(caplog):
    assert len(detect_model(tokenizer_of("acme/away")).format.calls) == 3
    assert "may also be deepseek_v4 or deepseek_v41" in caplog.text


def test_another_versions_template_is_warned_of():
    with pytest.warns(UserWarning, match="own encoder writes deepseek_v4"):
        detect_model(tokenizer_of("acme/cached", trl_template("deepseekv4_1_flash").read_text()))


@pytest.mark.parametrize(
    ("template", "warns"), [(trl_template("qwen3").read_text(), False), (CHATML, True)], ids=["tools", "no tools"]
)
def test_the_format_is_logged_once_with_a_warning_if_the_template_has_no_tools(caplog, template, warns):
    tokenizer = tokenizer_of("acme/chat", template, "hermes")
    with caplog.at_level(logging.INFO, "toolwire"):
        detect_model(tokenizer)
        detect_model(tokenizer)
    found, *warnings = caplog.messages
    assert "'acme/chat' is hermes" in found
    assert ["does not show tools" in warning for warning in warnings] == ([True] if warns else [])
