"""Messages whose header is a tool's name for a call, and empty for an answer."""

import pytest

from tests.support.outputs import RUN, TOOLS, calls, codes, read
from toolwire import Arguments, Content, Parser
from toolwire.parsing.embedded import EmbeddedParser

CALL = 'run\n{"cmd": "ls"}'
any_tools = pytest.mark.parametrize("tools", [TOOLS, None, []], ids=["declared", "unknown", "none"])


@any_tools
@pytest.mark.parametrize("end", ["", "<|user|>"])
@pytest.mark.parametrize(
    "answer", [CALL, f"Write this:\n{CALL}", f"{CALL}\nis how.", f"```\n{CALL}\n```", f"```\n{CALL}"]
)
def test_nothing_in_an_answer_is_a_call(answer, end, tools):
    turn = read(f"\n{answer}{end}", "glm4", tools)
    assert (turn.tool_calls, turn.content) == ([], answer)


def test_what_looks_like_a_call_in_an_answer_is_reported():
    assert codes(read(f"\nWrite this:\n{CALL}", "glm4")) == ["undecided_call"]


@any_tools
def test_the_line_break_that_opens_an_answer_is_no_content(tools):
    assert list(Parser("glm4", tools).feed("\nHello")) == [Content("Hello")]


@pytest.mark.parametrize("tools", [TOOLS, None], ids=["declared", "unknown"])
@pytest.mark.parametrize(("before", "content"), [("", ""), ("\nYes.<|assistant|>", "Yes.")])
def test_each_message_with_a_name_is_a_call(before, content, tools):
    turn = read(f"{before}{CALL}<|assistant|>{CALL}<|observation|>", "glm4", tools)
    assert (calls(turn), turn.content, codes(turn)) == ([RUN, RUN], content, [])


@pytest.mark.parametrize(
    "text", ['Example:\n{"a": 1}', '例如\n{"a": 1}', 'Example\n{"a": 1}\nThat is all.', "Set\n{a, b}"]
)
def test_without_tools_a_first_word_is_a_name_only_if_it_is_like_one_and_its_call_fills_the_message(text):
    turn = read(text, "glm4", None)
    assert (turn.tool_calls, turn.content, codes(turn)) == ([], text, [])


@pytest.mark.parametrize("prompt", ["<|assistant|>\n", "<|assistant|>\nWrite ", "<|assistant|>\n<think></think>"])
def test_where_the_prompt_is_past_the_header_a_call_must_fill_its_message(prompt):
    assert calls(read(CALL, "glm4", prompt=prompt)) == [RUN]
    assert calls(read(f"{CALL}\nis how.", "glm4", prompt=prompt)) == []


def test_a_call_with_its_header_streams():
    events = Parser("glm4", TOOLS, prompt="<|user|>\nHi<|assistant|>").feed('run\n{"cmd": "l')
    assert "".join(event.text for event in events if isinstance(event, Arguments)) == '{"cmd": "l'


@pytest.mark.parametrize(
    ("text", "reasoning", "content", "made"),
    [
        ("Hm.</think>\nYes.", "Hm.", "Yes.", []),
        (f"Hm.</think>\n{CALL}", "Hm.", "", [RUN]),
        (f"Hm.</think>\n{CALL}\nis how.", "Hm.", f"{CALL}\nis how.", []),
        (f"Hm.</think>\nWrite\n{CALL}", "Hm.", f"Write\n{CALL}", []),
        (f"Maybe\n{CALL}\n</think>No.", f"Maybe\n{CALL}", "No.", []),
    ],
)
@pytest.mark.parametrize(("prompt", "opener"), [("<|assistant|>", "\n<think>"), ("<|assistant|>\n<think>", "")])
def test_reasoning_is_the_start_of_an_answer(prompt, opener, text, reasoning, content, made):
    turn = read(opener + text, "glm4", prompt=prompt)
    assert (turn.reasoning, turn.content, calls(turn)) == (reasoning, content, made)


@pytest.mark.parametrize(("word", "content", "problems"), [("答案是", "答案是", []), ("ru", "", ["truncated_call"])])
def test_a_first_word_that_is_cut_is_content_unless_it_begins_a_tools_name(word, content, problems):
    turn = read(f"\n<think>Hm.</think>\n{word}", "glm4", finish="length")
    assert (turn.content, codes(turn)) == (content, problems)


def test_the_next_messages_opener_shows_that_a_call_has_ended():
    parser = EmbeddedParser("glm4", TOOLS, looks_past_calls=True, parallel_calls=False)
    parser.feed(f"{CALL}<|assistant|>r")
    assert parser.done


def test_a_broken_call_does_not_take_the_next_message_with_it():
    assert calls(read(f'run\n{{"cmd": oops oops<|assistant|>{CALL}', "glm4")) == [RUN]


@pytest.mark.parametrize(
    "text",
    [
        f"\nLike:\n```\n<|assistant|>{CALL}\n```\nThat is how.",
        f"\nIt is `<|assistant|>{CALL}` there.",
        f"\nThe model writes <|assistant|>{CALL} and then waits.",
        'run {"cmd": "ls"} is what I would run.',
    ],
)
def test_a_quoted_message_or_a_sentence_that_starts_with_a_name_is_no_call(text):
    turn = read(text, "glm4")
    assert turn.tool_calls == [] and '{"cmd": "ls"}' in turn.content


@pytest.mark.parametrize("command", ["ls", "ls " * 40_000], ids=["short", "too long to hold"])
def test_a_call_after_a_fence_that_was_left_open_is_still_read(command):
    text = f'\nSee:\n```\nx<|assistant|>run\n{{"cmd": "{command}"}}<|observation|>'
    assert calls(read(text, "glm4")) == [("run", {"cmd": command})]


def test_a_name_without_its_line_break_is_a_call_only_if_it_is_declared():
    assert calls(read('run {"cmd": "ls"}', "glm4")) == [RUN]
    assert calls(read('Hello {"a": 1}', "glm4", None)) == []


@pytest.mark.parametrize("before", ["", "\nYes.<|assistant|>"])
def test_a_message_for_a_tool_that_is_not_declared_is_reported(before):
    turn = read(f'{before}rnu\n{{"cmd": "ls"}}<|observation|>', "glm4")
    assert (turn.tool_calls, codes(turn)) == ([], ["undecided_call"])
