import json

import pytest

from toolwire import get_format
from toolwire.cli.line_ends import as_written
from toolwire.cli.raw_output import RawOutput

PARSE = ("parse", "--format", "qwen3_xml", "--tools", "tools.json")


def output(city):
    call = f"<tool_call>\n<function=get_weather>\n<parameter=city>\n{city}\n</parameter>\n</function>\n</tool_call>"
    return f"Let me\nlook.\n{call}\n"


def crlf(text):
    return text.replace("\n", "\r\n")


def city(ran):
    (call,) = json.loads(ran.out)["tool_calls"]
    return json.loads(call["function"]["arguments"])["city"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_with_crlf_gives_what_the_clean_file_gives(toolwire, encoding):
    ran = toolwire(*PARSE, input=crlf(output("Oslo")).encode(encoding))
    assert city(ran) == "Oslo"
    assert json.loads(ran.out)["content"] == json.loads(toolwire(*PARSE, input=output("Oslo")).out)["content"]


def test_it_is_explained_as_the_clean_file_is(toolwire):
    text = output("Oslo\nNorway")
    assert toolwire(*PARSE, "--explain", input=crlf(text)).out == toolwire(*PARSE, "--explain", input=text).out


def test_a_note_names_the_cause_where_the_model_may_have_meant_crlf(toolwire):
    ran = toolwire(*PARSE, input=crlf(output("Oslo\nNorway")))
    assert city(ran) == "Oslo\nNorway"
    assert "CRLF" in ran.err and "--line-ends keep" in ran.err


def test_there_is_no_note_where_the_arguments_do_not_depend_on_it(toolwire):
    text = '<tool_call>\r\n{"name": "get_weather", "arguments": {"city": "a\\r\\nb"}}\r\n</tool_call>\r\n'
    ran = toolwire("parse", "--format", "hermes", input=text)
    assert (city(ran), ran.err) == ("a\r\nb", "")


def test_a_values_own_crlf_stays_in_a_file_with_lf(toolwire):
    ran = toolwire(*PARSE, input=output("Oslo\r\nNorway"))
    assert (city(ran), ran.err) == ("Oslo\r\nNorway", "")


def test_a_values_own_crlf_outlives_a_conversion_that_doubled_its_cr():
    text = output("Oslo\r\nNorway")
    saved = RawOutput(crlf(text), get_format("qwen3_xml"), None, "", "stop")
    assert as_written(saved, "auto").text == text


def test_the_flag_decides_either_way(toolwire):
    text = "<tool_call>get_weather<arg_key>city</arg_key><arg_value>a\r\nb</arg_value></tool_call>"
    kept = toolwire("parse", "--format", "glm", "--line-ends", "keep", input=text)
    assert (city(kept), kept.err) == ("a\r\nb", "")
    converted = toolwire(*PARSE, "--line-ends", "lf", input=output("a\r\nb"))
    assert (city(converted), converted.err) == ("a\nb", "")


def test_a_log_saved_with_crlf_keeps_the_crlf_in_its_strings(toolwire):
    ran = toolwire(*PARSE, "--jsonl", input=json.dumps(output("a\r\nb")) + "\r\n")
    assert city(ran) == "a\r\nb"
    assert "CRLF" not in ran.err


def test_a_logged_text_that_looks_converted_is_named_with_the_flag_that_mends_it(toolwire):
    log = "\n" + json.dumps(crlf(output("a\nb")))
    ran = toolwire(*PARSE, "--jsonl", input=log)
    assert "a\r\nb" in city(ran)
    assert "line 2 is CRLF" in ran.err and "--line-ends lf" in ran.err
    assert city(toolwire(*PARSE, "--jsonl", "--line-ends", "lf", input=log)) == "a\nb"
