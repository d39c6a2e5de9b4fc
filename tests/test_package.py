"""The promises that the package makes as a whole."""

import ast
import inspect
import subprocess
import sys
from collections import defaultdict
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import combinations
from pathlib import Path

import pytest

import toolwire
from toolwire.parsing.problems import CODES

SOURCE = Path(toolwire.__file__).parent
# Each part may import those before it.
PARTS = [
    "errors",
    "files",
    "json_text",
    "json_schema",
    "messages",
    "format",
    "parsing",
    "delivery",
    "grammar",
    "model",
    "engines",
    "generation",
    "gateway",
    "plugins",
    "agents",
    "cli",
]
# A plugin runs inside an engine, which does the serving itself.
BARRED = {"plugins": {"engines", "generation", "gateway"}}
# The same order holds among a part's folders.
LAYERS = {
    "parsing": ["scan", "values", "recovery", "calls", "turn"],
    "grammar": ["schema", "rules", "backends"],
    "model": ["files", "template", "prompt", "detect", "training"],
}
HTTP = ["aiohttp", "http", "httptools", "httpx", "requests", "starlette", "urllib.request", "uvicorn", "yarl"]
PARSER_OPTIONS = "parallel_calls=True, whole_calls=False, repair=True, max_trailing_prose=512, hold=0"


def module_name(path):
    return ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts).removesuffix(".__init__")


TREES = {module_name(path): ast.parse(path.read_text("utf-8")) for path in sorted(SOURCE.rglob("*.py"))}


def is_within(name, package):
    return f"{name}.".startswith(f"{package}.")


def modules_in(package):
    found = [module for module in TREES if is_within(module, package)]
    assert found, f"there is no {package}"
    return found


def imported_names(module):
    """The full name of all that a module imports anywhere: in a function too, or only for type checking."""
    tree = TREES[module]
    # The root's lazy exports are the one way back up. Only its plain imports count.
    for node in tree.body if module == "toolwire" else ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@cache
def imported_modules(module):
    """Those of ours that it names, and each package that is run on the way, unless the module lies in it."""
    found = set()
    for name in imported_names(module):
        if chain := [other for other in TREES if is_within(name, other)]:
            found.add(max(chain, key=len))
            found.update(package for package in chain if not is_within(module, package))
    return found


def reached_from(modules):
    reached = set()
    waiting = list(modules)
    while waiting:
        new = imported_modules(waiting.pop()) - reached
        reached |= new
        waiting += new
    return reached


def test_every_part_has_its_place():
    assert {module.split(".")[1] for module in TREES if module != "toolwire"} == {*PARTS, "__main__"}


@pytest.mark.parametrize("part", PARTS)
def test_imports_point_one_way(part):
    allowed = {*PARTS[: PARTS.index(part) + 1], "__version__"} - BARRED.get(part, set())
    upward = [
        (module, name)
        for module in modules_in(f"toolwire.{part}")
        for name in imported_names(module)
        if is_within(name, "toolwire") and name.partition(".")[2].partition(".")[0] not in allowed
    ]
    assert upward == []


def test_no_imports_form_a_circle():
    try:
        TopologicalSorter({module: imported_modules(module) for module in TREES}).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))


@pytest.mark.parametrize("part", LAYERS)
def test_every_folder_of_a_layered_part_has_its_place(part):
    assert {path.parent.name for path in (SOURCE / part).glob("*/__init__.py")} == set(LAYERS[part])


@pytest.mark.parametrize(
    ("part", "lower", "higher"), [(part, *pair) for part, layers in LAYERS.items() for pair in combinations(layers, 2)]
)
def test_a_layer_never_reaches_a_higher_one_even_through_other_modules(part, lower, higher):
    reached = reached_from(modules_in(f"toolwire.{part}.{lower}"))
    assert reached & set(modules_in(f"toolwire.{part}.{higher}")) == set()


def test_generation_imports_nothing_of_http():
    names = {name for module in modules_in("toolwire.generation") for name in imported_names(module)}
    assert [name for name in names if any(is_within(name, library) for library in HTTP)] == []


def test_no_two_classes_share_a_name_unless_it_is_private():
    homes = defaultdict(list)
    for module, tree in TREES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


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
    "Model.encode": "messages, tools=None, *, thinking=None, options=None",
    "Model.extend": "ids, messages, new_messages, tools=None, *, thinking=None, options=None",
    "Model.format": None,
    "Model.format_source": None,
    "Model.grammar": "tools, *, prompt='', syntax='lark', tool_choice='required', parallel_calls=True, "
    "response_schema=None",
    "Model.load": "source, *, format=None, chat_template=None, revision=None",
    "Model.parser": "tools=None, *, prompt='', **options",
    "Model.render": "messages, tools=None, *, thinking=None, options=None",
    "Model.samples": "messages, tools=None, *, thinking=None, options=None",
    "Model.stop_ids": None,
    "Model.token_parser": "tools=None, *, prompt='', **options",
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
        "missing_closer missing_required missing_wrapper noise python_spelling raw_newline recovered_call "
        "stray_marker trailing_comma truncated_call type_mismatch undecided_call undeclared_argument undeclared_tool "
        "unknown_recipient"
    )
