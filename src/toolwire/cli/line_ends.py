"""Output that an editor, a shell or git saved with CRLF.

The parser sees one value at a time, and must keep a CRLF inside it. Only the whole text shows that it was converted.
"""

from dataclasses import replace

from toolwire.cli.raw_output import RawOutput
from toolwire.cli.terminal import note


def as_written(saved: RawOutput, line_ends: str) -> RawOutput:
    """A file's text with the line breaks that the model wrote."""
    if line_ends == "lf":
        return _with_lf(saved)
    if line_ends == "keep" or not _looks_converted(saved.text):
        return saved
    restored = _with_lf(saved)
    if _arguments(restored) != _arguments(saved):
        note(
            "note: Every line ends in CRLF, so the text was taken as saved that way, and the arguments have LF. "
            "If the model itself wrote CRLF, add --line-ends keep."
        )
    return restored


def as_logged(logged: RawOutput, line_ends: str, number: int) -> RawOutput:
    """The same for a line of a log. Saving a log cannot change the escapes in its strings, so they are believed."""
    if line_ends == "lf":
        return _with_lf(logged)
    if line_ends == "auto" and _looks_converted(logged.text):
        note(
            f"note: Every line break in the text on line {number} is CRLF, and was kept. "
            "If the text was converted before it was logged, add --line-ends lf."
        )
    return logged


def _looks_converted(text: str) -> bool:
    return 0 < text.count("\r\n") == text.count("\n")


def _with_lf(output: RawOutput) -> RawOutput:
    return replace(output, text=output.text.replace("\r\n", "\n"))


def _arguments(output: RawOutput) -> list[str]:
    return [call.arguments for call in output.parse().tool_calls]
