"""From text to markers. Nothing here knows what a call or a turn is.

This is the only layer that sees where a piece ends, apart from the scanner of literals. Whatever could still become a
marker stays unread until more text decides it, so the layers above get the same markers from any split.

    source               the text so far, and the place in it
    escaping, fast_path  text as the inside of a JSON string; which pieces need no scanner
    roles, patterns      what a marker can mean; one spelling as regular expressions
    lexer                the markers of one state, and the search for them
    channels             where decided text goes
    scanners             what the coroutines yield: `Expect`, `Until`, `Peek` and `Skip`
"""
