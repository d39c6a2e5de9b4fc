from tests.support.streaming import tool
from toolwire.parsing.explain import explain


def test_each_stretch_has_its_kind_and_each_problem_its_place():
    text = "<think>Hm.</think>So:<tool_call>f<arg_key>n</arg_key><arg_value>two</arg_value></tool_call><|user|>Hi"
    explanation = explain(text, "glm", [tool("f", n="integer")])
    assert [(span.kind, text[span.start : span.end]) for span in explanation.spans if span.kind != "markup"] == [
        ("reasoning", "Hm."),
        ("content", "So:"),
        ("name", "f"),
        ("value", "two"),
        ("dropped", "Hi"),
    ]
    assert [(problem.code, problem.offset) for problem in explanation.turn.problems] == [
        ("type_mismatch", text.index("two")),
        ("dropped_text", explanation.stopped_at),
    ]


def test_a_malformed_call_is_shown_as_content():
    explanation = explain('<tool_call>{"name": "f", "arguments": {oops}}</tool_call>', "hermes")
    assert ([span.kind for span in explanation.spans], explanation.stopped_at) == (["content"], None)
