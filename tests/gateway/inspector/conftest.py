import logging

import pytest

from tests.support.inspector import inspected


@pytest.fixture(scope="module")
def _inspected():
    with inspected() as client:
        yield client


@pytest.fixture
def gateway(_inspected, caplog):
    """Qwen3's template with no tokenizer, in front of a bare completions endpoint. It has earlier tests' requests."""
    _inspected.upstream.say("Fine.")
    yield _inspected
    assert not [record for record in caplog.get_records("call") if record.levelno >= logging.ERROR]
