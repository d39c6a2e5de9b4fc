"""Tools with short names and no descriptions, as a quick script declares them. The cases are model-written."""

from typing import Any

from benchmarks.models.cases import Case, Containing, Expected, call, user

STRING = {"type": "string"}
INTEGER = {"type": "integer"}
NUMBER = {"type": "number"}
BOOLEAN = {"type": "boolean"}
STRINGS = {"type": "array", "items": STRING}
PARAMETERS: dict[str, dict[str, Any]] = {
    "weather": {"city": STRING},
    "now": {},
    "add": {"a": NUMBER, "b": NUMBER},
    "sh": {"cmd": STRING},
    "read": {"path": STRING},
    "write": {"path": STRING, "text": STRING},
    "mv": {"src": STRING, "dst": STRING},
    "sql": {"query": STRING},
    "search": {"q": STRING},
    "timer": {"seconds": INTEGER},
    "light": {"room": STRING, "on": BOOLEAN},
    "mail": {"to": STRINGS, "subject": STRING},
    "py": {"code": STRING},
    "move": {"to": {"type": "object", "properties": {"x": INTEGER, "y": INTEGER}, "required": ["x", "y"]}},
}

# The tools on offer, the question, and the calls that are due.
QUESTIONS: list[tuple[str, str, list[Expected]]] = [
    ("weather", "Weather in Oslo?", [call("weather", city="Oslo")]),
    ("weather now", "Is it raining in São Paulo?", [call("weather", city=("São Paulo", "Sao Paulo"))]),
    ("weather", "Weather in Lima and in Quito?", [call("weather", city="Lima"), call("weather", city="Quito")]),
    ("now", "What time is it?", [call("now")]),
    ("now timer", "Tell me the time now.", [call("now")]),
    ("add", "Add 17 and 25.", [call("add", a=17, b=25)]),
    ("add search", "What is -2.5 plus 1200?", [call("add", a=-2.5, b=1200)]),
    ("sh", "Run git status.", [call("sh", cmd="git status")]),
    ("sh", 'Run: echo "hello world"', [call("sh", cmd=Containing("hello world"))]),
    ("sh read", "Run grep -rn 'TODO' src", [call("sh", cmd="grep -rn 'TODO' src")]),
    ("sh", "List the files here.", [call("sh", cmd=Containing("ls"))]),
    ("read", "Read notes.txt.", [call("read", path="notes.txt")]),
    ("read write", "Show me /etc/hostname.", [call("read", path="/etc/hostname")]),
    ("read", r"Read C:\Users\kim\todo.txt", [call("read", path=r"C:\Users\kim\todo.txt")]),
    ("read", "Read a.py and b.py.", [call("read", path="a.py"), call("read", path="b.py")]),
    ("write", "Write hello to out.txt.", [call("write", path="out.txt", text="hello")]),
    ("write", 'Save {"debug": true} as app.json.', [call("write", path="app.json", text='{"debug": true}')]),
    ("read write", 'Create hi.py with print("hi") in it.', [call("write", path="hi.py", text='print("hi")')]),
    (
        "write",
        'Write <a href="/">Home</a> to nav.html.',
        [call("write", path="nav.html", text='<a href="/">Home</a>')],
    ),
    ("mv read", "Rename draft.md to final.md.", [call("mv", src="draft.md", dst="final.md")]),
    ("sql", "Count the rows of the table users.", [call("sql", query=Containing("from users"))]),
    ("sql", "Select the orders whose status is 'open'.", [call("sql", query=Containing("'open'"))]),
    ("search", 'Search for "tide tables" Oban.', [call("search", q=Containing("tide tables"))]),
    ("timer now", "Set a timer for 90 seconds.", [call("timer", seconds=90)]),
    ("light", "Turn the kitchen light off.", [call("light", room="kitchen", on=False)]),
    (
        "light timer",
        "Turn on the light in the hall, and set a timer for 30 seconds.",
        [call("light", room="hall", on=True), call("timer", seconds=30)],
    ),
    (
        "mail",
        "Mail ana@example.com and bo@example.com, subject Lunch.",
        [call("mail", to=["ana@example.com", "bo@example.com"], subject="Lunch")],
    ),
    ("py", "Use Python to print the sum of range(10).", [call("py", code=Containing("range(10)"))]),
    ("py", "Run a Python loop that prints 'tick' three times.", [call("py", code=Containing("tick"))]),
    ("move", "Move to x 3, y 4.", [call("move", to={"x": [3], "y": [4]})]),
]


def cases() -> list[Case]:
    return [
        Case(f"terse_{number}", [user(question)], [_tool(name) for name in names.split()], [calls])
        for number, (names, question, calls) in enumerate(QUESTIONS)
    ]


def _tool(name: str) -> dict[str, Any]:
    properties = PARAMETERS[name]
    return {"name": name, "parameters": {"type": "object", "properties": properties, "required": list(properties)}}
