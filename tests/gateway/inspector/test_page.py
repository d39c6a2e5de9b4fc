"""The page in Chromium, on requests that have gone through the gateway."""

import json
import re
import subprocess
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import OTHER_SITE, chromium
from tests.support.engines import byte_model
from tests.support.gateway import CITY, PATHS, call, gateway_for, malformed_call, question, think, tool
from tests.support.inspector import inspected
from tests.support.models import says
from tests.support.processes import TOOLWIRE
from tests.support.upstream import Reply

CALL = call("weather", city="Oban")
TABS = ["Output", "Prompt", "Request", "Reply", "Timing"]
HOSTILE = "</pre><img src=x onerror=alert(1)><script>alert(2)</script>&amp;\x1b[2J\u202e"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def gateway():
    with inspected() as client:
        client.upstream.say("Fine.")
        yield client


@pytest.fixture
def page(browser):
    """The test fails if a script does, if the page's policy is broken, or if anything is fetched from elsewhere."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda message: "Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: "//127.0.0.1:" not in request.url and faults.append(request.url))
        yield page
    assert faults == []


def rows(page):
    return page.get_by_role("region", name="Requests", exact=True).get_by_role("listitem")


def open_tab(page, gateway, answer, tab):
    page.goto(f"{gateway.url}/inspect#{answer.id}")
    return choose_tab(page, tab)


def choose_tab(page, tab):
    page.get_by_role("tab", name=tab).click()
    panel = page.get_by_role("tabpanel", name=tab)
    panel.wait_for()
    return panel


def test_the_empty_page_gives_a_command_that_fills_it(page, gateway):
    page.goto(f"{gateway.url}/inspect/")
    expect(page.get_by_role("heading", name="No requests yet")).to_be_visible()
    command = page.get_by_text("curl ").inner_text().replace("curl ", "curl --noproxy '*' --fail ")
    subprocess.run(command, shell=True, check=True, capture_output=True)
    expect(rows(page)).to_have_text([expect_words("Fine.", "Hello")])


def expect_words(*words):
    return re.compile(".*".join(map(re.escape, words)), re.DOTALL)


def test_troubled_requests_are_marked_and_can_be_filtered(page, gateway):
    gateway.upstream.say(CALL, Reply("Half", finish="length"), Reply(status=503, error={}), "Fine.")
    answers = [gateway.ask("chat") for _ in range(4)]
    page.goto(f"{gateway.url}/inspect")
    expect(rows(page)).to_contain_text(["Fine.", "upstream_busy", "length", "weather"])
    page.get_by_role("button", name="Troubled 2").click()
    expect(rows(page)).to_contain_text(["upstream_busy", "length"])
    expect(rows(page)).to_have_count(2)
    page.get_by_role("button", name="All 4").click()
    page.get_by_role("searchbox").fill(answers[0].id)
    expect(rows(page)).to_have_text([expect_words("weather")])
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="The model called weather")).to_be_visible()
    page.get_by_role("searchbox").fill("nothing like it")
    expect(page.get_by_text("No request matches.")).to_be_visible()


def test_a_running_request_is_followed_to_its_end(page, gateway):
    goes_on = threading.Event()
    gateway.upstream.say(Reply(["So far" * 1000, goes_on, " and the rest."]))
    page.goto(f"{gateway.url}/inspect")
    connection = gateway.open("POST", PATHS["chat"], question("chat", stream=True))
    rows(page).click()
    expect(page.get_by_role("heading", name="The model is writing")).to_be_visible()
    expect(page.get_by_role("tabpanel")).to_contain_text("So far")
    page.get_by_role("button", name="more characters").click()
    link = page.get_by_role("link", name="Edit and read again")
    link.focus()
    goes_on.set()
    expect(page.get_by_role("heading", name="The model answered in text")).to_be_visible()
    expect(page.get_by_role("tabpanel")).to_contain_text("So far" * 1000 + " and the rest.")
    expect(link).to_be_focused()
    connection.close()


def test_every_part_of_a_request_is_shown(page, gateway, api):
    gateway.upstream.say(think("Hm.") + malformed_call("weather", "city", "Oban"), ' {"city": "Oban"}}\n</tool_call>')
    answer = gateway.ask(api, "Is it wet?", stream=True)
    panel = open_tab(page, gateway, answer, "Output")
    expect(page.get_by_role("heading", name="A call could not be read, and was generated again")).to_be_visible()
    marks = [note.get_attribute("aria-label") for note in panel.get_by_role("note").all()]
    assert marks[:2] == ["malformed_call", "resampled_call"] and "generated again from here" in marks

    shown = choose_tab(page, "Prompt").locator("details pre").all_text_contents()
    assert "".join(shown) == gateway.upstream.exchanges[0].prompt
    expect(choose_tab(page, "Request")).to_contain_text(expect_words("Is it wet?", "Tools", "weather", "shell"))
    panel = choose_tab(page, "Reply")
    expect(panel).to_contain_text(expect_words("Hm.", "call weather", '{"city": "Oban"}'))
    panel.get_by_text("Status 200").click()
    expect(panel.locator("details pre")).to_contain_text(answer.text.strip()[-60:])
    expect(choose_tab(page, "Timing")).to_contain_text(expect_words("Rendering", "first token", "a call again"))


def test_a_refused_request_shows_its_reason_and_its_body(page, gateway):
    panel = open_tab(page, gateway, gateway.post("chat", b'{"messages": ['), "Request")
    expect(page.get_by_text("The request is not valid JSON")).to_be_visible()
    expect(panel).to_contain_text('{"messages": [')
    expect(choose_tab(page, "Output")).to_have_text("The model was not asked.")
    page.goto(f"{gateway.url}/inspect#req_0")
    expect(page.get_by_text("This request is not kept.")).to_be_visible()


def test_a_prompt_of_100_000_tokens_opens_with_little_built_and_shows_where_the_cache_was_lost(page, tmp_path):
    history = [says(role, f"{turn} {'word ' * 100}") for turn in range(100) for role in ("user", "assistant")][:-1]
    with inspected(Path(byte_model(tmp_path)), "vllm") as gateway:
        gateway.post("chat", {"messages": [says("system", f"{'x' * 9000} Monday"), *history[:-2]]})
        lost = len(gateway.sent["prompt"]) - len("Isystem\n") - 9001
        answer = gateway.post("chat", {"messages": [says("system", f"{'x' * 9000} Tuesday"), *history]})
        panel = open_tab(page, gateway, answer, "Prompt")
        expect(panel).to_contain_text(f"costs {lost:,} tokens of the engine's cache")
        assert len(gateway.sent["prompt"]) > 100_000 and len("".join(panel.locator("pre").all_text_contents())) < 10_000
        panel.get_by_role("button", name="Go to the place").click()
        expect(panel.get_by_role("note", name="differs from here")).to_be_in_viewport()

        panel.get_by_role("button", name="Expand all").click()
        expect(panel.locator("button.fold")).to_have_count(0)
        whole = "".join(panel.locator("details pre").all_text_contents())
        assert whole == gateway.send("GET", f"/inspect/data/requests/{answer.id}/file").json()["prompt"]


def test_text_from_users_and_models_stays_text(page, gateway):
    gateway.upstream.say(think(HOSTILE) + HOSTILE + call(HOSTILE, city=HOSTILE))
    body = question("chat", HOSTILE, tools=[tool("chat", "weather", CITY, description=HOSTILE)], **{HOSTILE: HOSTILE})
    gateway.send("GET", "/%3Cimg%20src=x%3E")
    answer = gateway.post("chat", body, {"user-agent": "<img src=x>"})
    for tab in TABS[:4]:
        panel = open_tab(page, gateway, answer, tab)
        expect(panel).to_contain_text(
            "</pre><img src=x onerror=alert(1)><script>alert(2)</script>&amp;\\x1b[2J\\u{202e}"
        )
        assert page.locator("main img, main script").count() == 0
        assert not {"\x1b", "\u202e"} & set(page.locator("main").text_content())


def test_a_download_is_a_file_that_parse_reads(page, gateway):
    gateway.upstream.say(CALL)
    answer = gateway.ask("messages")
    page.goto(f"{gateway.url}/inspect#{answer.id}")
    with page.expect_download() as waiting:
        page.get_by_role("button", name="Download").click()
    assert waiting.value.suggested_filename == f"{answer.id}.json"
    (parsed,) = json.loads(subprocess.check_output([*TOOLWIRE, "parse", waiting.value.path()]))["tool_calls"]
    assert parsed["function"] == {"name": "weather", "arguments": '{"city": "Oban"}'}


def test_a_pasted_output_is_read_in_the_served_models_format_with_its_prompt(page):
    with inspected("glm5") as gateway:  # Its prompt opens the reasoning.
        page.goto(f"{gateway.url}/inspect")
        page.get_by_role("link", name="Paste an output").click()
        text = "Hm.</think><tool_call>wait<arg_key>time</arg_key><arg_value>7</arg_value></tool_call>"
        page.get_by_label("The model's raw text").fill(text)
        reading = page.get_by_role("region", name="How it is read")
        expect(reading).to_contain_text(expect_words("Read as glm", "reasoningHm.", "call wait", '{"time": 7}'))
        tools = [tool("chat", "wait", {"type": "object", "properties": {"time": {"type": "string"}}})]
        page.get_by_label("Tools").fill(json.dumps(tools))
        expect(reading).to_contain_text('{"time": "7"}')
        page.get_by_label("The model's raw text").fill(text[:-20])
        page.get_by_label("The token limit cut it").check()
        expect(reading).to_contain_text("truncated_call")
        page.get_by_label("Tools").fill("[")
        expect(reading).to_contain_text("not valid JSON")
        assert gateway.upstream.exchanges == []


def test_an_output_can_be_edited_and_read_again_with_its_requests_tools(page, gateway):
    gateway.upstream.say(CALL)
    open_tab(page, gateway, gateway.ask("chat"), "Output").get_by_role("link", name="Edit and read again").click()
    expect(page.get_by_label("The model's raw text")).to_have_value(CALL)
    page.get_by_label("The model's raw text").fill(call("weather"))
    expect(page.get_by_role("region", name="How it is read")).to_contain_text("missing_required")


def test_it_can_be_used_by_keyboard_alone(page, gateway):
    gateway.upstream.say("Older.", CALL)
    gateway.ask("chat")
    gateway.ask("chat")
    page.goto(f"{gateway.url}/inspect")
    expect(rows(page)).to_have_count(2)
    press = page.keyboard.press
    press("j")
    expect(page.get_by_role("heading", name="The model called weather")).to_be_visible()
    press("ArrowDown")
    expect(page.get_by_role("heading", name="The model answered in text")).to_be_visible()
    gateway.ask("chat")
    expect(rows(page)).to_have_count(3)
    expect(rows(page).last.get_by_role("link")).to_be_focused()
    for key in ("Tab", "Tab", "ArrowRight"):
        press(key)
    expect(page.get_by_role("tabpanel", name="Prompt")).to_be_visible()
    press("/")
    page.keyboard.type("older")
    expect(rows(page)).to_have_count(1)


def test_a_narrow_window_shows_one_pane_and_never_scrolls_sideways(page, gateway):
    gateway.upstream.say(call("x" * 300, city="y" * 300))
    gateway.ask("chat", "z" * 300)
    page.set_viewport_size({"width": 320, "height": 640})
    page.goto(f"{gateway.url}/inspect")
    rows(page).click()
    expect(rows(page)).to_be_hidden()
    for tab in TABS:
        choose_tab(page, tab)
        overflows = "panes => panes.some(pane => pane.scrollWidth > pane.clientWidth)"
        assert not page.locator("html, main, #detail-pane").evaluate_all(overflows), tab
    page.get_by_role("link", name="All requests").click()
    expect(rows(page).get_by_role("link")).to_be_focused()


# For each element with text of its own: its colour, and the nearest background that is not transparent.
COLOURS = """elements => elements
    .filter(each => each.checkVisibility() && [...each.childNodes].some(node => node.data?.trim()))
    .map(each => {
        let behind = each;
        while (getComputedStyle(behind).backgroundColor === "rgba(0, 0, 0, 0)") behind = behind.parentElement;
        return [getComputedStyle(each).color, getComputedStyle(behind).backgroundColor];
    })"""


def luminance(colour):
    channels = [int(value) / 255 for value in re.findall(r"\d+", colour)[:3]]
    linear = [value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in channels]
    return sum(weight * value for weight, value in zip((0.2126, 0.7152, 0.0722), linear, strict=True))


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_follows_the_systems_colours_with_the_contrast_of_wcag_aa(page, gateway, scheme):
    gateway.upstream.say(Reply(status=503, error={}), think("Hm.") + "So." + call("nothing", a=1) + "<|im_end|>More")
    gateway.ask("chat")
    answer = gateway.ask("chat")
    page.emulate_media(color_scheme=scheme)
    for tab in TABS:
        open_tab(page, gateway, answer, tab)
        for text, background in {tuple(pair) for pair in page.locator("body *").evaluate_all(COLOURS)}:
            darker, lighter = (background, text) if scheme == "dark" else (text, background)
            assert (luminance(lighter) + 0.05) / (luminance(darker) + 0.05) >= 4.5, (tab, text, background)


def test_it_asks_for_the_key(page):
    with inspected(api_key="clé") as gateway:
        gateway.upstream.say("Private.")
        gateway.post("chat", question("chat"), {"x-api-key": "clé".encode()})
        page.goto(f"{gateway.url}/inspect")
        for key, words in ("wrong", "That is not the gateway's key."), ("clé", "Private."):
            assert "Private." not in page.content()
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
            expect(page.get_by_text(words)).to_be_visible()
        page.reload()
        expect(rows(page)).to_have_count(1)


def test_it_says_when_the_connection_is_lost_and_catches_up_when_it_is_back(page, gateway):
    open_tab(page, gateway, gateway.ask("chat"), "Output")
    page.context.set_offline(True)
    expect(page.get_by_text("Not connected")).to_be_visible()
    page.get_by_role("tab", name="Prompt").click()
    expect(page.get_by_text("The gateway does not answer.")).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_role("tabpanel", name="Prompt")).to_be_visible()


def test_another_sites_page_can_neither_read_it_nor_frame_it_nor_take_its_name(browser):
    with inspected(allowed_origins=("*",)) as gateway, gateway_for() as other, browser.new_context() as context:
        page = context.new_page()
        page.goto(f"http://{OTHER_SITE}:{other.port}/")
        can_read = "url => fetch(url).then(() => true, () => false)"
        assert page.evaluate(can_read, f"{gateway.url}/v1/models")
        assert not page.evaluate(can_read, f"{gateway.url}/inspect/data/requests")

        page.set_content(f'<iframe src="{gateway.url}/"></iframe><iframe src="{gateway.url}/inspect"></iframe>')
        assert [frame.url.startswith(gateway.url) for frame in page.frames[1:]] == [True, False]

        page.goto(f"http://{OTHER_SITE}:{gateway.port}/inspect")
        expect(page.get_by_text("answers only at an IP address or at localhost")).to_be_visible()
