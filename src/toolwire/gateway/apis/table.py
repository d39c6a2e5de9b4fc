"""The three APIs, as the routes see them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from toolwire.gateway.apis.chat import reply as chat_reply
from toolwire.gateway.apis.chat import request as chat_request
from toolwire.gateway.apis.messages import reply as messages_reply
from toolwire.gateway.apis.messages import request as messages_request
from toolwire.gateway.apis.openai import reply as openai_reply
from toolwire.gateway.apis.reading import ApiRequest
from toolwire.gateway.apis.responses import reply as responses_reply
from toolwire.gateway.apis.responses import request as responses_request
from toolwire.gateway.apis.writing import Reply
from toolwire.gateway.failures import Failure
from toolwire.json_text import Json

R = TypeVar("R", bound=ApiRequest)


@dataclass(frozen=True, slots=True)
class Api(Generic[R]):
    name: str  # As the metrics have it.
    read_request: Callable[[Json], R]
    new_reply: Callable[[R, str], Reply]  # From the request, and the model's name to reply under.
    error_body: Callable[[Failure], Json]  # Goes with an error status.


CHAT = Api("chat", chat_request.read_request, chat_reply.ChatReply, openai_reply.error_body)
RESPONSES = Api("responses", responses_request.read_request, responses_reply.ResponsesReply, openai_reply.error_body)
MESSAGES = Api("messages", messages_request.read_request, messages_reply.MessagesReply, messages_reply.error_body)
APIS: dict[str, Api[Any]] = {CHAT.name: CHAT, RESPONSES.name: RESPONSES, MESSAGES.name: MESSAGES}
