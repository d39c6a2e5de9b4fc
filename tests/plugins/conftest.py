"""Each folder here needs its engine, so it is collected only where that is installed: see scripts/test-engines."""

from importlib.metadata import distributions

import pytest

pytest.register_assert_rewrite("tests.support.plugin_behaviour")

collect_ignore = [engine for engine in ("sglang", "vllm") if not any(distributions(name=engine))]
