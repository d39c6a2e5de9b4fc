"""What a message is made of.

`Reasoning` and `Content` are also the parser's events for more of that text. They are not frozen, since one is built
for each token and freezing would double its cost.
"""

from dataclasses import dataclass

from toolwire.json_text import Json
from toolwire.messages.images import Image

ONLY_TEXT = "this model reads only text"


@dataclass(slots=True)
class Reasoning:
    text: str


@dataclass(slots=True)
class Content:
    text: str


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A complete call that a model made. Its arguments are the text of a JSON object."""

    id: str
    name: str
    arguments: str


@dataclass(slots=True)
class PastCall:
    """A call in the history. Clients send its arguments as an object, or as text that need not be JSON."""

    id: str
    name: str
    arguments: str | Json


@dataclass(frozen=True, slots=True)
class Media:
    """Something other than text. The model is shown an `image` if it can see, and is else told what was there."""

    kind: str
    image: Image | None = None
    reason: str = ONLY_TEXT  # Why it is not shown, if it is not.


Part = Reasoning | Content | PastCall | Media
