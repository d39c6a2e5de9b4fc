"""Traits of templates that hide a model's format. Each is shown on a small template, and on a real one if present."""

import json
from datetime import date

import pytest

import toolwire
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
from tests.support.templates import misread_template, trl_template
from toolwire.model.model import Model

QUESTION = [says("user", "Wask")]
HISTORY = [
    says("system", "Wrules"),
    *QUESTION,
    calls(call("call_0", "search", query="Wnews"), call("call_1", "search", query="Wmore"), content="Wremark"),
    result("call_0", "Wfirst"),
    result("call_1", "Wsecond"),
]
SEARCH = [("search", {"query": "tides"})]
ARGUMENTS = '{"query": "tides"}'
ENVELOPE = f'{{"name": "search", "arguments": {ARGUMENTS}}}'
HERMES = template_writing("<tool_call>\n{{ c.function|tojson }}\n</tool_call>")
USUAL_TOOLS = "{{ tools|tojson if tools }}"


def read(model, text, **options):
    """The reasoning, the content, the calls and the problems of an output that comes by the character."""
    parser = model.parser(TOOLS, prompt=model.render(QUESTION, TOOLS, **options))
    for character in text:
        parser.feed(character)
    parser.finish("stop")
    turn = parser.turn
    made = [(each.name, json.loads(each.arguments)) for each in turn.tool_calls]
    return turn.reasoning.strip(), turn.content.strip(), made, [problem.code for problem in turn.problems]


def history_of(model):
    prompt = prompt_of(model, HISTORY, TOOLS)
    words = ("Wrules", "get_weather", "Wask", "Wremark", "Wnews", "Wmore", "Wfirst", "Wsecond")
    assert ([word for word in words if word not in prompt.text], prompt.notes) == ([], [])
    assert "You are an assistant that can call" not in prompt.text
    return prompt.text


V3_CALL = f"<｜tool▁call▁begin｜>function<｜tool▁sep｜>search\n```json\n{ARGUMENTS}\n```<｜tool▁call▁end｜>"
V31_CALL = f"<｜tool▁call▁begin｜>search<｜tool▁sep｜>{ARGUMENTS}<｜tool▁call▁end｜>"
STEPS = "Here are my reasoning steps:\nHm.\n[BEGIN FINAL RESPONSE]\n"


@pytest.mark.parametrize(
    ("name", "format", "reasoning", "text"),
    [
        ("DeepSeek-V3.1-vllm", "deepseek_v31", "", f"Yes.<｜tool▁calls▁begin｜>{V31_CALL}<｜tool▁calls▁end｜>"),
        (
            "DeepSeek-R1-sglang",
            "deepseek_v3",
            "Hm.",
            f"<think>\nHm.\n</think>\n\nYes.<｜tool▁calls▁begin｜>{V3_CALL}<｜tool▁calls▁end｜>",
        ),
        ("GLM-4-0414", "glm4", "", f"\nYes.<|assistant|>search\n{ARGUMENTS}<|observation|>"),
        ("Mistral-3-vllm", "mistral", "", f"Yes.[TOOL_CALLS][{ENVELOPE}]</s>"),
        ("firefunction-v2", "phi4_mini_json", "", f"Yes. functools[{ENVELOPE}]<|eot_id|>"),
        ("Apriel-1.5", "apriel", "Hm.", f"{STEPS}Yes.\n<tool_calls>[{ENVELOPE}]</tool_calls>\n[END FINAL RESPONSE]"),
    ],
)
def test_a_real_template_renders_a_history_and_its_models_output_is_read(name, format, reasoning, text):
    model = real_model(misread_template(name))
    assert model.format.name == format
    history_of(model)
    assert read(model, text) == (reasoning, "Yes.", SEARCH, [])


def test_a_real_template_that_only_lists_tools_takes_the_format_of_its_vocabulary(tmp_path):
    path = misread_template("LFM2.5-Instruct")
    assert "vocabulary" in real_model(path).detection.evidence[-1]
    markers = [f"<|tool_{kind}_{side}|>" for kind in ("list", "call", "response") for side in ("start", "end")]
    model = Model.load(model_folder(tmp_path, path, special=["<|im_start|>", "<|im_end|>", *markers]))
    assert model.format.name == "lfm2"
    assert "<|tool_call_start|>[search(query='Wnews'), " in history_of(model)
    assert read(model, '<|tool_call_start|>[search(query="tides")]<|tool_call_end|>') == ("", "", SEARCH, [])


# Stray whitespace


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("qwen2_5", "hermes"),
        ("gptoss", "harmony"),
        ("qwen3_coder", "qwen3_xml"),
        ("deepseekv4_1_flash", "deepseek_v41"),
    ],
)
def test_a_copy_that_prints_its_own_indentation_keeps_its_format(name, format):
    source = trl_template(name).read_text(encoding="utf-8")
    model = model_of(source.replace("{{- ", "{{ ").replace(" -}}", " }}"))
    assert model.render(QUESTION, TOOLS) != model_of(source).render(QUESTION, TOOLS)
    assert (model.format.name, model.format_source) == (format, "catalog")


def test_a_generation_prompt_that_is_indented_otherwise_than_history_is_no_marker():
    source = HERMES.replace("{% if add_generation_prompt %}", "{% if add_generation_prompt %}    ")
    model = model_of(source)
    assert (model.format.name, model.format_source) == ("hermes", "catalog")


def test_line_breaks_that_a_template_means_round_a_value_are_not_stray():
    argument = "<arg_key>{{ key }}</arg_key><arg_value>\n{{ value }}\n</arg_value>"
    each = f"{{% for key, value in c.function.arguments.items() %}}{argument}{{% endfor %}}"
    model = model_of(template_writing(f"<tool_call>{{{{ c.function.name }}}}{each}</tool_call>"))
    text = "<tool_call>search<arg_key>query</arg_key><arg_value>\ntides\n</arg_value></tool_call>"
    assert read(model, text) == ("", "", SEARCH, [])


# Tools and other variables


@pytest.mark.parametrize(
    "listing",
    [
        "{% for tool in tools or [] %}{{ '- ' + tool['name'] + tool|tojson }}{% endfor %}",
        "{{ 'Tools: ' + tools if tools }}",
        "{{ 'Functions: ' + functions }}",
        "{{ functions if functions }}",
        "{{ functions|tojson if functions }}",
        "{% for each in available_tools or [] %}{{ each.function|tojson }}{% endfor %}",
    ],
)
def test_tools_reach_a_template_where_and_how_it_looks_for_them(listing):
    model = model_of(HERMES.replace(USUAL_TOOLS, listing))
    assert (model.format.name, model.format_source) == ("hermes", "catalog")
    assert history_of(model).count('"name": "get_weather"') == 1
    assert "get_weather" not in model.render(QUESTION)


def test_tools_are_a_message_where_the_template_insists_on_that_role():
    check = "{{ raise_exception('List them.') if not messages|selectattr('role', 'eq', 'functions')|list }}"
    assert 'Wrules<|im_end|><|im_start|>functions\n[{"name"' in history_of(model_of(HERMES.replace(USUAL_TOOLS, check)))


def test_a_template_that_looks_into_the_first_part_of_any_content_prints_calls():
    content = "{{ m.content[0].label }}{{ m.content if m.content is string else m.content[0].text }}"
    model = model_of(HERMES.replace("{{ m.content }}", content))
    assert model.format_source == "catalog"
    assert "assistant\n<tool_call>" in model.render([*QUESTION, calls(call("1", "search", query="x"))], TOOLS)


def test_a_template_that_raises_on_any_tools_keeps_the_format_of_its_calls():
    each_call = "[TOOL_CALLS]{{ c.function.name }}[ARGS]{{ c.function.arguments|tojson }}"
    model = model_of(template_writing(each_call).replace(USUAL_TOOLS, "{{ raise_exception('No.') if tools }}"))
    assert model.format.name == "mistral"
    assert '"name": "get_weather"' in model.render(QUESTION, TOOLS)


def test_a_template_that_cannot_do_without_the_date_is_given_it():
    model = model_of("{{ 'Today is ' + datetime }}" + HERMES)
    before = date.today()
    assert model.render(QUESTION).startswith((f"Today is {before}", f"Today is {date.today()}"))
    assert model.render(QUESTION, options={"datetime": "May Day"}).startswith("Today is May Day")


def test_a_template_that_wants_long_ids_gets_them_and_keeps_those_that_are():
    check = "{{ raise_exception('Too short.') if c.id|length < 9 }}"
    model = model_of(template_writing(check + "<tool_call>{{ dict(c.function, id=c.id)|tojson }}</tool_call>"))
    assert "call_0" not in history_of(model)
    assert "call_0123456789" in model.render([*QUESTION, calls(call("call_0123456789", "search", query="x"))], TOOLS)


# Calls that are messages

NAMED_MESSAGES = (
    "{% for m in messages %}{% if m.role in ('system', 'user', 'assistant', 'observation') %}"
    "<|{{ m.role }}|>{{ m.metadata }}\n{{ m.content }}{% endif %}{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{% endif %}"
)


@pytest.mark.parametrize("listing", [USUAL_TOOLS, "{{ messages[0].tools|tojson if messages[0].tools }}"])
def test_calls_and_results_are_messages_where_the_template_has_a_name_in_its_header(listing):
    assert history_of(model_of(listing + NAMED_MESSAGES)).endswith(
        '<|assistant|>\nWremark<|assistant|>search\n{"query": "Wnews"}<|assistant|>search\n{"query": "Wmore"}'
        "<|observation|>\nWfirst<|observation|>\nWsecond<|assistant|>"
    )


@pytest.mark.parametrize(
    ("text", "content", "made", "problems"),
    [
        (f"search\n{ARGUMENTS}<|observation|>", "", SEARCH, []),
        (f"search\n{ARGUMENTS}<|assistant|>search\n{ARGUMENTS}", "", SEARCH * 2, []),
        ("\nsearch is a tool, {really}.", "search is a tool, {really}.", [], []),
        (f"\nExample\n{ARGUMENTS}", f"Example\n{ARGUMENTS}", [], []),
        (f"\nYes.\nsearch\n{ARGUMENTS}", f"Yes.\nsearch\n{ARGUMENTS}", [], ["undecided_call"]),
        (f"\nWrite\nsearch\n{ARGUMENTS}\nto ask.", f"Write\nsearch\n{ARGUMENTS}\nto ask.", [], ["undecided_call"]),
        (f"\nYes.\nresearch\n{ARGUMENTS}", f"Yes.\nresearch\n{ARGUMENTS}", [], ["undecided_call"]),
    ],
)
def test_a_header_that_is_only_a_name_opens_a_call_to_a_declared_tool(text, content, made, problems):
    assert read(model_of(USUAL_TOOLS + NAMED_MESSAGES), text) == ("", content, made, problems)


def reasoning_in_named_messages(opener, closer):
    """As GLM-Z1's does, it opens the reasoning for the model, and cuts it out of past answers."""
    source = NAMED_MESSAGES.replace("m.content", f"m.content.split('{closer}')[-1].strip()")
    return model_of(USUAL_TOOLS + source.replace("<|assistant|>{% endif", f"<|assistant|>\n{opener}{{% endif"))


@pytest.mark.parametrize("markers", [("<think>", "</think>"), ("[THINK]", "[/THINK]"), ("<muse>", "</muse>")])
@pytest.mark.parametrize(
    ("text", "content", "made"),
    [("\nYes.", "Yes.", []), (f"\nsearch\n{ARGUMENTS}", "", SEARCH), (f"<|assistant|>search\n{ARGUMENTS}", "", SEARCH)],
)
def test_a_model_whose_calls_are_messages_may_reason_first(markers, text, content, made):
    model = reasoning_in_named_messages(*markers)
    assert model.format.name == "glm4"
    assert read(model, f"Hm.{markers[1]}{text}") == ("Hm.", content, made, [])


@pytest.mark.parametrize("role", ["<|{}|>", "<｜{}｜>", "<longcat_{}>"])
def test_role_markers_alone_prove_nothing(role):
    turns = "".join(
        f"{{% if m.role == '{name}' %}}{role.format(name)}{{{{ m.content }}}}{{% endif %}}"
        for name in ("system", "user", "assistant")
    )
    assert model_of(f"{USUAL_TOOLS}{{% for m in messages %}}{turns}{{% endfor %}}").format_source == "taught"


# Reasoning that is never printed


@pytest.mark.parametrize("template", [HERMES, CHATML], ids=["calls", "taught"])
@pytest.mark.parametrize(
    ("instruction", "text"),
    [
        ("End with [BEGIN FINAL RESPONSE] ... [END FINAL RESPONSE].", f"{STEPS}Yes.\n[END FINAL RESPONSE]"),
        ("Plan in <thinking> tags.", "<thinking>Hm.</thinking>Yes."),
        ("Plan between ◁think▷ and ◁/think▷.", "◁think▷Hm.◁/think▷Yes."),
        (
            "Start with <|begin_of_thought|>.",
            "<|begin_of_thought|>Hm.<|end_of_thought|>\n<|begin_of_solution|>Yes.<|end_of_solution|>",
        ),
    ],
)
def test_reasoning_is_read_in_the_style_that_the_template_names(template, instruction, text):
    assert read(model_of(instruction + template), text) == ("Hm.", "Yes.", [], [])


def test_a_style_that_only_a_comment_names_is_not_taken():
    model = model_of("{# <thinking> #}" + HERMES)
    assert model.format.reasoning == toolwire.get_format("hermes").reasoning


CALLS_IN_A_LIST = template_writing(
    "{{ c.function|tojson }}{{ ', ' if not loop.last }}", "<tool_calls>[", "]</tool_calls>"
)
OPENS_STEPS = "{{ 'Here are my reasoning steps:\n' if add_generation_prompt }}"


@pytest.mark.parametrize(
    "content",
    [
        "{{ m.reasoning_content + '\n[START ANSWER]\n' if m.reasoning_content }}{{ m.content }}",
        "{{ m.content.split('[START ANSWER]')[-1] }}",
    ],
    ids=["printed", "cut out"],
)
def test_reasoning_ends_at_the_phrase_that_the_template_has_and_not_the_catalogs(content):
    model = model_of(CALLS_IN_A_LIST.replace("{{ m.content }}", content) + OPENS_STEPS)
    text = f"I end on [START ANSWER].\n[START ANSWER]\nYes.<tool_calls>[{ENVELOPE}]</tool_calls>"
    assert read(model, text) == ("I end on [START ANSWER].", "Yes.", SEARCH, [])


@pytest.mark.parametrize("instruction", ["", "Put the answer after [START ANSWER]."])
def test_no_answer_waits_for_a_phrase_that_the_template_never_asks_for(instruction):
    text = "Here are my reasoning steps:\nHm.\n[START ANSWER]\nYes."
    assert read(model_of(instruction + CALLS_IN_A_LIST), text) == ("", text, [], [])


def test_reasoning_whose_opener_only_the_generation_prompt_has_is_the_catalogs():
    thought = "{{ m.reasoning_content + '\n[BEGIN FINAL RESPONSE]\n' if m.reasoning_content }}"
    model = model_of(CALLS_IN_A_LIST.replace("{{ m.content }}", thought + "{{ m.content }}") + OPENS_STEPS)
    assert model.format.name == "apriel"
    assert read(model, "Hm.\n[BEGIN FINAL RESPONSE]\nYes.") == ("Hm.", "Yes.", [], [])


def test_a_roles_name_after_the_tag_that_opens_an_answer_is_no_content():
    assert toolwire.parse("<answer>\n助手：Yes.\n</answer>", "hunyuan_a13b").content == "Yes."


# The spelling of past values


def past_call(model, **arguments):
    return model.render([*QUESTION, calls(call("1", "search", **arguments)), result("1", "Wfound")], TOOLS)


@pytest.mark.parametrize("name", ["gemma4", "gemma4_v2", "gemma4_v5"])
def test_a_past_null_is_spelled_as_the_model_writes_it(name):
    text = past_call(real_model(trl_template(name)), a=None, b=[None, True], c={"d": None}, e="None")
    assert '{a:null,b:[null,true],c:{d:null},e:<|"|>None<|"|>}' in text


def test_a_template_that_spells_every_constant_as_python_does_is_left_alone():
    text = past_call(real_model(trl_template("qwen3_coder")), a=None, b=True)
    assert "<parameter=a>\nNone\n</parameter>\n<parameter=b>\nTrue\n</parameter>" in text


def test_calls_that_a_template_prints_without_their_quotes_are_written_for_it():
    arguments = "{% for key, value in c.function.arguments.items() %}{{ key }}={{ value }}, {% endfor %}"
    source = template_writing(f"{{{{ c.function.name }}}}({arguments}){{{{ ', ' if not loop.last }}}}", "[", "]")
    model = Model.from_template(source, name="bare", format="pythonic")
    assert '[search(query="a, b", exact=True)]<|im_end|>' in past_call(model, query="a, b", exact=True)
