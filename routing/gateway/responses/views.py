"""The views of the Responses API."""

from catalog.common.resumable import Resumable
from routing.gateway.codec import Answer
from routing.gateway.endpoints import Ending, Incoming, keyed
from routing.gateway.exchange import Response
from routing.gateway.responses import storage
from routing.gateway.responses.codec import ResponsesCodec
from routing.gateway.views import answered


@keyed("POST", logged_as="responses")
def create(request: Incoming, tenant: str) -> Resumable[Ending]:
    history = storage.History(tenant)
    codec = ResponsesCodec(request.document, history.items_of)

    def store(answer: Answer) -> None:
        history.store(codec.whole(answer))

    return answered(request, codec, tenant, store if codec.body.store else None)


@keyed("GET, DELETE")
def stored(request: Incoming, tenant: str, name: str) -> Response:
    if request.method == "GET" and (response := storage.find(name, tenant)):
        return Response(response)
    if request.method == "DELETE" and storage.delete(name, tenant):
        return Response({"id": name, "object": "response", "deleted": True})
    raise storage.not_found()
