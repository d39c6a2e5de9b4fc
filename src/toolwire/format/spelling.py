"""How keys, names and strings are spelled inside a body. The writer, the parser and the grammar all ask here."""

import re
from json.encoder import encode_basestring

from toolwire.format.syntax import Body, TaggedBody

MAX_NAME = 256  # Characters in a name, id or key inside a marker, or in a key without quotes.

# A key without quotes, with any whitespace that follows it. It ends at whatever could be the literal's punctuation.
BARE_KEY = re.compile(rf"""[^\n:=,<"'(){{}}\[\]]{{1,{MAX_NAME}}}""")

PYTHON_CONSTANTS = {"True": "true", "False": "false", "None": "null"}

# The ampersand comes last, so that reading undoes one level of escaping and no more.
_ENTITIES = {"&quot;": '"', "&#39;": "'", "&lt;": "<", "&gt;": ">", "&amp;": "&"}


def can_be_bare(key: str) -> bool:
    """Whether the key is read back as it is when written without quotes."""
    return key == key.strip() and bool(BARE_KEY.fullmatch(key))


def double_quoted(text: str) -> str:
    """As JSON, which Python reads too."""
    return encode_basestring(text)


def single_quoted(text: str) -> str:
    """As Python, with JSON's escapes for all but the quotes."""
    return "'" + double_quoted(text)[1:-1].replace('\\"', '"').replace("'", "\\'") + "'"


def write_attribute(body: Body, text: str) -> str:
    """A name or a key as it stands in a marker's hole."""
    if isinstance(body, TaggedBody) and body.entities:
        return text.replace("&", "&amp;").replace('"', "&quot;")
    return text


def read_attribute(body: Body, text: str) -> str:
    if "&" in text and isinstance(body, TaggedBody) and body.entities:
        for entity, character in _ENTITIES.items():
            text = text.replace(entity, character)
    return text
