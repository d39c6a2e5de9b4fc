import pytest

from toolwire.plugins.versions import refusal


@pytest.mark.parametrize("installed", ["0.33.0", "0.9.2", "0.33.1rc1.dev5+g1234567", "0.30.0+cu129"])
def test_an_older_engine_is_told_the_version_that_is_needed(installed):
    assert f"need vLLM 0.34 or newer, and this is vLLM {installed}." in refusal("vLLM", installed, "0.34")


@pytest.mark.parametrize(
    "installed", ["0.34.0", "0.34.0rc1", "0.100.0", "1.0", "0.1.dev7+g1234567", "0.0.0.dev0", "dev"]
)
def test_a_newer_engine_is_taken_and_so_is_a_build_of_unknown_age(installed):
    assert refusal("vLLM", installed, "0.34") is None
