"""Tests on running servers. Those in this folder run once for each engine, and those in an engine's folder for it."""

from tests.support.servers.server import ENGINE

collect_ignore = [engine for engine in ("sglang", "vllm") if engine != ENGINE]
collect_ignore_glob = [] if ENGINE else ["test_*.py"]
