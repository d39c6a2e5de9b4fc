"""A whole format: the syntaxes of its calls, and the markers of the turn round them."""

import os
from dataclasses import dataclass

from toolwire.errors import FormatError
from toolwire.files import decode_json, read_text
from toolwire.format import storage
from toolwire.format.checks import MAX_SPELLINGS, check_marker, check_pair, check_syntax, require
from toolwire.format.markers import Marker, holes, is_present
from toolwire.format.syntax import Pair, Syntax


@dataclass(frozen=True)
class Format:
    """How one model family writes a turn: reasoning, content, then calls."""

    name: str
    calls: tuple[Syntax, ...]  # The first is written, and later ones are only accepted.
    reasoning: Pair = Pair()
    content: Pair = Pair()
    # If set, a turn is a series of messages and the other openers are their headers. The prompt opens the first.
    message: Pair = Pair()
    preamble: Marker = ()  # Opens content that comes before calls, if that differs from `content.open`.
    empty_content: bool = False  # The markers round content are written even when there is none.
    call_id: str = ""  # The shape of the model's own ids. It may hold the name, as in `functions.{name}:{index}`.
    end: Marker = ()  # Ends the turn.
    run_on: Marker = ()  # Ends the turn once a call was made: another role's opener, or an invented result.

    def __hash__(self) -> int:
        return hash(self.name)  # Each parser looks its format up, and hashing every marker would show in a short call.

    @property
    def routed(self) -> bool:
        """Whether a turn is a series of messages, each with a header that says where it goes."""
        return is_present(self.message.open)

    @property
    def name_in_id(self) -> bool:
        """Whether a call's id holds its tool's name, so that the id is not ours to choose."""
        return "name" in holes(self.call_id)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write this format as versioned JSON. The file is accepted wherever a format's name is."""
        check_format(self)
        try:
            with open(path, "w", encoding="utf-8") as file:
                file.write(format_to_json(self))
        except OSError as error:
            raise FormatError(f"Cannot write {path}: {error.strerror}.") from None

    @staticmethod
    def load(path: str | os.PathLike[str]) -> "Format":
        return format_from_json(read_text(path, FormatError), str(path))


def turn_ends(format: Format) -> Marker:
    """No call goes on past the end of its turn or its message. A message with no closer ends where the next opens."""
    return format.end + format.run_on + (format.message.close or format.message.open)


def check_format(format: Format) -> None:
    """Raises a FormatError that names the first field at fault."""
    require(format.name.strip() and format.name.isprintable(), "name", "must be printable text")
    require(0 < len(format.calls) <= MAX_SPELLINGS, "calls", f"must hold from 1 to {MAX_SPELLINGS} syntaxes")
    for field in ("reasoning", "content", "message"):
        check_pair(getattr(format, field), field, in_open=("any",))
    for field in ("preamble", "end", "run_on"):
        check_marker(getattr(format, field), field)
    check_marker((format.call_id,), "call_id", ("name", "index", "number"), hole_may_lead=True)
    if is_present(format.reasoning.open):
        closers = format.reasoning.close + format.message.close
        require(is_present(closers), "reasoning.close", "is needed beside reasoning.open")
    require(not format.calls[0].whole_answer, "calls[0].whole_answer", "is only for a syntax that is never written")
    for index, syntax in enumerate(format.calls):
        check_syntax(syntax, f"calls[{index}]", routed=format.routed, name_in_id=format.name_in_id)


def format_to_json(format: Format) -> str:
    return storage.dump(format)


def format_from_json(text: str, origin: str = "The format") -> Format:
    data = decode_json(text, origin, FormatError)
    try:
        format = storage.load(Format, data)
        check_format(format)
    except FormatError as error:
        raise FormatError(f"{origin}: {error}") from None
    return format
