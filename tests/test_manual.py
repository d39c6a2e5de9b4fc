"""The manual's examples run, and its links lead somewhere. Shell sessions are run by the command's own tests."""

import re

import pytest

from tests.support.manual import EXAMPLES, PAGES, ROOT
from toolwire.parsing.problems import CODES


def as_case(page):
    needs_model = re.search("HuggingFaceTB/|ibm-granite/", "".join(EXAMPLES[page]))
    return pytest.param(page, id=page.name, marks=[pytest.mark.real_model] if needs_model else [])


@pytest.mark.parametrize("page", [as_case(page) for page in EXAMPLES])
def test_a_pages_python_examples_run_in_order(page, tmp_path, monkeypatch):
    blocks = EXAMPLES[page]
    monkeypatch.chdir(tmp_path)
    if "mlx_lm" in "".join(blocks):
        pytest.importorskip("mlx_lm")
    names = {}
    for block in blocks:
        exec(compile(block, str(page), "exec"), names)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), (path, anchor)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in readme] == []


def test_every_problem_code_is_documented():
    page = (ROOT / "docs/parsing.md").read_text("utf-8")
    assert [code for code, meaning in CODES.items() if f"| `{code}` | {meaning} |" not in page] == []
