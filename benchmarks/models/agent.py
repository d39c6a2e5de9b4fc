"""A coding agent's turns: a long system prompt, eight tools and a small task. The cases are model-written."""

import json
from pathlib import Path
from typing import Any

from benchmarks.models.agent_tools import TOOLS
from benchmarks.models.cases import ABSENT, ANYTHING, Case, Containing, Expected, call, user

SYSTEM = {"role": "system", "content": Path(__file__).with_name("agent_prompt.txt").read_text("utf-8")}
FREE = (ABSENT, ANYTHING)


def _path(name: str) -> tuple[str, ...]:
    return (name, f"/home/dev/shop/{name}")


def _bash(command: str) -> Expected:
    return call("bash", command=Containing(command), timeout=FREE, description=FREE)


def _read(name: str) -> Expected:
    return call("read", file_path=_path(name), offset=(ABSENT, 0, 1), limit=FREE)


def _write(name: str, content: str) -> Expected:
    return call("write", file_path=_path(name), content=Containing(content))


def _edit(name: str, old: str, new: str) -> Expected:
    return call("edit", file_path=_path(name), old_string=Containing(old), new_string=Containing(new), replace_all=FREE)


def _grep(pattern: str) -> Expected:
    return call("grep", pattern=Containing(pattern), path=FREE, include=FREE)


def _after(task: str, tool: str, arguments: dict[str, str], result: str) -> list[dict[str, Any]]:
    """A second turn: the model has made one call, and has its result."""
    made = {"id": "call_1", "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    return [
        user(task),
        {"role": "assistant", "content": "", "tool_calls": [made]},
        {"role": "tool", "tool_call_id": "call_1", "content": result},
    ]


# A task, and the answers that are right. The prompt tells the model to read a file before it changes it.
FIRST_TURNS: list[tuple[str, list[list[Expected]]]] = [
    ("Read README.md and tell me what this project is.", [[_read("README.md")]]),
    ("What is in config.json?", [[_read("config.json")]]),
    (
        "Show 20 lines of src/server.py, from line 40.",
        [[call("read", file_path=_path("src/server.py"), offset=40, limit=20)]],
    ),
    ("Read src/cart.py and src/prices.py.", [[_read("src/cart.py"), _read("src/prices.py")]]),
    ("Run the tests.", [[_bash("pytest")]]),
    ("Run git status.", [[_bash("git status")]]),
    ("Run the linter.", [[_bash("ruff")]]),
    ("Build the front end with npm run build.", [[_bash("npm run build")]]),
    ('Run git commit -am "Fix the cart total".', [[_bash("Fix the cart total")]]),
    ("""Run python -c "print('ok')" and tell me the output.""", [[_bash("print('ok')")]]),
    ("Create hello.txt with the text Hello, world.", [[_write("hello.txt", "Hello, world")]]),
    ('Create hello.py, which prints "hello".', [[_write("hello.py", "print(")]]),
    ("Write src/maths.py with a function add(a, b) that has a docstring.", [[_write("src/maths.py", "def add(")]]),
    ('Create settings.json with {"port": 8080, "debug": false}.', [[_write("settings.json", '"port": 8080')]]),
    ('Create web/about.html with <h1 class="title">About</h1>.', [[_write("web/about.html", "About</h1>")]]),
    ("Create a .gitignore that has the two lines dist and node_modules.", [[_write(".gitignore", "node_modules")]]),
    (
        "In src/prices.py, replace VAT = 19 with VAT = 20.",
        [[_edit("src/prices.py", "19", "20")], [_read("src/prices.py")]],
    ),
    (
        'In config.json, change "debug": true to "debug": false.',
        [[_edit("config.json", "true", "false")], [_read("config.json")]],
    ),
    ("Find all the Python files.", [[call("glob", pattern=Containing(".py"), path=FREE)]]),
    ("Search the code for TODO.", [[_grep("TODO")]]),
    ("Where is the function apply_discount defined?", [[_grep("apply_discount")]]),
    ("Fetch https://example.com/changelog and sum it up.", [[call("fetch", url="https://example.com/changelog")]]),
    ("Make a todo list with two items: write the tests, and update the README.", [[call("todo", todos=ANYTHING)]]),
]

SECOND_TURNS: list[tuple[list[dict[str, Any]], Expected]] = [
    (
        _after("Set the port to 9000 in config.json.", "read", {"file_path": "config.json"}, '1\t{"port": 8000}'),
        _edit("config.json", "8000", "9000"),
    ),
    (
        _after("Fix the typo in README.md.", "read", {"file_path": "README.md"}, "1\t# Shop\n2\tA smal web shop."),
        _edit("README.md", "smal", "small"),
    ),
    (
        _after(
            "total() in src/cart.py subtracts where it should add. Fix it.",
            "read",
            {"file_path": "src/cart.py"},
            '1\tdef total(net, tax):\n2\t    """The sum to pay."""\n3\t    return net - tax',
        ),
        _edit("src/cart.py", "net - tax", "net + tax"),
    ),
    (
        _after(
            "Find the file that defines Coupon, and read it.",
            "grep",
            {"pattern": "class Coupon"},
            "src/prices.py:8:class Coupon:",
        ),
        call("read", file_path=_path("src/prices.py"), offset=FREE, limit=FREE),
    ),
    (
        _after(
            "Create VERSION with 1.0 in it, and then run the tests.",
            "write",
            {"file_path": "VERSION", "content": "1.0"},
            "Written.",
        ),
        _bash("pytest"),
    ),
    (
        _after(
            "Save the name of the current branch in branch.txt.",
            "bash",
            {"command": "git branch --show-current"},
            "main",
        ),
        _write("branch.txt", "main"),
    ),
    (
        _after("Read the README.", "read", {"file_path": "README"}, "Error: no such file. Did you mean README.md?"),
        _read("README.md"),
    ),
]


def cases() -> list[Case]:
    turns = [([user(task)], answers) for task, answers in FIRST_TURNS]
    turns += [(messages, [[expected]]) for messages, expected in SECOND_TURNS]
    return [
        Case(f"agent_{number}", [SYSTEM, *messages], TOOLS, answers) for number, (messages, answers) in enumerate(turns)
    ]
