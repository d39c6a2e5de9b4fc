"""Takes the manual's picture of the inspector. The gateway and the browser are real, and the model is a script."""

import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT))

from benchmarks.work import save_model, source_code  # noqa: E402
from tests.support.browser import chromium  # noqa: E402
from tests.support.gateway import call, gateway_for, think, tool  # noqa: E402
from tests.support.templates import trl_template  # noqa: E402
from tests.support.upstream import Reply  # noqa: E402
from toolwire.gateway.settings import InspectOptions  # noqa: E402


def strings(*names):
    return {"type": "object", "properties": {name: {"type": "string"} for name in names}, "required": list(names)}


TOOLS = [
    tool("chat", "read_file", strings("path"), description="Read a file."),
    tool("chat", "write_file", strings("path", "text"), description="Write a file."),
    tool("chat", "shell", strings("command"), description="Run a command."),
]
SEARCH = think("The test expects a 404, and the handler raises. I should find where the error is mapped.")
GREP = call("shell", command='grep -rn "NotFound" src/')
BROKEN_GREP = GREP.replace('\\"', '"').replace("}}", ', "command": "ls"}}')
# For each request: what the model writes in each attempt.
TURNS = [
    [think("First the test.") + call("read_file", path="tests/test_orders.py")],
    [think("Now the handler.") + call("read_file", path="src/orders.py").replace("</tool_call>", "</tool_cal>")],
    [think("Run it.") + call("shell", command="pytest -x tests/test_orders.py")],
    [f"{SEARCH}Let me look for the mapping.\n\n{BROKEN_GREP}", GREP],
    [think("There it is.") + call("read_file", path="src/errors.py")],
    [think("Map it to 404.") + call("write_file", path="src/errors.py", text=source_code(900))[:700]],
]


@contextmanager
def agent_run():
    with tempfile.TemporaryDirectory() as folder:
        save_model(Path(folder), trl_template("qwen3"))
        with gateway_for(Path(folder), "vllm", inspect=InspectOptions(), served_model_name="qwen3") as gateway:
            messages = [
                {"role": "system", "content": "You are a careful coding agent."},
                {"role": "user", "content": "Fix the failing test in tests/test_orders.py"},
            ]
            cached = 0
            for attempts in TURNS:
                finish = "length" if attempts is TURNS[-1] else "stop"
                gateway.upstream.say(
                    *(Reply(text, finish=finish, delay=0.01, cached_tokens=cached) for text in attempts)
                )
                reply = gateway.post("chat", {"tools": TOOLS, "messages": messages}).json()
                cached = reply["usage"]["prompt_tokens"]
                messages.append(message := reply["choices"][0]["message"])
                for each in message.get("tool_calls", ()):
                    messages.append({"role": "tool", "tool_call_id": each["id"], "content": source_code(1500)})
            yield gateway


def main():
    with agent_run() as gateway, chromium() as browser:
        page = browser.new_page(viewport={"width": 1240, "height": 740}, device_scale_factor=1.5)
        page.goto(f"{gateway.url}/inspect")
        page.get_by_role("link").filter(has_text="resampled_call").click()
        page.get_by_text("Attempt 2 of 2").wait_for()
        page.screenshot(path=ROOT / "docs/inspector.png")


if __name__ == "__main__":
    main()
