"""What a marker can mean. Use them through the module, as in `marker.role is roles.END`."""

from toolwire.parsing.named import Named


class MarkerRole(Named):
    __slots__ = ()


# No marker was found.
OTHER = MarkerRole("other text")
LIMIT = MarkerRole("limit reached")
EOF = MarkerRole("end of input")  # The match's text is the beginning of a marker, or empty.

# In the turn. Each marker that may open calls there has a role of its own, an `Opener`.
REASONING_OPEN = MarkerRole("opener of reasoning")
CONTENT_OPEN = MarkerRole("opener of content")
REGION_CLOSE = MarkerRole("closer of reasoning, content or a message")
END = MarkerRole("end of the turn")
RUN_ON = MarkerRole("start of what is no longer the model's turn")
STRAY_CLOSER = MarkerRole("closer of a call, outside any")
STRAY_BODY = MarkerRole("brace in prose, where only a name announces a call")
STRAY_TAG = MarkerRole("any other tag of a call, outside one")
LATE_CLOSER = MarkerRole("closer of reasoning, in the answer")
EMPTY_REASONING = MarkerRole("reasoning with nothing in it, in the answer")
FENCE = MarkerRole("code fence")
LEFTOVER = MarkerRole("markup after the end of the turn, or a piece of a marker in a value")

# In a section.
SECTION_OPEN = MarkerRole("opener of a section")
SECTION_CLOSE = MarkerRole("closer of a section")
LIST_OPEN = MarkerRole("bracket before a list of calls")
LIST_CLOSE = MarkerRole("bracket after a list of calls")
SEPARATOR = MarkerRole("separator of calls")
CALL_OPEN = MarkerRole("opener of a call")
CALL_CLOSE = MarkerRole("closer of a call")

# In a body.
ARGUMENT_OPEN = MarkerRole("opener of an argument")
ARGUMENT_CLOSE = MarkerRole("closer of an argument")
PUNCTUATION = MarkerRole("punctuation")  # The match's text says which.
WORD = MarkerRole("short quoted string")
KEYWORD = MarkerRole("start of keyword arguments")
QUOTE = MarkerRole("quote")
ESCAPE = MarkerRole("escaped quote or backslash")
OPENING_BRACKET = MarkerRole("opening bracket")
CLOSING_BRACKET = MarkerRole("closing bracket")
