import pytest

from tests.support.grammars import BACKENDS


@pytest.fixture(params=BACKENDS)
def backend(request):
    return request.param
