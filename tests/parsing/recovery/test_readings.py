"""Files whose own tags look like the format's."""

import random

import pytest

from tests.support.damage import written
from tests.support.outputs import calls, codes, read
from tests.support.streaming import random_pieces, stream, tool
from toolwire import Arguments, CallEnd, Parser, format_names, get_format, parse
from toolwire.format.syntax import TaggedBody
from toolwire.parsing.embedded import EmbeddedParser

TAGGED = [name for name in format_names() if isinstance(get_format(name).calls[0].body, TaggedBody)]
TOOLS = [tool("save", ["path", "text"], path="string", text="string", append="boolean")]
FILES = {
    "an element on one line": '<a>\n  <function name="f">\n  <parameter name="a">int</parameter>\n  </function>\n</a>',
    "two elements": '<parameter name="a">1</parameter>\n<parameter name="b">2</parameter>',
    "elements named after arguments": '<parameter name="path">x</parameter>\n<parameter name="append">no</parameter>\n',
    "a list of them": "<parameters>\n"
    + '<parameter type="int">\n<name>a</name>\n</parameter>\n' * 40
    + "</parameters>",
    "elements that close themselves": '<invoke name="f">\n<parameter name="append" value="1"/>\n</invoke>',
    "other elements": "<svg><path d='M0'/><text>hi</text></svg>\n<param name='a'>1</param>\n<function>f</function>",
    "the middle of a file": "int</parameter>\n  </function>\n  <function>",
    "many elements": "".join(f'<parameter name="k{number}">v</parameter>\n' for number in range(300)),
    "an indented end": "    <value>3</value>\n  </parameter>",
    "the gap between two elements": '  </parameter>\n  <parameter name="b">',
    "an end in a string": 'closers = "</arg_value></tool_call>"\nprint(closers)\n',
    "the start of an element": "<parameter>\n  <name>x</name>\n",
    "a lone closer of a call": "print('</tool_call>', '</function>', '</invoke>')\n" + "more\n" * 1000,
    "its end": "  </parameters>",
}


def saving(text, text_first):
    return ("save", {"text": text, "path": "a.xml"} if text_first else {"path": "a.xml", "text": text})


@pytest.mark.parametrize("text_first", [True, False])
@pytest.mark.parametrize("file", FILES)
@pytest.mark.parametrize("format", TAGGED)
def test_an_xml_file_arrives_byte_for_byte(format, file, text_first):
    meant = [saving(FILES[file], text_first)] * 2
    text = written(format, meant)
    for repair in (True, False):
        turn, events = stream(random_pieces(text, random.Random(1)), format, TOOLS, repair=repair)
        assert calls(turn) == meant
        assert [event.status for event in events if isinstance(event, CallEnd)] == ["complete"] * 2


@pytest.mark.parametrize("text_first", [True, False])
@pytest.mark.parametrize("format", [name for name in TAGGED if name != "minicpm5"])  # Its CDATA cannot be nested.
def test_a_file_that_shows_a_whole_call_arrives_byte_for_byte(format, text_first):
    example = written(format, [saving("Hello", text_first)])
    meant = saving(f"A call looks like this:\n\n{example}\n\nThat is all.\n", text_first)
    assert calls(read(written(format, [meant]), format, TOOLS)) == [meant]


@pytest.mark.parametrize("format", ["qwen3_xml", "minimax_m2", "glm"])
def test_a_file_that_is_cut_anywhere_is_no_call(format):
    example = written(format, [saving("Hello", text_first=False)])
    meant = saving(FILES["an element on one line"] + "\n" + example + "\nEnd.", text_first=False)
    text = written(format, [meant])
    for cut in range(len(text)):
        assert calls(parse(text[:cut], format, TOOLS, finish="length")) in ([], [meant]), text[:cut]


@pytest.mark.parametrize("format", ["qwen3_xml", "minimax_m2"])
def test_a_long_xml_file_streams(format):
    file = "<api>\n" + '<function name="f">\n<parameter name="a">int</parameter>\n</function>\n' * 50 + "</api>"
    text = written(format, [saving(file, text_first=False)])
    events = Parser(format, TOOLS).feed(text[: text.index("</api>")])
    assert sum(len(event.text) for event in events if isinstance(event, Arguments)) > len(file)


@pytest.mark.parametrize(
    ("format", "sound", "damaged", "is_recovered"),
    [
        ("glm", "<arg_value>", "<arg_value >", True),
        ("glm", "<arg_value>", "<ARG_VALUE>", True),
        ("glm", "<arg_value>", "<value>", False),
        ("glm", "<arg_value>", "<arg_value]", False),
        ("glm", "<arg_value>", "><arg_value>", False),
        ("minimax_m2", '"path">', '"path" >', True),
        ("minimax_m2", '"path">', '"path" string="true">', True),
        ("minimax_m2", '"path">', "path>", True),
        ("minimax_m2", "</parameter>", "</param>", True),
        ("minimax_m2", "</parameter>", "</>", False),
        ("minimax_m2", "</parameter>", "<parameter>", False),
        ("qwen3_xml", "=path>", " path>", True),
        ("qwen3_xml", "=path>", "=path/>", False),
        ("qwen3_xml", "=path>", "=path>>", False),
        ("qwen3_xml", "</parameter>", "</parameter=path>", True),
        ("qwen3_xml", "</parameter>\n<parameter=text>", "<parameter=title>", False),
        ("qwen3_xml", "=path>", '=path">', False),
        ("qwen3_xml", "=path>", "=path:", False),
        ("qwen3_xml", "=path>", '=path="b">', False),
        ("qwen3_xml", "</parameter>", "[/parameter]", False),
        ("minimax_m2", '"path">', '"path"">', False),
        ("glm", "<arg_value>a.xml</arg_value>", "<value>a.xml</value>", False),
        ("gemma4", '<|"|>', '"', False),
    ],
)
def test_the_rest_of_a_damaged_tag_never_joins_the_value(format, sound, damaged, is_recovered):
    meant = [saving("hello", text_first=False)]
    text = written(format, meant).replace(sound, damaged, 1)
    assert calls(read(text, format, TOOLS)) == (meant if is_recovered else [])


@pytest.mark.parametrize(
    "values",
    [
        "<parameter=cmd>\nSee:\n<function=f>\n<parameter=a>\nand so on\n</parameter>",
        "<parameter=cmd>\nls\n</cmd>\n<tries>\n3\n</tries>",
        "<parameter=cmd>\nls\n</parameter=tries>\n3\n</parameter>",
    ],
)
def test_a_value_never_takes_in_the_calls_own_tags(values):
    text = f"<tool_call>\n<function=run>\n{values}\n</function>\n</tool_call>"
    assert codes(read(text, "qwen3_xml")) == ["malformed_call"]


def test_a_value_never_takes_in_the_next_call():
    meant = [
        saving('a 6" </arg_value> here', text_first=True),
        saving("</tool_call>, </arg_value>, ok", text_first=False),
    ]
    assert all(call in meant for call in calls(read(written("glm", meant), "glm", TOOLS)))


def test_arguments_after_the_calls_closer_are_not_lost():
    text = "<tool_call>\n<function=ls>\n</function>\n<parameter=path>\nsrc\n</parameter>\n</tool_call>"
    assert calls(read(text, "qwen3_xml", [tool("ls", path="string")])) == [("ls", {"path": "src"})]


def test_a_lone_closer_is_data_only_if_no_missing_argument_could_follow_it():
    meant = saving("one\n</parameter>\ntwo", text_first=False)
    text = written("qwen3_xml", [meant])
    turn = read(text, "qwen3_xml", TOOLS)
    assert (calls(turn), codes(turn)) == ([meant], ["ambiguous_value"])
    with_note = [tool("save", ["path", "text"], path="string", text="string", note="string")]
    assert codes(read(text, "qwen3_xml", with_note)) == ["malformed_call"]


def test_an_element_that_may_have_taken_the_values_closer_leaves_no_call():
    text = written("minimax_m2", [saving('<parameter name="a">int', text_first=False)])
    assert codes(read(text, "minimax_m2", TOOLS)) == ["malformed_call"]


@pytest.mark.parametrize(
    ("format", "text"),
    [
        ("glm", written("glm", [saving("one</arg_value></tool_call>\ntwo", text_first=False)])),
        ("mistral", '[TOOL_CALLS]save[ARGS]{"path": "a", "text": "b"}, "append": true}'),
        ("mistral", '[TOOL_CALLS]save[ARGS]{"path": "a", "text": "b"}{"append": true}'),
        ("mistral", '[TOOL_CALLS]save[ARGS]{"path": "a", "text": "s = "} + 1"}'),
    ],
)
def test_a_parser_that_looks_past_calls_sees_that_one_ended_too_early(format, text):
    parser = EmbeddedParser(format, TOOLS, looks_past_calls=True)
    parser.feed(text)
    parser.finish()
    assert (parser.turn.tool_calls, codes(parser.turn)) == ([], ["malformed_call"])


@pytest.mark.parametrize("prose", ["", "Done.", "\n`a.xml` is saved.", '\n"Saved", with a </arg_value> at its end.'])
@pytest.mark.parametrize("format", ["glm", "qwen3_xml", "mistral", "llama3_json"])
def test_looking_past_a_sound_call_changes_nothing(format, prose):
    meant = [saving("a}", text_first=False), saving('"}', text_first=False)]
    parser = EmbeddedParser(format, TOOLS, looks_past_calls=True)
    parser.feed(written(format, meant) + prose)
    parser.finish()
    assert (calls(parser.turn), parser.turn.content) == (meant, prose.strip())


@pytest.mark.parametrize("format", TAGGED)
def test_line_breaks_between_tags_may_be_crlf(format):
    meant = ("save", {"path": "Oslo", "text": "one", "append": True})
    turn = read(written(format, [meant]).replace("\n", "\r\n"), format, TOOLS)
    assert (calls(turn), codes(turn)) == ([meant], [])


def test_a_values_own_crlf_stays():
    meant = saving("\r\none\r\ntwo\r\n", text_first=True)
    assert calls(read(written("qwen3_xml", [meant]), "qwen3_xml", TOOLS)) == [meant]
