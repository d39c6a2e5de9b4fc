"""Judge toolwire by the checks of canitoolcall, and print the results by family for both streaming modes."""

import argparse
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from canitoolcall.checks import case_status, run_checks
from canitoolcall.chunking import DEFAULT_STRATEGIES, split_text
from canitoolcall.fixtures import Family, Fixture, load_families, load_fixtures
from canitoolcall.results import Observation, ParsedToolCall, ParseResult, Status, StreamAccumulator

import toolwire
from toolwire import Arguments, CallStart, Content, Reasoning

# The suite's families, and those variants of them that have a format of their own.
FORMAT_NAMES = {
    "deepseek-v3": "deepseek_v3",
    "deepseek-v31": "deepseek_v31",
    "deepseek-v32": "deepseek_v32",
    "deepseek-v4": "deepseek_v4",
    "deepseek-v41": "deepseek_v41",
    "gemma4": "gemma4",
    "glm": "glm",
    "gpt-oss": "harmony",
    "kimi": "kimi_k2",
    "kimi-k3-xtml": "kimi_k3",
    "llama": "llama3_json",
    "llama4-pythonic": "pythonic",
    "mistral": "mistral",
    "qwen3-hermes": "hermes",
    "qwen3-xml": "qwen3_xml",
}

# The suite's own splits, over characters where it has tokens: one piece, one a character, and five seeded at random.
# They keep their names, because the suite leaves a split that it calls `char` out of its verdict.
SPLITS = [strategy for strategy in DEFAULT_STRATEGIES if strategy.kind != "special"]


@dataclass(frozen=True)
class Verdict:
    fixture: Fixture
    status: Status
    fault: str

    @property
    def passed(self) -> bool:
        return self.status in (Status.PASS, Status.SOFT_PASS)


def observe(fixture: Fixture, family: Family, whole_calls: bool) -> Observation:
    """Parse the output whole, then stream it in each split and add the events up as a client does."""
    model = family.reference_for(fixture.reference_model)
    format = FORMAT_NAMES.get(model.variant) or FORMAT_NAMES[family.slug]
    prompt = model.default_generation_prompt if fixture.generation_prompt is None else fixture.generation_prompt
    finish = "length" if fixture.truncated else "stop"

    def stream(pieces: Iterable[str]) -> ParseResult:
        parser = toolwire.Parser(format, fixture.tools, prompt=prompt, whole_calls=whole_calls)
        events = [event for piece in pieces for event in parser.feed(piece)]
        client = StreamAccumulator()
        for event in (*events, *parser.finish(finish)):
            match event:
                case Reasoning(text):
                    client.add_reasoning(text)
                case Content(text):
                    client.add_content(text)
                case CallStart(index, _, name):
                    client.add_tool_call(index, name=name)
                case Arguments(index, text):
                    client.add_tool_call(index, arguments=text)
        return client.result()

    turn = toolwire.parse(fixture.raw_output, format, fixture.tools, prompt=prompt, finish=finish)
    calls = tuple(ParsedToolCall(call.name, call.arguments) for call in turn.tool_calls)
    streams = {split.id: stream(split_text(fixture.raw_output, split)) for split in SPLITS}
    return Observation(ParseResult(turn.content, turn.reasoning, calls), streams)


def judge(whole_calls: bool) -> list[Verdict]:
    families = load_families()
    verdicts = []
    for fixture in load_fixtures():
        family = families[fixture.family]
        rows = run_checks(fixture, family, observe(fixture, family, whole_calls))
        status = case_status(rows)
        fault = next((f"{row.check}, {row.strategy}: {row.detail}" for row in rows if row.status is status), "")
        verdicts.append(Verdict(fixture, status, fault))
    return verdicts


def table(modes: Mapping[bool, list[Verdict]]) -> str:
    """A Markdown table of the outputs that pass or soft-pass. The soft passes among them are in brackets."""

    def row(label: str, families: list[str]) -> str:
        tallies = [
            Counter(verdict.status for verdict in verdicts if verdict.fixture.family in families)
            for verdicts in modes.values()
        ]
        cells = [f"{tally[Status.PASS] + tally[Status.SOFT_PASS]} ({tally[Status.SOFT_PASS]})" for tally in tallies]
        return f"| {label} | {tallies[0].total()} | {' | '.join(cells)} |"

    families = sorted(load_families())
    header = "| Family | Outputs | " + " | ".join(f"`whole_calls={mode}`" for mode in modes) + " |"
    rule = "|---" + "|--:" * (1 + len(modes)) + "|"
    return "\n".join([header, rule, *(row(family, [family]) for family in families), row("**All**", families)])


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--misses", action="store_true", help="also print each miss, with its text and its fault")
    show_misses = arguments.parse_args().misses

    modes = {whole_calls: judge(whole_calls) for whole_calls in (True, False)}
    print(table(modes))
    if show_misses:
        for whole, streamed in zip(modes[True], modes[False], strict=True):
            if not whole.passed:
                print(f"\n{whole.fixture.id}\n  {whole.fixture.raw_output!r}\n  {whole.fault}")
            elif not streamed.passed:
                print(f"\n{streamed.fixture.id} (only with whole_calls=False)\n  {streamed.fault}")


if __name__ == "__main__":
    main()
