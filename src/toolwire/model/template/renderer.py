"""What toolwire asks of anything that turns messages into a prompt's text."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from toolwire.errors import InputError, ModelError
from toolwire.json_text import Json
from toolwire.messages.message import Message, Note
from toolwire.model.template.capabilities import Capabilities

PROBING_SECONDS = 5.0  # Of CPU time, over all the probes of one model.


class Rejected(InputError):
    """The renderer raised an error over this conversation."""


class EndlessRecursion(ModelError):
    """Honest templates recurse without end over a schema that they were not written for."""


def refusal(reason: str) -> ModelError:
    return ModelError(f"The chat template was refused: it {reason}. Give another with --chat-template.")


class Renderer(Protocol):
    @property
    def capabilities(self) -> Capabilities: ...

    @property
    def source(self) -> str:
        """Its own text, which is searched for markers."""

    @property
    def variables(self) -> frozenset[str]:
        """The options that it reads."""

    def render(self, messages: Sequence[Message], tools: list[Json], options: Mapping[str, Any]) -> str:
        """The text, with the trace of each string that it was given. Raises `Rejected` if it cannot be made.

        The messages keep within `capabilities`, and each has at most one part of reasoning and one of content. The
        tools are in the shape of Chat Completions. `options` always has `add_generation_prompt`. The renderer changes
        none of it, since the conversation's next turn uses it again (see `memo`).
        """


@runtime_checkable
class NotesOnTools(Protocol):
    """For a renderer that cannot always declare tools as the model was trained to read them."""

    def notes_on_tools(self, tools: list[Json], options: Mapping[str, Any]) -> list[Note]:
        """What the caller should know of how `render` shows these."""


class ProbeBudget:
    """Each render has a limit of its own, but a slow template would be given that a hundred times while it loads."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self.last_rejection: Rejected | None = None

    def run(self, render: Callable[..., str], *arguments: Any) -> str | None:
        """A probe's text, or None if it is rejected."""
        started = time.thread_time()
        try:
            return render(*arguments)
        except Rejected as rejection:
            self.last_rejection = rejection
            return None
        finally:
            self._seconds += time.thread_time() - started
            if self._seconds > PROBING_SECONDS:
                raise refusal("runs for too long")
