"""The manual's pages, and the Python examples on them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]

_BLOCK = re.compile(r"^```python\n(.*?)^```$", re.DOTALL | re.MULTILINE)
# By page. A page's examples run in order, and may use the names of those before them.
EXAMPLES = {page: blocks for page in PAGES if (blocks := _BLOCK.findall(page.read_text("utf-8")))}
