"""The bounds that keep parsing linear. All are in characters, except the depth.

The bound on a name is `format.spelling.MAX_NAME`, since the writer and the grammar keep to it too.
"""

MAX_LAYOUT = 256  # Whitespace inside or next to a marker. More than this is text.
MAX_NOISE = 256  # Stray text between the calls of one wrapper.
MAX_LOOKAHEAD = 4096  # For the closer of a value that seems to lack it.
MAX_DOUBT = 1024  # A raw list or object is held this long, in case it has to stay text.
MAX_NUMBER = 1024
MAX_DEPTH = 128
MAX_CHECKED = 4096  # Arguments in which the insides of lists and objects are checked against the schema too.
MAX_FRAMING = 512  # Damaged markup before a recovered call's name, or between that and its arguments.
MAX_RESCAN = 2**16  # Failed calls that are read again as text, beyond the length of the output so far.
REREAD_FACTOR = 8  # Recovery may read the output this many times in vain, and `MAX_RESCAN` more.
MAX_HELD = 2**21  # A call that may turn out to be talk about a call.
