"""The markers that show that a call is over. A body's reader needs them as much as the section's does."""

from toolwire.format.markers import stems
from toolwire.format.openers import call_starts
from toolwire.format.spec import Format, turn_ends
from toolwire.format.syntax import Syntax
from toolwire.parsing.scan import roles
from toolwire.parsing.scan.lexer import Lexer, MarkersByRole


def boundaries(format: Format, syntax: Syntax) -> MarkersByRole:
    """What may follow a call's closer."""
    return {
        roles.SECTION_CLOSE: syntax.section.close,
        roles.CALL_OPEN: call_starts(syntax),
        roles.SECTION_OPEN: stems(syntax.section.open),
        roles.END: turn_ends(format),
    }


def after_body(format: Format, syntax: Syntax) -> Lexer:
    """A call's closer, and what would have followed it if it is missing."""
    return Lexer({roles.CALL_CLOSE: syntax.call.close} | boundaries(format, syntax))
