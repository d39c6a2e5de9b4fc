"""Formats whose messages have no markup in their headers: a call's is its tool's name, and an answer's is empty."""

from toolwire.format.markers import fill, is_present, split_holes
from toolwire.format.spec import Format


def blank_header(format: Format) -> str:
    """The header of an answer, if that is only a line break."""
    return fill(format.content.open) if _answer_lacks_header(format) else ""


def has_name_headers(format: Format) -> bool:
    """Whether a call's message starts with its name. After a line break, the same name is a word of an answer."""
    openers = (spelling for syntax in format.calls[:1] for spelling in syntax.wrapper.open[:1])
    return _answer_lacks_header(format) and any(not split_holes(spelling)[0] for spelling in openers)


def reasons_in_messages(format: Format) -> bool:
    """Whether reasoning is a message of its own. If an answer has no header, it is the start of the answer's."""
    return format.routed and not (_answer_lacks_header(format) and _has_own_closer(format))


def _answer_lacks_header(format: Format) -> bool:
    return format.routed and not is_present(format.content.open)


def _has_own_closer(format: Format) -> bool:
    return is_present(format.reasoning.close) and format.reasoning.close != format.message.close
