"""Real chat templates: those that the `trl` package ships, and those in ../shared/templates where it is present."""

import json
from importlib.metadata import distribution
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared" / "templates"
MISREAD = SHARED.with_name("misread-templates")
TRL = Path(str(distribution("trl").locate_file("trl/chat_templates")))

_ABSENCE = "../shared/templates is absent"
# For the end of a list of parameters that comes from `shared_index`. Without the folder it is one skipped case, so
# that the report shows what was not tested. With the folder it is empty.
ABSENT_TEMPLATES = [] if SHARED.exists() else [pytest.param(None, id="shared", marks=pytest.mark.skip(reason=_ABSENCE))]


def trl_template(name):
    return TRL / f"{name.removesuffix('.jinja')}.jinja"


def trl_templates():
    return sorted(path for path in TRL.glob("*.jinja") if not path.stem.endswith("_training"))


def shared_template(name):
    path = SHARED / f"{name.removesuffix('.jinja')}.jinja"
    if not path.exists():
        pytest.skip(_ABSENCE)
    return path


def misread_template(name):
    """One of those that an earlier release got wrong."""
    path = MISREAD / f"{name}.jinja"
    if not path.exists():
        pytest.skip("../shared/misread-templates is absent")
    return path


def shared_index():
    """Each shared template's path, with its format's name or None. Empty without the folder: see ABSENT_TEMPLATES."""
    if not SHARED.exists():
        return {}
    return {SHARED / entry["file"]: entry["format"] for entry in json.loads((SHARED / "index.json").read_text())}
