"""The promises that the package makes as a whole."""

import ast
import inspect
import subprocess
import sys
from pathlib import Path

import pytest

import toolwire
from toolwire.parsing.problems import CODES

SOURCE = Path(toolwire.__file__).parent
BASE = {"errors", "files"}
MAY_IMPORT = {
    "errors": set(),
    "files": BASE,
    "format": BASE,
    "parsing": BASE | {"format"},
    "model": BASE | {"format", "parsing"},
    "grammar": BASE | {"format", "parsing"},
    "gateway": BASE | {"format", "parsing", "model", "grammar"},
    "plugins": BASE | {"format", "parsing", "model", "grammar"},
    "cli": BASE | {"format", "parsing", "model", "grammar", "gateway", "__version__"},
}
PARSER_OPTIONS = "parallel_calls=True, whole_calls=False, repair=True, max_trailing_prose=512"


def imports_of(part):
    for path in [*SOURCE.glob(f"{part}.py"), *SOURCE.glob(f"{part}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".") for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{path} has a relative import"
                yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_every_part_has_its_place():
    assert {path.stem for path in SOURCE.iterdir() if path.name[0] != "_" and path.name != "py.typed"} == set(
        MAY_IMPORT
    )


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_imports_point_one_way(part):
    assert {name[1] for name in imports_of(part) if name[0] == "toolwire"} <= MAY_IMPORT[part] | {part}


def test_importing_and_parsing_load_only_the_standard_library():
    program = (
        "import sys; before = set(sys.modules); import toolwire; toolwire.parse('x', 'glm');"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before} - set(sys.stdlib_module_names))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["toolwire"]


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(bare))[1:-1]


# Programs rely on these. Entries may be added, and a signature may gain an optional argument; nothing may go.
PUBLIC = {
    "Arguments": "index, text",
    "CallEnd": "index, status",
    "CallStart": "index, id, name",
    "Content": "text",
    "Format": None,
    "Format.load": "path",
    "Format.save": "path",
    "FormatError": None,
    "InputError": None,
    "Model": None,
    "Model.format": None,
    "Model.format_source": None,
    "Model.load": "source, *, format=None, chat_template=None, revision=None",
    "Model.parser": "tools=None, *, prompt='', **options",
    "Model.render": "messages, tools=None, *, thinking=None, options=None",
    "ModelError": None,
    "Parser": f"format, tools=None, *, prompt='', {PARSER_OPTIONS}",
    "Parser.feed": "text",
    "Parser.finish": "reason='stop'",
    "Parser.turn": None,
    "Problem": "code, message, raw, offset=0",
    "Reasoning": "text",
    "TokenParser": "format, tokenizer, tools=None, *, prompt='', stop_ids=(), **options",
    "ToolCall": "id, name, arguments",
    "ToolwireError": None,
    "Turn": "content='', reasoning='', tool_calls=<factory>, finish_reason='stop', problems=<factory>",
    "Turn.to_openai": "",
    "build_grammar": "format, tools, *, syntax='lark', tool_choice='required', parallel_calls=True, "
    "prompt='', response_schema=None, tokens=None",
    "format_names": "",
    "get_format": "name",
    "parse": f"text, format, tools=None, *, prompt='', finish='stop', {PARSER_OPTIONS}",
    "write": "turn, format",
}


def test_the_public_names_are_these():
    assert toolwire.__all__ == [name for name in PUBLIC if "." not in name]


@pytest.mark.parametrize(("name", "expected"), PUBLIC.items())
def test_a_public_name_keeps_its_signature(name, expected):
    member = toolwire
    for step in name.split("."):
        member = getattr(member, step)
    assert expected is None or signature(member) == expected


def test_the_problem_codes_are_these():
    assert " ".join(sorted(CODES)) == (
        "ambiguous_value dropped_text duplicate_key invalid_escape malformed_call mangled_id missing_arguments "
        "missing_closer missing_wrapper noise "
        "python_spelling raw_newline trailing_comma truncated_call type_mismatch undecided_call undeclared_tool "
        "unknown_recipient"
    )
