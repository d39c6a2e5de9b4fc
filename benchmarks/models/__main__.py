"""Asks real models on llama-server, alone and behind the gateway, and prints how their replies score."""

import argparse
import shutil
from pathlib import Path

from benchmarks.models import report, runs
from benchmarks.pages import ROOT, fill

PAGE = ROOT / "docs/real-models.md"


def read_flags() -> argparse.Namespace:
    flags = argparse.ArgumentParser("scripts/benchmark-models", description=__doc__, allow_abbrev=False)
    flags.add_argument("--write", action="store_true", help="update the tables in docs/real-models.md")
    flags.add_argument(
        "--replies",
        type=Path,
        default=ROOT / ".cache/real-models",
        metavar="FOLDER",
        help="where replies are saved; those that it holds are not asked for again (default: .cache/real-models)",
    )
    arguments = flags.parse_args()
    if shutil.which("llama-server") is None:
        flags.error("llama-server is not on PATH")
    return arguments


def main() -> None:
    arguments = read_flags()
    folder = arguments.replies
    folder.mkdir(parents=True, exist_ok=True)
    comparisons = []
    for subject in runs.subjects(folder):
        replies = {side: runs.run(subject, side, folder) for side in (runs.ALONE, runs.BEHIND)}
        comparisons += [report.Comparison(subject.name, suite, replies) for suite in subject.suites]
    sections = {"outcomes": report.outcomes(comparisons), "gains": report.gains(comparisons)}
    print(*sections.values(), sep="\n\n")
    if arguments.write:
        fill(PAGE, sections)


if __name__ == "__main__":
    main()
