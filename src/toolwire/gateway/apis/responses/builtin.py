"""The tools that OpenAI defines and the client runs. A request gives only their type, so they are described here.

Each has a function for the model, and a way from that function's arguments to its call item and back.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta, Struct

from toolwire.errors import InputError
from toolwire.gateway.apis.reading import Count, convert
from toolwire.json_text import Json


@dataclass(frozen=True, slots=True, kw_only=True)
class BuiltinTool:
    name: str  # The tool's type too.
    description: str
    parameters: Json
    field: str  # Where a call item says what to do.
    to_field: Callable[[Json], Json]  # From a call's arguments. Raises an `InputError` if they do not fit.
    to_arguments: Callable[[Json], Json]


_FILE_HEADER = re.compile(r"^\*\*\* (Add|Update|Delete) File:", re.MULTILINE)
_Words = Annotated[list[str], Meta(min_length=1)]


# An unknown argument is refused. Without its `cwd`, say, a command would run in the wrong place.
class _ShellArguments(Struct, forbid_unknown_fields=True):
    commands: _Words
    timeout_ms: Count | None = None
    max_output_length: Count | None = None


class _LocalShellArguments(Struct, forbid_unknown_fields=True):
    command: _Words
    working_directory: str | None = None
    env: dict[str, str] | None = None
    timeout_ms: Count | None = None
    user: str | None = None


class _PatchArguments(Struct, forbid_unknown_fields=True):
    operation: Literal["create_file", "update_file", "delete_file"]
    path: Annotated[str, Meta(min_length=1)]
    diff: str | None = None


def _without_nulls(members: Json) -> Json:
    return {key: value for key, value in members.items() if value is not None}


def _renamed(members: Json, old: str, new: str) -> Json:
    """The keys keep their order, so that a call in the next prompt is as the model wrote it."""
    return {new if key == old else key: value for key, value in _without_nulls(members).items()}


def _shell_action(arguments: Json) -> Json:
    convert(arguments, _ShellArguments, "arguments")
    return _without_nulls(arguments)


def _local_shell_action(arguments: Json) -> Json:
    checked = convert(arguments, _LocalShellArguments, "arguments")
    return {"type": "exec", **_without_nulls(arguments), "env": checked.env or {}}


def _local_shell_arguments(action: Json) -> Json:
    return {key: value for key, value in action.items() if key != "type" and value}


def _patch_operation(arguments: Json) -> Json:
    checked = convert(arguments, _PatchArguments, "arguments")
    if checked.operation == "delete_file":
        if checked.diff:  # The model may have meant to delete only these lines.
            raise InputError("delete_file removes the whole file, and takes no `diff`.")
        arguments = arguments | {"diff": None}
    elif checked.diff is None:
        raise InputError(f"{checked.operation} needs a `diff`.")
    elif _FILE_HEADER.search(checked.diff):  # A client stops reading there, and reports success for half a patch.
        raise InputError("A `diff` has no file headers. Make one call for each file.")
    return _renamed(arguments, "operation", "type")


def _patch_arguments(operation: Json) -> Json:
    return _renamed(operation, "type", "operation")


def _parameters(required: list[str], **properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def _strings(description: str) -> Json:
    return {"type": "array", "items": {"type": "string"}, "description": description}


_TIMEOUT = {"type": "integer", "description": "Milliseconds after which to stop waiting."}

SHELL = BuiltinTool(
    name="shell",
    description="Run command lines in a shell on the user's machine. You get the output and the exit code of each.",
    parameters=_parameters(
        ["commands"],
        commands=_strings('Whole command lines, such as ["ls -l src", "git status"]. None may wait for input.'),
        timeout_ms=_TIMEOUT,
        max_output_length={"type": "integer", "description": "How many characters of output to keep."},
    ),
    field="action",
    to_field=_shell_action,
    to_arguments=_without_nulls,
)

LOCAL_SHELL = BuiltinTool(
    name="local_shell",
    description="Run one program on the user's machine, and get its output.",
    parameters=_parameters(
        ["command"],
        command=_strings(
            'The program and then each argument, such as ["ls", "-l"]. No shell reads them, so for pipes or '
            'wildcards use ["bash", "-c", "ls *.py | head"].'
        ),
        working_directory={"type": "string", "description": "The directory to run it in."},
        env={"type": "object", "additionalProperties": {"type": "string"}, "description": "Variables to set."},
        timeout_ms=_TIMEOUT,
    ),
    field="action",
    to_field=_local_shell_action,
    to_arguments=_local_shell_arguments,
)

_DIFF = """\
Leave it out for delete_file. It has no file headers and no line numbers.
For create_file, it is the file's lines, each with + in front.
For update_file, each change begins with a line that is only @@. In the lines after that, the first character is a \
space for a line that stays, - for one to remove, or + for one to add. The lines that stay or go are searched for in \
the file, so copy them exactly, and give enough to fit only one place. Put the changes in the file's order. Example:
@@
 def area(r):
-    return 3 * r * r
+    return math.pi * r * r"""

APPLY_PATCH = BuiltinTool(
    name="apply_patch",
    description="Create, change or delete one file on the user's machine.",
    parameters=_parameters(
        ["operation", "path"],
        # An item calls it `type`, which some templates would take for the schema's own keyword.
        operation={"type": "string", "enum": ["create_file", "update_file", "delete_file"]},
        path={"type": "string", "description": "The file, relative to the workspace."},
        diff={"type": "string", "description": _DIFF},
    ),
    field="operation",
    to_field=_patch_operation,
    to_arguments=_patch_arguments,
)

BUILTIN_TOOLS = {tool.name: tool for tool in (SHELL, LOCAL_SHELL, APPLY_PATCH)}  # By the tool's type.
BUILTIN_CALLS = {f"{tool.name}_call": tool for tool in BUILTIN_TOOLS.values()}  # By the type of a call's item.
