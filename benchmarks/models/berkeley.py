"""Cases of the Berkeley Function Calling Leaderboard (Apache-2.0), read from the wheel of `bfcl-eval`.

The questions and their answers are the work of the Gorilla project at UC Berkeley: https://github.com/ShishirPatil/gorilla
"""

import json
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import Any

from benchmarks.models.cases import ABSENT, Case, Expected

VERSION = "2026.3.23"
COUNTS = {"simple_python": 100, "multiple": 25, "parallel": 25}
JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array"}


def fetch(folder: Path) -> Path:
    """The wheel is read as an archive, so none of its code runs and none of its dependencies is needed."""
    wheel = folder / f"bfcl_eval-{VERSION}-py3-none-any.whl"
    if not wheel.exists():
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary", ":all:"]
        subprocess.run([*download, "--dest", str(folder), f"bfcl-eval=={VERSION}"], check=True)
    return wheel


def cases(wheel: Path) -> list[Case]:
    """Evenly spaced through each category, whose neighbours are often on one subject."""
    chosen = []
    with zipfile.ZipFile(wheel) as archive:
        for category, count in COUNTS.items():
            questions = _rows(archive, f"BFCL_v4_{category}.json")
            answers = {row["id"]: row for row in _rows(archive, f"possible_answer/BFCL_v4_{category}.json")}
            for question in questions[:: len(questions) // count][:count]:
                chosen.append(read_case(question, answers[question["id"]]))
    return chosen


def read_case(question: dict[str, Any], answer: dict[str, Any]) -> Case:
    tools = [
        {**tool, "name": _api_name(tool["name"]), "parameters": _json_schema(tool["parameters"])}
        for tool in question["function"]
    ]
    calls = [
        Expected(_api_name(name), _with_absences(arguments))
        for call in answer["ground_truth"]
        for name, arguments in call.items()
    ]
    (messages,) = question["question"]
    return Case(question["id"], messages, tools, [calls])


def _rows(archive: zipfile.ZipFile, name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in archive.read(f"bfcl_eval/data/{name}").splitlines()]


def _api_name(name: str) -> str:
    """OpenAI's API allows no dot in a name."""
    return name.replace(".", "_")


def _json_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """Berkeley's schemas have Python's names for the types."""
    schema = dict(schema)
    if schema.get("type") == "any":
        del schema["type"]
    elif schema.get("type") in JSON_TYPES:
        schema["type"] = JSON_TYPES[schema["type"]]
    if "items" in schema:
        schema["items"] = _json_schema(schema["items"])
    if "properties" in schema:
        schema["properties"] = {key: _json_schema(value) for key, value in schema["properties"].items()}
    return schema


def _with_absences(value: Any) -> Any:
    """An empty string among a key's right values says that the key may be left out."""
    if isinstance(value, list):
        return [_with_absences(item) for item in value]
    if isinstance(value, dict):
        return {key: _right_values(choices) for key, choices in value.items()}
    return value


def _right_values(choices: list[Any]) -> list[Any]:
    values = _with_absences(choices)
    return [*values, ABSENT] if "" in choices else values
