"""Runs every benchmark and prints the results. With --write, it puts them into docs/benchmarks.md."""

import argparse
import json
import os
import platform
import re
import sys
import time
from pathlib import Path

from benchmarks import beside, compiling, conversations, costs, gateway, inspecting, parsers, report, rollouts
from benchmarks.pages import ROOT, fill
from benchmarks.work import FORMATS

PAGE = ROOT / "docs/benchmarks.md"


def hardware():
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) if platform.system() == "Linux" else None
    return f"{os.cpu_count()} cores of {cpu[1] if cpu else platform.processor()}, Python {platform.python_version()}"


def measure(arguments):
    parts = {
        "starting": costs.starting,
        "loading": costs.loading,
        "grammars": costs.grammars,
        "compiling": lambda: compiling.measure(arguments.tools),
        "rendering": costs.rendering,
        "conversations": lambda: conversations.measure(arguments.template),
        "rollouts": rollouts.measure,
        "gateway": gateway.measure,
        "inspecting": inspecting.measure,
        "parsers": lambda: parsers.compare(FORMATS, parsers.PEERS),
        "growth": lambda: parsers.growth(FORMATS),
        "memory": lambda: parsers.memory(FORMATS),
    }
    results = {}
    for name, part in parts.items():
        start = time.monotonic()
        results[name] = part()
        print(f"Measuring {name} took {time.monotonic() - start:.0f} s.", file=sys.stderr)
    return results


def sections(results):
    """The generated parts of the page, by the name in the comment that opens each."""
    return {
        "summary": report.summary(results),
        "hardware": f"Measured on {hardware()}.",
        "conversations": report.conversations(results["conversations"]),
        "rollouts": report.rollouts(results["rollouts"]),
        "grammars": report.grammars(results["compiling"]),
        "inspecting": inspecting.report(results["inspecting"]),
        "table": report.table(results["parsers"]),
        "targets": report.targets(results),
    }


def write_page(results):
    fill(PAGE, sections(results))
    report.chart(results["parsers"], PAGE.with_suffix(".png"))


def read_flags():
    flags = argparse.ArgumentParser("scripts/benchmark", description=__doc__, allow_abbrev=False)
    mode = flags.add_mutually_exclusive_group()
    mode.add_argument("--write", action="store_true", help="update the page and its chart")
    mode.add_argument("--beside", metavar="REV", help="compare this tree with a git revision, and not with the peers")
    flags.add_argument("--rounds", type=int, metavar="N", help=f"of --beside: 2 or more (default: {beside.ROUNDS})")
    about = "also measure how a turn grows in this chat template; may be repeated"
    flags.add_argument("--template", type=Path, metavar="FILE", action="append", default=[], help=about)
    flags.add_argument(
        "--tools", type=Path, metavar="FILE", help="compile grammars for the `tools` in this JSON object"
    )
    flags.add_argument("--json", type=Path, metavar="FILE", help="save the raw measurements")
    arguments = flags.parse_args()
    if arguments.rounds is not None and (arguments.rounds < 2 or not arguments.beside):
        flags.error("--rounds takes 2 or more, and needs --beside")
    return arguments


def main():
    arguments = read_flags()
    rounds = arguments.rounds or beside.ROUNDS
    results = beside.measure(arguments.beside, rounds) if arguments.beside else measure(arguments)
    if arguments.json:
        arguments.json.write_text(json.dumps(results, indent=1))
    if arguments.beside:
        print(beside.report(results, arguments.beside), f"Measured on {hardware()}.", sep="\n\n")
    else:
        print(*sections(results).values(), sep="\n\n")
    if arguments.write:
        write_page(results)


if __name__ == "__main__":
    main()
