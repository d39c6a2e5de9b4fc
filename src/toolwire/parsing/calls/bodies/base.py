"""What the reader of a body must do, and what the rest of the parser may ask about it."""

from toolwire.format.markers import Marker
from toolwire.parsing.calls.call import OpenCall
from toolwire.parsing.scan.lexer import MarkerMatch
from toolwire.parsing.scan.scanners import Steps


class BodyReader:
    starts: Marker = ("{",)  # What the body may start with. A name in the call's head ends there.
    has_raw_values = False  # Such a value takes in any other marker, so a call that was abandoned can look whole.

    def read(self, call: OpenCall, head: MarkerMatch) -> Steps[None]:
        """Reads from the end of the call's head up to its closer, or raises `BrokenCall`.

        It begins the call once the name is known, and writes the arguments as JSON, all but their last brace.
        """
        raise NotImplementedError

    def may_go_on_with(self, character: str) -> bool:
        """Whether text that starts so, in the place of the call's closer, may be more arguments rather than prose."""
        return character in ",:;}])\"'"
