"""Conversations on which a renderer is compared with a vendor's."""

from tests.support.models import call, calls, result, says

_FIRST_TURN = [
    says("user", " Weather in Zürich, and any news? {0}\n"),
    calls(
        call("call1", "get_weather", city='Zü"rich\n', days=3, more={"units": ["°C", None], "exact": True}),
        call("call2", "search", query="news"),
        content="Looking.",
        reasoning_content="Both at once.\n",
    ),
    result("call1", '{"sky": "clear"}'),
    result("call2", "None {today}.\n"),
]
_ANSWER = says("assistant", "Clear, and none.", reasoning_content="That is all.")
_SECOND_TURN = [says("user", "And Oban?"), calls(call("call3", "search", query="Oban")), result("call3", "Rain.")]

HISTORIES = {
    "a question": _FIRST_TURN[:1],
    "a system prompt": [says("system", "Be brief."), *_FIRST_TURN[:1]],
    "two questions in a row": [*_FIRST_TURN[:1], *_SECOND_TURN[:1]],
    "a chat": [*_FIRST_TURN[:1], _ANSWER, *_SECOND_TURN[:1]],
    "parallel calls": [says("system", "Be brief."), *_FIRST_TURN],
    "a question after results": [*_FIRST_TURN, *_SECOND_TURN[:1]],
    "a second question": [*_FIRST_TURN, _ANSWER, *_SECOND_TURN[:1]],
    "a second round": [says("system", "Be brief."), *_FIRST_TURN, _ANSWER, *_SECOND_TURN],
}
