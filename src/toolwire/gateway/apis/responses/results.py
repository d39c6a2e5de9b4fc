"""The results of the built-in tools. They come as data, and a model reads text."""

from typing import Literal

from msgspec import Struct

from toolwire.gateway.apis.reading import convert


class _Outcome(Struct):
    type: Literal["exit", "timeout"]
    exit_code: int | None = None


class _CommandOutput(Struct):
    stdout: str = ""
    stderr: str = ""
    outcome: _Outcome | None = None


class _ShellResult(Struct):
    output: str | list[_CommandOutput]


class _PatchResult(Struct):
    status: str = "completed"
    output: str | None = None


def shell_result(item: object, where: str) -> str:
    output = convert(item, _ShellResult, where).output
    return output if isinstance(output, str) else "\n\n".join(map(_command_text, output))


def _command_text(command: _CommandOutput) -> str:
    lines = [command.stdout.removesuffix("\n")] if command.stdout else []
    if command.stderr:
        lines += ["[stderr]", command.stderr.removesuffix("\n")]
    match command.outcome:
        case _Outcome(type="timeout"):
            lines.append("[timed out]")
        case _Outcome(exit_code=int(code)):
            lines.append(f"[exit code {code}]")
    return "\n".join(lines)


def patch_result(item: object, where: str) -> str:
    result = convert(item, _PatchResult, where)
    if result.status == "failed":
        return f"Error: {result.output or 'The patch was not applied.'}"
    return result.output or "The patch was applied."
