"""The tools that a client runs but declares by a type alone. Anthropic's models know them, and others must be told."""

from typing import NamedTuple

from toolwire.json_text import Json


class KnownTool(NamedTuple):
    name: str  # For a request that gives none.
    description: str
    parameters: Json


def _string(description: str) -> Json:
    return {"type": "string", "description": description}


def _commands(commands: list[str], properties: Json, required: list[str]) -> Json:
    command = {"type": "string", "enum": commands}
    return {"type": "object", "properties": {"command": command, **properties}, "required": ["command", *required]}


_BASH = KnownTool(
    "bash",
    "Runs a command in a bash shell and returns what it printed. The shell stays open between calls, so its "
    "directory and variables last. Do not start a program that waits for input.",
    {
        "type": "object",
        "properties": {
            "command": _string("The command line. Always give it, except to restart."),
            "restart": {"type": "boolean", "description": "True replaces the shell with a new one."},
        },
    },
)

_EDITS = (
    "`view` shows a file with line numbers, or lists a directory. `create` writes a whole file. "
    "`str_replace` changes one passage. `insert` adds lines."
)
_EDIT_COMMANDS = ["view", "create", "str_replace", "insert"]
_EDIT_FIELDS = {
    "path": _string("The file or directory."),
    "view_range": {
        "type": "array",
        "items": {"type": "integer"},
        "description": "For `view`, optional: the first and last line, counted from 1. A last line of -1 is the end.",
    },
    "file_text": _string("For `create`: all of the file's text."),
    "old_str": _string("For `str_replace`: the passage, exactly as it stands. It must occur just once in the file."),
    "new_str": _string("For `str_replace`: what takes its place."),
    "insert_line": {"type": "integer", "description": "For `insert`: the line to add after. 0 is the file's start."},
}
_INSERT_TEXT = {"insert_text": _string("For `insert`: the lines to add.")}
_INSERT_AS_NEW = {"new_str": _string("For `str_replace`: what takes its place. For `insert`: the lines to add.")}

_EDITOR = KnownTool(
    "str_replace_based_edit_tool",
    f"Reads and edits text files. {_EDITS}",
    _commands(_EDIT_COMMANDS, _EDIT_FIELDS | _INSERT_TEXT, ["path"]),
)
_EDITOR_WITH_NEW_STR = _EDITOR._replace(parameters=_commands(_EDIT_COMMANDS, _EDIT_FIELDS | _INSERT_AS_NEW, ["path"]))
_EDITOR_WITH_UNDO = KnownTool(
    "str_replace_editor",
    f"{_EDITOR.description} `undo_edit` takes back a file's last change.",
    _commands([*_EDIT_COMMANDS, "undo_edit"], _EDIT_FIELDS | _INSERT_AS_NEW, ["path"]),
)

_RENAME_FIELDS = {
    "path": _string("The file or directory, under /memories. Every command but `rename` needs it."),
    "old_path": _string("For `rename`: the present path."),
    "new_path": _string("For `rename`: the path to move it to."),
}
_MEMORY = KnownTool(
    "memory",
    "Keeps your notes as files under /memories, where they outlast this conversation. Look there before you start a "
    f"task. {_EDITS} `delete` removes a file or directory, and `rename` moves one.",
    _commands([*_EDIT_COMMANDS, "delete", "rename"], _EDIT_FIELDS | _INSERT_TEXT | _RENAME_FIELDS, []),
)

# By how the type starts. The first match holds, so a version that is newer than this table gets the latest shape.
_BY_TYPE = {
    "bash_2": _BASH,
    "text_editor_20241022": _EDITOR_WITH_UNDO,
    "text_editor_20250124": _EDITOR_WITH_UNDO,
    "text_editor_20250429": _EDITOR_WITH_NEW_STR,
    "text_editor_2": _EDITOR,
    "memory_2": _MEMORY,
}
# A client runs these too, but a model needs training to use them, or the API's own help.
UNOFFERED_TYPES = ("computer_", "browser_", "wait_")


def known_tool(kind: str) -> KnownTool | None:
    return next((tool for start, tool in _BY_TYPE.items() if kind.startswith(start)), None)
