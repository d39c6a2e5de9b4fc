import json

import pytest

from benchmarks.models import agent, berkeley, report, terse
from benchmarks.models.cases import ABSENT, ANYTHING, Case, Containing, call, user
from benchmarks.models.client import Reply
from benchmarks.models.runs import ALONE, BEHIND, Suite
from benchmarks.models.scoring import Outcome, score
from toolwire.parsing.problems import REPAIRS

PROPERTIES = {"city": {"type": "string"}, "days": {"type": "integer"}}
TOOLS = [{"name": "weather", "parameters": {"type": "object", "properties": PROPERTIES, "required": ["city"]}}]


def case(*expected, id="case"):
    return Case(id, [user(id)], TOOLS, [list(expected)])


def calling(*arguments, name="weather", finish="tool_calls", **fields):
    texts = [each if isinstance(each, str) else json.dumps(each) for each in arguments]
    return Reply(calls=[{"name": name, "arguments": text} for text in texts], finish=finish, **fields)


OSLO = case(call("weather", city="Oslo, NO", days=(1, ABSENT)))


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (calling({"city": "Oslo, NO"}), Outcome.RIGHT),
        (calling({"city": "oslo no", "days": 1.0}, content="Let me look."), Outcome.RIGHT),
        (calling({"city": "Bergen"}), Outcome.WRONG),
        (calling({"city": "Oslo, NO", "days": 2}), Outcome.WRONG),
        (calling({"city": "Oslo, NO"}, {"city": "Oslo, NO"}), Outcome.WRONG),
        (calling({}), Outcome.BREAKS_SCHEMA),
        (calling({"city": "Oslo, NO", "days": "1"}), Outcome.BREAKS_SCHEMA),
        (calling({"city": "Oslo, NO", "days": True}), Outcome.BREAKS_SCHEMA),
        (calling({"city": "Oslo, NO", "unit": "C"}), Outcome.BREAKS_SCHEMA),
        (calling({"city": "Oslo, NO"}, name="climate"), Outcome.BREAKS_SCHEMA),
        (Reply("It is sunny.", finish="stop"), Outcome.NO_CALL),
        (calling('{"city": "Os', finish="length"), Outcome.NO_CALL),
        (calling('{"city": "Os'), Outcome.MALFORMED),
        (calling(json.dumps('{"city": "Oslo, NO"}')), Outcome.MALFORMED),
        (calling('{"city": "Os', problems=["handed_back_call"]), Outcome.HANDED_BACK),
        (calling({"city": "Os"}, problems=["handed_back_call"]), Outcome.WRONG),
        (calling({"city": "Oslo, NO"}, content="</tool_call>"), Outcome.MALFORMED),
        (Reply('{"name": "weather", "arguments": {}}', finish="stop"), Outcome.MALFORMED),
        (Reply("<tool_call>{", finish="stop", problems=["malformed_call"]), Outcome.MALFORMED),
        (Reply(error="Failed to parse input"), Outcome.MALFORMED),
    ],
)
def test_a_reply_is_scored_as_its_client_sees_it(reply, outcome):
    assert score(OSLO, reply) is outcome


def test_calls_may_come_in_any_order_but_each_answers_once():
    both = case(call("weather", city=ANYTHING), call("weather", city=Containing("Lima")))
    assert score(both, calling({"city": "Lima, Peru"}, {"city": "Quito"})) is Outcome.RIGHT
    assert score(both, calling({"city": "Quito"}, {"city": "Quito"})) is Outcome.WRONG
    assert score(both, calling({"city": "Lima"})) is Outcome.WRONG


def test_berkeleys_names_types_and_optional_values_are_translated():
    corner = {"type": "dict", "properties": {"x": {"type": "float"}, "type": {"type": "any"}}}
    parameters = {"type": "dict", "properties": {"corners": {"type": "tuple", "items": corner}}}
    question = {"id": "q", "question": [[user("Draw.")]], "function": [{"name": "a.draw", "parameters": parameters}]}
    answer = {"ground_truth": [{"a.draw": {"corners": [[{"x": [1.5, 2], "type": ["round", ""]}]]}}]}
    read = berkeley.read_case(question, answer)
    outcomes = [score(read, calling({"corners": [{"x": x}]}, name="a_draw")) for x in (2, 3.5, "2")]
    assert outcomes == [Outcome.RIGHT, Outcome.WRONG, Outcome.BREAKS_SCHEMA]


def test_our_own_answers_name_declared_tools_and_keys_and_leave_out_no_required_one():
    for own in terse.cases() + agent.cases():
        schemas = {tool["name"]: tool["parameters"] for tool in own.tools}
        for expected in (expected for answer in own.answers for expected in answer):
            schema = schemas[expected.name]
            assert set(schema["required"]) <= expected.arguments.keys() <= schema["properties"].keys(), own.id


def comparison(repeats):
    """The gateway alone is right on one question of four."""
    suite = Suite("Four", [case(call("weather", city="Oslo"), id=id) for id in "abcd"], repeats)
    right = calling({"city": "Oslo"}, prompt_tokens=100, completion_tokens=20)
    alone = {sample.key: Reply(error="500") if sample.case.id == "a" else right for sample in suite.samples}
    return report.Comparison("m", suite, {ALONE: alone, BEHIND: dict.fromkeys(alone, right)})


def test_repeating_a_question_does_not_shrink_the_noise_between_questions():
    assert comparison(1).gain() == pytest.approx((0.25, 0.5))
    assert comparison(5).gain() == pytest.approx((0.25, 0.5))


def test_the_tables_count_each_reply_once_and_no_tokens_for_an_error():
    assert "| m | Four, 4 | alone | 3 | 0 | 0 | 0 | 0 | 1 |" in report.outcomes([comparison(1)])
    assert "| m | Four | +25.0 ± 50.0 | 0 | 0 | 100 + 20.0 | 100 + 20.0 |" in report.gains([comparison(1)])


def test_every_repair_that_the_parser_reports_counts_as_a_recovery():
    assert REPAIRS.keys() == report.RECOVERED
