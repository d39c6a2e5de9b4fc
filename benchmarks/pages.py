"""Puts measured figures into a page of the manual."""

from pathlib import Path

ROOT = Path(__file__).parents[1]


def fill(page: Path, sections: dict[str, str]) -> None:
    """Each section replaces what stands between `<!-- its name -->` and the next `<!-- end -->`."""
    text = page.read_text("utf-8")
    for name, section in sections.items():
        before, opener, rest = text.partition(f"<!-- {name} -->\n")
        text = f"{before}{opener}{section}\n{rest[rest.index('<!-- end -->') :]}"
    page.write_text(text, "utf-8")
