"""Tools of the kind and size that a coding agent declares. They are model-written, and are no real agent's."""

from typing import Any


def _field(type: str, description: str, **more: Any) -> dict[str, Any]:
    return {"type": type, "description": description, **more}


def _tool(name: str, about: str, required: list[str], /, **properties: Any) -> dict[str, Any]:
    parameters = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return {"name": name, "description": about, "parameters": parameters}


_TODO = {
    "type": "object",
    "properties": {
        "content": _field("string", "What is to be done"),
        "status": _field("string", "How far it is", enum=["pending", "in_progress", "completed"]),
    },
    "required": ["content", "status"],
}

TOOLS = [
    _tool(
        "bash",
        "Runs a command in a persistent bash shell, and returns its output and exit status.\n\n"
        "Use it for git, package managers, builds and tests. Do not use it to read, write or search files, for which "
        "there are tools.\n\nUsage:\n"
        '- Put double quotes round a path with spaces, as in cd "My Documents".\n'
        "- Join commands that depend on each other with &&, and not with line breaks.\n"
        "- Output past 30,000 characters is cut.\n"
        "- A command is stopped after two minutes unless you give a longer timeout.",
        ["command"],
        command=_field("string", "The command to run"),
        timeout=_field("integer", "The time limit in milliseconds"),
        description=_field("string", "What the command does, in five to ten words"),
    ),
    _tool(
        "read",
        "Reads a file, and returns its lines with their numbers.\n\nUsage:\n"
        "- It reads up to 2,000 lines from the start. Give offset and limit for a part of a long file.\n"
        "- Lines of more than 2,000 characters are cut.\n"
        "- It cannot read a directory. Reading a file that does not exist gives an error.\n"
        "- Read several files in one response if you expect to need them all.",
        ["file_path"],
        file_path=_field("string", "The path of the file to read"),
        offset=_field("integer", "The number of the first line to read"),
        limit=_field("integer", "How many lines to read"),
    ),
    _tool(
        "write",
        "Writes a file, and makes its parent directories if they are missing.\n\nUsage:\n"
        "- A file that exists is overwritten, so read it first.\n"
        "- Prefer edit for a change to a file that exists.\n"
        "- Do not create documentation unless the user asks for it.",
        ["file_path", "content"],
        file_path=_field("string", "The path of the file to write"),
        content=_field("string", "The whole text of the file"),
    ),
    _tool(
        "edit",
        "Replaces an exact piece of text in a file.\n\nUsage:\n"
        "- The old text must match the file exactly, with its indentation, and without the line numbers that read "
        "shows.\n"
        "- The edit fails if the old text is not found, or is found more than once. Give more of the text round it, "
        "or set replace_all.",
        ["file_path", "old_string", "new_string"],
        file_path=_field("string", "The path of the file to change"),
        old_string=_field("string", "The text to replace"),
        new_string=_field("string", "The text to put in its place"),
        replace_all=_field("boolean", "Replace every occurrence", default=False),
    ),
    _tool(
        "glob",
        'Finds files by name, with a pattern such as "**/*.js" or "src/**/*.ts". The newest come first, and files '
        "that git ignores are left out. Use grep to search inside files.",
        ["pattern"],
        pattern=_field("string", "The pattern that paths must match"),
        path=_field("string", "The directory to search. Leave it out for the working directory"),
    ),
    _tool(
        "grep",
        "Searches the contents of files with a regular expression, and returns paths, line numbers and lines.\n\n"
        'Usage:\n- The syntax is that of ripgrep, as in "log.*Error" or "def\\s+\\w+".\n'
        "- Escape braces and brackets that are meant literally.\n- At most 100 matches are returned.",
        ["pattern"],
        pattern=_field("string", "The regular expression to search for"),
        path=_field("string", "The file or directory to search"),
        include=_field("string", 'A pattern for the names of the files to search, such as "*.py"'),
    ),
    _tool(
        "fetch",
        "Fetches a web page and returns it as Markdown. Use only an address that the user gave, or that you found in "
        "the project's files. Long pages are cut.",
        ["url"],
        url=_field("string", "The full address of the page"),
    ),
    _tool(
        "todo",
        "Replaces the list of things to do in this task, which the user can see. Send the whole list each time. "
        "Only one item may be in progress at once.",
        ["todos"],
        todos=_field("array", "The whole list", items=_TODO),
    ),
]
