"""`toolwire parse` and `toolwire render` for a request that was downloaded from the inspector."""

from argparse import Namespace
from dataclasses import replace
from itertools import groupby
from operator import attrgetter

from toolwire.cli.explain import show_explanation
from toolwire.cli.inputs import origin
from toolwire.cli.model_flags import load_model
from toolwire.cli.raw_output import print_message
from toolwire.cli.terminal import note
from toolwire.errors import InputError
from toolwire.format.spec import Format
from toolwire.gateway.saved import SavedOutput, SavedRequest, read_saved
from toolwire.generation.reading import OutputReader
from toolwire.json_text import Json
from toolwire.messages.tools import Tool
from toolwire.model.prompt.prompt import Prompt
from toolwire.model.sharing import shared_characters


def parse_saved(data: Json, flags: Namespace, format: Format | None, tools: dict[str, Tool] | None) -> None:
    """A flag that is given wins over the file."""
    saved = _read(data, flags.file)
    if not saved.outputs:
        raise InputError(f"{origin(flags.file)} has no output: the request ended before the model was asked.")
    reader = saved.reader(format)
    reader = replace(
        reader,
        tools=reader.tools if tools is None else tools,
        prompt=reader.prompt if flags.prompt is None else flags.prompt,
        rules=replace(reader.rules, repair=reader.rules.repair and flags.repair),
    )
    has_choices = len({output.choice for output in saved.outputs}) > 1
    for choice, attempts in groupby(saved.outputs, attrgetter("choice")):
        _print_attempts(list(attempts), reader, flags, f"choice {choice}" if has_choices else "")


def render_saved(data: Json, flags: Namespace) -> Prompt:
    saved = _read(data, flags.request)
    prompt = saved.render(load_model(flags))
    if saved.prompt is not None and saved.prompt != prompt.text:
        offset = shared_characters(saved.prompt, prompt.text)
        prompt.notes.append(f"From character {offset:,} on, this differs from the prompt that the gateway sent.")
    return prompt


def _read(data: Json, path: str) -> SavedRequest:
    try:
        return read_saved(data)
    except InputError as error:
        raise InputError(f"{origin(path)}: {error}") from None


def _print_attempts(attempts: list[SavedOutput], reader: OutputReader, flags: Namespace, choice: str) -> None:
    """The last holds the whole turn, so only that is printed as a message."""
    for number, attempt in enumerate(attempts, 1):
        explanation = reader.explain(attempt.text, flags.finish or attempt.finish)
        title = ", ".join(filter(None, [choice, f"attempt {number} of {len(attempts)}" if len(attempts) > 1 else ""]))
        if flags.explain:
            show_explanation(attempt.text, explanation, title)
        elif number == len(attempts):
            print_message(explanation.turn)
        else:
            for problem in explanation.turn.problems:
                note(f"{title}: {problem.code}: {problem.message}")
