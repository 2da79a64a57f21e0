"""The gateway's paths, which are resolved without Django."""

from routing.gateway import views
from routing.gateway.chat.codec import ChatCodec
from routing.gateway.endpoints import Endpoint
from routing.gateway.messages.codec import MessagesCodec
from routing.gateway.responses import views as responses

PREFIX = "/v1/"
PATHS = {
    "/v1/chat/completions": views.answering(ChatCodec, "chat"),
    "/v1/responses": responses.create,
    "/v1/messages": views.answering(MessagesCodec, "messages"),
    "/v1/messages/count_tokens": views.count_tokens,
    "/v1/embeddings": views.embed,
    "/v1/models": views.models,
}


def resolve(path: str) -> tuple[Endpoint, tuple[str, ...]]:
    """The endpoint, and what its view is given of the path."""
    if endpoint := PATHS.get(path):
        return endpoint, ()
    match path.removeprefix(PREFIX).split("/", 1):
        case ["models", name] if name:
            return views.models, (name,)
        case ["responses", name] if name and "/" not in name:
            return responses.stored, (name,)
    return views.elsewhere, ()
