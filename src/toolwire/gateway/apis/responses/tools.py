"""The tools of one request: which the prompt lists, which the history loads, and which still wait to be found.

Each is decided from what came before it, never from a later item. That is why a prompt starts with the one before.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace

from toolwire.errors import InputError
from toolwire.gateway.apis.responses.definitions import SEARCH, CallType, ClientTool, DefinitionReader, OfferedTool
from toolwire.gateway.apis.tools import hosted_tool_notes, loaded_tools_text
from toolwire.json_text import Json
from toolwire.messages.choice import Mode, ToolChoice
from toolwire.messages.message import Note
from toolwire.messages.tools import Tool, read_tools


class ResponsesToolbox:
    def __init__(self, notes: list[Note]) -> None:
        self._notes = notes
        self._reader = DefinitionReader(notes)
        self._offers: dict[str, OfferedTool] = {}  # By the name that the model sees.
        self._listed: set[str] = set()
        self._loaded: set[str] = set()
        self._findable: dict[str, None] = {}  # The deferred tools that the conversation starts with, in order.

    def declare(self, definitions: list[Json], where: str) -> None:
        """For the tools that a conversation starts with."""
        offers = self._read(definitions, where)
        self._listed.update(offer.name for offer in offers if not self._waits(offer))
        self._findable |= dict.fromkeys(offer.name for offer in offers if offer.name not in self._listed)

    def add(self, definitions: list[Json], where: str) -> str:
        """For tools that the client adds later. Returns what the model reads there, if anything."""
        if not self._listed:  # Only a list of tools makes a template say how to call one.
            self.declare(definitions, where)
            return ""
        offers = [offer for offer in self._read(definitions, where) if not self._waits(offer)]
        return self._show(offers) if offers else ""

    def load(self, definitions: list[Json], where: str) -> str:
        """For the tools that a search found. Returns its result, as the model reads it."""
        return self._show(self._read(definitions, where))

    def finish(self, choice: ToolChoice) -> tuple[dict[str, Tool], ToolChoice]:
        """Once the history has been read: all that the model has been shown, and the choice among that."""
        is_alone = choice.mode is not Mode.NONE and not self._reader.has_own_tools
        self._notes += hosted_tool_notes(self._reader.hosted, is_alone=is_alone)
        shown = self._listed | self._loaded
        if choice.names and SEARCH in choice.names:  # A tool that still waits is allowed once it has been found.
            names = tuple(name for name in choice.names if name in shown or name not in self._offers)
            choice = replace(choice, names=names)
        shown.update(choice.names or ())
        functions = [self._function(offer) for name, offer in self._offers.items() if name in shown]
        return read_tools(functions) or {}, choice

    @property
    def loaded(self) -> frozenset[str]:
        return frozenset(self._loaded - self._listed)

    def is_declared(self, name: str) -> bool:
        return name in self._offers

    def names_in(self, namespaces: Collection[str]) -> list[str]:
        return [name for name, offer in self._offers.items() if offer.tool.namespace in namespaces]

    def not_functions(self) -> frozenset[str]:
        """The names of the tools that the model sees as functions, and the client does not."""
        return frozenset(name for name, offer in self._offers.items() if offer.tool.call_type is not CallType.FUNCTION)

    def find(self, name: str) -> ClientTool:
        """Models drop the namespace at times, which is harmless while only one tool has that name."""
        if name in self._offers:
            return self._offers[name].tool
        alike = [offer.tool for offer in self._offers.values() if offer.tool.name == name]
        return alike[0] if len(alike) == 1 else ClientTool(CallType.FUNCTION, name)

    def _read(self, definitions: list[Json], where: str) -> list[OfferedTool]:
        """A tool that is defined again keeps its place, and takes the later definition."""
        offers = list(self._reader.read(definitions, where))
        for offer in offers:
            if self._offers.get(offer.name, offer).tool != offer.tool:
                raise InputError(f"Two different tools would both be named {offer.name!r} for the model. Rename one.")
            self._offers[offer.name] = offer
        return offers

    def _waits(self, offer: OfferedTool) -> bool:
        """Without a search that the client runs, nothing here could ever find a deferred tool."""
        search = self._offers.get(SEARCH)
        return offer.is_deferred and search is not None and search.tool.call_type is CallType.SEARCH

    def _function(self, offer: OfferedTool) -> Json:
        """The search names what it can find, or the model would have no reason to use it."""
        if offer.name != SEARCH or not self._findable:
            return offer.function
        findable = f"These are among the tools that it can find: {', '.join(self._findable)}"
        return replace(offer, description=f"{offer.description}\n\n{findable}").function

    def _show(self, offers: Iterable[OfferedTool]) -> str:
        functions = {offer.name: offer.function for offer in offers}
        self._loaded.update(functions)
        return loaded_tools_text(functions.values())
