"""What probing finds out about real templates."""

import dataclasses

import pytest

from tests.support.models import EDGE_TOKENS
from tests.support.templates import trl_template
from toolwire.messages.message import Role
from toolwire.model.template.jinja.renderer import JinjaRenderer
from toolwire.model.template.renderer import ProbeBudget


def capabilities_of(name):
    return JinjaRenderer(trl_template(name).read_text(encoding="utf-8"), EDGE_TOKENS, ProbeBudget()).capabilities


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("qwen3", {"tools": True, "calls": True, "parallel_calls": True, "reasoning": True}),
        ("smollm2", {"tools": False, "calls": False, "results": False, "system": True}),
        ("gemma", {"system": False, "repeated_roles": False}),
        ("llama3_1", {"parallel_calls": False, "content_beside_calls": False, "reasoning": False}),
        ("gptoss", {"parallel_calls": False, "first_roles": {Role.SYSTEM, Role.DEVELOPER}, "late_roles": set()}),
    ],
)
def test_a_real_template_is_found_to_take_what_it_takes(name, expected):
    found = capabilities_of(name)
    assert {field: getattr(found, field) for field in expected} == expected


def test_capabilities_are_a_plain_value():
    found = capabilities_of("qwen3")
    assert found == capabilities_of("qwen3")
    with pytest.raises(dataclasses.FrozenInstanceError):
        found.calls = False
