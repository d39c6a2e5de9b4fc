"""How long a grammar for 50 tools takes to build, uncached and cached: `python -m benchmarks.grammars`."""

import statistics
import time
from itertools import count
from typing import Any

import toolwire

SYNTAXES = ("lark", "xgrammar", "gbnf")
TOOLS = 50
RUNS = 9
_serial = count()


def new_tools() -> list[dict[str, Any]]:
    """Tools that no cache has seen, each with five arguments of which one is nested."""
    options = {"tags": {"type": "array", "items": {"type": "string"}}, "depth": {"type": "integer"}}
    tools = []
    for position in range(TOOLS):
        properties = {
            f"path_{position}": {"type": "string", "description": "Where the file is, from the project's root."},
            "limit": {"type": "integer", "minimum": 1, "maximum": 100},
            "mode": {"enum": ["read", "write", f"mode_{position}"]},
            "force": {"type": "boolean"},
            "options": {"type": "object", "properties": options},
        }
        parameters = {"type": "object", "properties": properties, "required": [f"path_{position}"]}
        tools.append({"name": f"tool_{next(_serial)}", "parameters": parameters})
    return tools


def milliseconds(format: str, syntax: Any, *, cached: bool) -> float:
    times, tools = [], new_tools()
    for _ in range(RUNS):
        tools = tools if cached else new_tools()
        start = time.process_time()
        toolwire.build_grammar(format, tools, syntax=syntax)
        times.append(time.process_time() - start)
    return min(times) * 1000


def main() -> None:
    print("| Syntax | Median format | Slowest formats | Over 20 ms | Cached |\n|---|---|---|---|---|")
    for syntax in SYNTAXES:
        times = sorted((milliseconds(name, syntax, cached=False), name) for name in toolwire.format_names())
        median = statistics.median(taken for taken, _ in times)
        slowest = ", ".join(f"`{name}` {taken:.0f} ms" for taken, name in times[:-4:-1])
        over = f"{sum(taken > 20 for taken, _ in times)} of {len(times)}"
        cached = milliseconds("hermes", syntax, cached=True)
        print(f"| `{syntax}` | {median:.1f} ms | {slowest} | {over} | {cached:.1f} ms |")


if __name__ == "__main__":
    main()
