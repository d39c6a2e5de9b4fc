"""Tools and the date reach a template wherever it looks for them."""

import json
import re

import pytest

from tests.support.models import (
    CHATML,
    TOOLS,
    call,
    calls,
    model_folder,
    model_of,
    prompt_of,
    real_model,
    result,
    says,
    template_writing,
)
from tests.support.templates import trl_template
from toolwire.model.model import Model

SYSTEM = says("system", "Wrules")
QUESTION = says("user", "Wask")
ROUND = [calls(call("1", "search", query="Wnews")), result("1", "Wfound")]
FLAT = json.dumps([tool["function"] for tool in TOOLS])
NO_LISTING = template_writing("<tool_call>\n{{ c.function|tojson }}\n</tool_call>").removeprefix(
    "{{ tools|tojson if tools }}"
)
TAUGHT = "You are an assistant that can call"
A_DATE = r"\d{4}-\d\d-\d\d"


@pytest.mark.parametrize("name", ["xml_tools", "toolDefinitions", "tool_specs_json", "plugins", "API_LIST"])
def test_tools_go_into_a_variable_of_any_likely_name(name):
    model = model_of(f"{{% for each in {name} or [] %}}Wtool {{{{ each|tojson }}}}{{% endfor %}}" + NO_LISTING)
    text = model.render([QUESTION], TOOLS)
    assert (text.count("Wtool"), text.count("get_weather")) == (2, 1)


@pytest.mark.parametrize("name", ["builtin_tools", "tool_choice", "tool_prompt", "system_prompt"])
def test_a_variable_that_is_meant_for_something_else_gets_no_tools(name):
    text = model_of(f"Wslot({{{{ {name} }}}})" + NO_LISTING).render([QUESTION], TOOLS)
    assert text.startswith("Wslot()")
    assert TAUGHT in text


def test_tools_go_under_a_key_of_the_system_message(tmp_path):
    special = ["<|end|>", "<|tool|>", "<|/tool|>", "<|tool_call|>", "<|/tool_call|>", "<|tool_response|>"]
    model = Model.load(model_folder(tmp_path, trl_template("phi4_mini"), special=special))
    assert (model.format.name, model.format_source) == ("phi4_mini_json", "catalog")
    rest = f"<|tool|>{FLAT}<|/tool|><|end|><|user|>Wask<|end|><|assistant|>"
    assert model.render([SYSTEM, QUESTION], TOOLS) == f"<|system|>Wrules{rest}"
    assert model.render([QUESTION], TOOLS) == f"<|system|>{rest}"
    assert model.render([QUESTION]) == "<|user|>Wask<|end|><|assistant|>"


def test_tools_get_a_message_of_their_own_where_they_would_displace_its_text():
    model = model_of(NO_LISTING.replace("{{ m.content }}", "{{ m.tools|tojson if m.tools else m.content }}"))
    assert f"system\n{json.dumps(TOOLS)}<|im_end|><|im_start|>system\nWrules" in model.render([SYSTEM, QUESTION], TOOLS)


def test_a_template_with_a_key_for_tools_and_a_role_for_results_is_given_both():
    text = real_model(trl_template("olmo3_think_v3")).render([SYSTEM, QUESTION, *ROUND], TOOLS)
    assert f"Wrules <functions>{FLAT}</functions>" in text
    assert '<function_calls>search(query="Wnews")</function_calls><|im_end|>\n<|im_start|>environment\nWfound' in text


@pytest.mark.parametrize("question", ["{listing}{{{{ m.content }}}}", "{{{{ m.content }}}}{listing}"])
@pytest.mark.parametrize("opening", [[], [QUESTION], [QUESTION, says("assistant", "Wanswer"), says("user", "Wmore")]])
def test_tools_that_are_printed_only_beside_a_final_question_stay_there(question, opening):
    listing = "{{ 'Wtools ' + tools|tojson if tools and loop.last and m.role == 'user' }}"
    model = model_of(NO_LISTING.replace("{{ m.content }}", question.format(listing=listing)))
    before = model.render([SYSTEM, *opening], TOOLS)
    after = prompt_of(model, [SYSTEM, *opening, *ROUND], TOOLS)
    assert after.text.startswith(before)
    assert (after.text.count("Wtools"), after.text.count("Wfound"), after.notes) == (1, 1, [])


def test_tools_that_cannot_be_put_back_are_listed_in_the_system_prompt():
    listing = "{{ tools|tojson if tools and loop.last and m.role == 'user' }}"
    source = "{{ messages|length }}" + NO_LISTING.replace("{{ m.content }}", "{{ m.content }}" + listing)
    model = Model.from_template(source, name="counting", format="hermes")
    prompt = prompt_of(model, [QUESTION, *ROUND], TOOLS)
    assert TAUGHT in prompt.text
    assert prompt.notes == ["The chat template cannot print these tools, so the system prompt lists them."]


@pytest.mark.parametrize(
    "line",
    [
        "{{ 'Today: ' + cur_date }}",
        "{{ 'Today: ' + currentDateTime[:10] }}",
        "Today: {{ todays_date }}",
        "{{ 'Today: ' + system_date if tools }}",
    ],
)
def test_a_template_that_would_raise_or_leave_a_gap_is_given_the_date(line):
    text = model_of(line + "{{ tools|tojson if tools }}" + NO_LISTING).render([QUESTION], TOOLS)
    assert re.match(f"Today: {A_DATE}\\[", text)


@pytest.mark.parametrize(
    "line", ["{{ date_string|default('26 Jul') }}", "{{ 'Today: ' + today if today }}", "Until {{ cutoff_date }}"]
)
def test_no_other_template_is_given_it(line):
    assert not re.search(A_DATE, model_of(line + CHATML).render([QUESTION]))
