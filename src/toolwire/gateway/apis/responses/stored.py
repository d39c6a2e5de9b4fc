"""Stored responses: what a request names is put into its `input`, so that the reader sees a whole conversation.

Everything here blocks, and belongs in a thread.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from toolwire.errors import InputError
from toolwire.gateway.apis.reading import ApiRequest
from toolwire.gateway.apis.responses.request import read_request
from toolwire.gateway.apis.writing import encode_json
from toolwire.gateway.body import MAX_BYTES, MAX_MESSAGES, decode_body
from toolwire.gateway.failures import Failure, FailureCode, log
from toolwire.gateway.store.base import Record, Store, StoreError, chained
from toolwire.json_text import Json

MAX_ITEMS = 3 * MAX_MESSAGES  # Of a conversation that is stored. Several items can make one message.

# Every stored value is this, and then JSON. A new version must still read the earlier ones.
_VERSION = b"v1 "
_WHY_GONE = "It has expired, was deleted, was made with `store` set to false, or is in another gateway's store."
_SEND_HISTORY = "Send the whole conversation in `input`."


@dataclass(frozen=True, slots=True)
class ExpandedRequest:
    request: ApiRequest
    conversation: list[Json] | None = None  # Its whole input, if its response is to be stored.
    whole_body: Json | None = None  # If it refers to stored items, the body that has them in their place.


class StoredResponses:
    def __init__(self, store: Store) -> None:
        self._store = store

    def read_request(self, body: Json) -> ExpandedRequest:
        """A field of the wrong type is left for the reader to refuse."""
        given = body.get("input")
        if not isinstance(given, str | list | None):
            return ExpandedRequest(read_request(body))
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given or []
        history = self._history(body.get("previous_response_id"))
        resolved = self._resolved(items, MAX_BYTES - sum(map(len, history)))
        conversation = [*map(_unpacked, history), *resolved]
        whole_body = body | {"input": conversation} if conversation else body
        try:
            request = read_request(whole_body)
        except InputError as error:
            if not history or "input[" not in str(error):
                raise
            raise InputError(f"{error} The request's own items are counted from {len(history)}.") from None
        refers = bool(history) or resolved != items
        return ExpandedRequest(request, conversation if request.store else None, whole_body if refers else None)

    def save(self, conversation: list[Json], response: Json) -> None:
        """If that fails, the response is changed to say so. Most clients never ask for it again."""
        try:
            self._store.save(_record(conversation, response))
        except StoreError as error:
            log.warning("A response was not stored: %r", str(error))
            note = f"This response was not stored, so no later request can refer to it. {error}"
            fields = response.setdefault("toolwire", {"problems": [], "notes": []})
            fields["notes"] = [*fields["notes"], note]
            response["store"] = False

    def get(self, id: str) -> bytes:
        data = self._store.response(id)
        if data is None:
            raise _not_found(id)
        return _json_of(data)

    def delete(self, id: str) -> bytes:
        if not self._store.delete(id):
            raise _not_found(id)
        return encode_json({"id": id, "object": "response.deleted", "deleted": True})

    def _history(self, id: object) -> list[bytes]:
        if not id or not isinstance(id, str):
            return []
        history = self._store.history(id)
        if history is None:
            message = f"Previous response with id {_shown(id)} not found. {_WHY_GONE} {_SEND_HISTORY}"
            raise Failure(FailureCode.PREVIOUS_RESPONSE_NOT_FOUND, message)
        return history

    def _resolved(self, items: list[Json], room: int) -> list[Json]:
        """With each reference replaced by its item. `room` is how many bytes those may come to."""
        references = {index: id for index, item in enumerate(items) if (id := _referred_id(item, index))}
        if len(references) > MAX_ITEMS:
            raise InputError(f"The request refers to {len(references)} items, and the limit is {MAX_ITEMS}.")
        _check_room(room)
        found = self._store.items(list(dict.fromkeys(references.values())), room) if references else {}
        _check_room(room - sum(len(found.get(id, b"")) for id in references.values()))
        resolved = list(items)
        for index, id in references.items():
            if id not in found:
                advice = f"Set `store` to false. {_SEND_HISTORY}"
                raise InputError(f"input[{index}]: Item with id {_shown(id)} not found. {_WHY_GONE} {advice}")
            resolved[index] = _unpacked(found[id])
        return resolved


def _referred_id(item: object, index: int) -> str | None:
    """A reference may leave its type out."""
    if not isinstance(item, dict):
        return None
    id = item.get("id")
    if item.get("type") != "item_reference" and (item.get("type") or item.get("role") or not id):
        return None
    if not id or not isinstance(id, str):
        raise InputError(f"input[{index}] is an `item_reference`, and needs an item's `id` as a string.")
    return id


def _check_room(room: int) -> None:
    if room < 0:
        # As an overflow, since that is what makes a client shorten its history.
        message = f"prompt is too long: the stored items that it names are larger than {MAX_BYTES >> 20} MiB."
        raise Failure(FailureCode.CONTEXT_LENGTH_EXCEEDED, message)


def _record(conversation: Sequence[Json], response: Json) -> Record:
    output = {item["id"]: _packed(item) for item in response["output"]}
    if len(conversation) + len(output) > MAX_ITEMS:
        raise StoreError(f"The conversation has more than {MAX_ITEMS} items.")
    history = chained([*map(_packed, conversation), *output.values()])
    return Record(response["id"], _packed(response), output, history)


def _packed(value: Json) -> bytes:
    return _VERSION + encode_json(value)


def _unpacked(data: bytes) -> Json:
    item, _ = decode_body(_json_of(data))  # As if the client had sent it: a model can write a lone surrogate.
    return item


def _json_of(data: bytes) -> bytes:
    if not data.startswith(_VERSION):
        raise StoreError("A later release of toolwire stored this. Upgrade every gateway that shares the store.")
    return data.removeprefix(_VERSION)


def _not_found(id: str) -> Failure:
    return Failure(FailureCode.NOT_FOUND, f"Response with id {_shown(id)} not found. {_WHY_GONE}")


def _shown(id: str) -> str:
    return repr(id[:100])
