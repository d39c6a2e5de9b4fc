"""Runs every benchmark and prints the results. With --write, it puts them into docs/benchmarks.md."""

import argparse
import json
import os
import platform
import re
from pathlib import Path

from benchmarks import costs, gateway, parsers, report
from benchmarks.work import FORMATS

PAGE = parsers.ROOT / "docs/benchmarks.md"


def hardware():
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) if platform.system() == "Linux" else None
    return f"{os.cpu_count()} cores of {cpu[1] if cpu else platform.processor()}, Python {platform.python_version()}"


def main():
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("--write", action="store_true", help="update the page and its chart")
    flags.add_argument("--json", type=Path, metavar="FILE", help="save the raw measurements")
    arguments = flags.parse_args()

    results = {"starting": costs.starting(), "grammars": costs.grammars(), "rendering": costs.rendering()}
    results["gateway"] = gateway.measure()
    results["parsers"] = parsers.compare(FORMATS, parsers.PEERS)
    results["growth"], results["memory"] = parsers.growth(FORMATS)
    if arguments.json:
        arguments.json.write_text(json.dumps(results, indent=1))
    parts = {
        "hardware": f"Measured on {hardware()}.",
        "table": report.table(results["parsers"]),
        "targets": report.targets(results),
    }
    print(*parts.values(), sep="\n\n")
    if arguments.write:
        page = PAGE.read_text("utf-8")
        for name, text in parts.items():
            before, _, rest = page.partition(f"<!-- {name} -->\n")
            page = f"{before}<!-- {name} -->\n{text}\n{rest[rest.index('<!-- end -->') :]}"
        PAGE.write_text(page, "utf-8")
        report.chart(results["parsers"], PAGE.with_suffix(".png"))


if __name__ == "__main__":
    main()
