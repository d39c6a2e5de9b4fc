"""Real chat templates: those that the `trl` package ships, and those in ../shared/templates where it is present."""

import json
from importlib.metadata import distribution
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared" / "templates"
TRL = Path(str(distribution("trl").locate_file("trl/chat_templates")))


def trl_template(name):
    return TRL / f"{name.removesuffix('.jinja')}.jinja"


def trl_templates():
    return sorted(path for path in TRL.glob("*.jinja") if not path.stem.endswith("_training"))


def shared_template(name):
    path = SHARED / f"{name.removesuffix('.jinja')}.jinja"
    if not path.exists():
        pytest.skip("../shared/templates is absent")
    return path


def shared_index():
    """Each shared template's path, with its format's name or None. Empty where the folder is absent."""
    if not SHARED.exists():
        return {}
    return {SHARED / entry["file"]: entry["format"] for entry in json.loads((SHARED / "index.json").read_text())}
