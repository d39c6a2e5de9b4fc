"""Each folder here needs its engine, so it is collected only where that is installed: see scripts/test-engines."""

from importlib.metadata import distributions

collect_ignore = [engine for engine in ("sglang", "vllm") if not any(distributions(name=engine))]
