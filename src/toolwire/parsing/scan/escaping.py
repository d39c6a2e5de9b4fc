"""Text as the inside of a JSON string."""

from json.encoder import encode_basestring

ESCAPED = '"\\' + "".join(map(chr, range(32)))


def valid_inside(quote: str = '"') -> str:
    """A pattern for a run that is valid inside a JSON string, and that does not hold `quote`."""
    plain = rf'[^"\\\x00-\x1f{quote}]*+'
    return rf'{plain}(?:\\(?:["\\/bfnrt]|u[0-9a-fA-F]{{4}}){plain})*+'


def escape(text: str) -> str:
    return encode_basestring(text)[1:-1]
