from scripts import format_docs
from toolwire.format.catalog import FORMATS


def test_the_page_of_formats_is_current():
    assert format_docs.PAGE.read_text(encoding="utf-8") == format_docs.page(), "run scripts/format_docs.py"


def test_the_page_names_the_models_of_each_format_and_of_no_other():
    assert set(format_docs.MODELS) == set(FORMATS)
