"""The gateway's views, for every format."""

from collections.abc import Callable
from urllib.parse import quote

from django.utils.translation import gettext as _

from catalog.common.money import plain
from catalog.common.resumable import Resumable
from routing.gateway import choosing, embeddings, names
from routing.gateway.answer_store import AnswerStore
from routing.gateway.calling import GatewayCall
from routing.gateway.codec import Answer, Codec, Opening
from routing.gateway.conversation import Conversation
from routing.gateway.endpoints import Ending, Endpoint, Incoming, keyed, speaks_anthropic
from routing.gateway.errors import Refusal
from routing.gateway.exchange import Response
from routing.gateway.fields import validated
from routing.gateway.messages import replies as anthropic
from routing.gateway.messages.codec import MessagesCodec
from routing.gateway.patience import Patience
from routing.gateway.recording import Record
from routing.gateway.reusing import ReusingCall
from routing.gateway.streaming import Stream
from routing.gateway.tags import labels_for

LONGEST_HEADER = 1000
PERSONAL_DATA = "X-Geo-Personal-Data"


def answering(format: type[Codec], name: str) -> Endpoint:
    """The view that answers calls in one format."""

    @keyed("POST", format.error, name)
    def answer(request: Incoming, tenant: str) -> Resumable[Ending]:
        return answered(request, format(request.document), tenant)

    return answer


def answered(
    request: Incoming, codec: Codec, tenant: str, on_answer: Callable[[Answer], object] | None = None
) -> Resumable[Ending]:
    """Make the call that a codec has read, and write its answer."""
    asked, record, store = codec.call, request.record, _store_for(request)
    _check_model(request, asked.model)
    record.labels = labels_for(tenant, request.actor.name, request.headers, asked.end_users, asked.job_code)
    record.asked_model, record.is_streamed = asked.model, asked.stream
    parts = Conversation(codec, tenant), record, request.snapshot, Patience.of(request.headers)
    call = ReusingCall(*parts, store) if store else GatewayCall(*parts)
    call.on_answer = on_answer
    if asked.stream:
        request.stream = Stream(
            request, call, codec, lambda opening: _facts(opening) | _reuse_of(store, record)
        )
        return (yield from call.answer(request.stream.tell))
    whole = yield from call.answer()
    facts = _facts(whole.opening) | {"X-Geo-Cost-Usd": plain(whole.cost)} | _reuse_of(store, record)
    return Response(codec.whole(whole), facts)


@keyed("POST", anthropic.error)
def count_tokens(request: Incoming, tenant: str) -> Response:
    """Estimate a prompt's tokens at the model that would get it first. No provider is asked."""
    conversation = Conversation(MessagesCodec({**request.document, "max_tokens": 1}), tenant)
    _check_model(request, conversation.call.model)
    if not (options := choosing.route_for(conversation, request.snapshot).options):
        message = _("No model can take this call: %(why)s.") % {"why": _("no provider is set up for it")}
        raise Refusal(503, "no_model_available", message)
    return Response({"input_tokens": options[0].quote.likely_input})


@keyed("POST", logged_as="embeddings")
def embed(request: Incoming, tenant: str) -> Resumable[Ending]:
    asked = validated(embeddings.Embeddings, request.document)
    _check_model(request, asked.model)
    job_code = (asked.metadata or {}).get("job_code")
    record, store = request.record, _store_for(request)
    record.labels = labels_for(tenant, request.actor.name, request.headers, {"user": asked.user}, job_code)
    record.asked_model = asked.model
    vectors = yield from embeddings.vectors_for(asked, record, request.snapshot.policy, store)
    facts = {"X-Geo-Model": vectors.model, "X-Geo-Cost-Usd": plain(vectors.cost)} | _reuse_of(store, record)
    if vectors.personal_data:
        facts[PERSONAL_DATA] = vectors.personal_data
    return Response(embeddings.reply(asked, vectors), facts)


@keyed("GET")
def models(request: Incoming, tenant: str, name: str | None = None) -> Response:
    policy = request.snapshot.policy
    if name:
        _check_model(request, name)
        owners = {name: names.owner_of(name, policy, tenant)}
    else:
        owners = names.only_listed(names.all_on_offer(policy, tenant), request.actor.models, policy)
    if speaks_anthropic(request):
        return Response(anthropic.model(name) if name else anthropic.models([*owners]))
    listed = [{"id": each, "object": "model", "created": 0, "owned_by": by} for each, by in owners.items()]
    return Response(listed[0] if name else {"object": "list", "data": listed})


@keyed(None)
def elsewhere(request: Incoming, tenant: str) -> Response:
    calls = "/v1/chat/completions, /v1/responses, /v1/messages, /v1/embeddings"
    message = _("The gateway serves GET /v1/models, and POST at %(paths)s.") % {"paths": calls}
    raise Refusal(404, "unknown_url", message)


def _check_model(request: Incoming, name: str) -> None:
    if listed := request.actor.models:
        names.check_is_listed(name, listed, request.snapshot.policy)


def _store_for(request: Incoming) -> AnswerStore | None:
    if not request.actor.reuses_answers:
        return None
    return AnswerStore(request.record, request.snapshot, request.headers.get("Cache-Control", ""))


def _reuse_of(store: AnswerStore | None, record: Record) -> dict[str, str]:
    if store is None:
        return {}
    saved = record.details.get("saved_usd")
    return {"X-Geo-Cache": store.verdict} | ({"X-Geo-Saved-Usd": saved} if saved else {})


def _facts(opening: Opening) -> dict[str, str]:
    facts = {"X-Geo-Model": opening.model}
    if opening.personal_data:
        facts[PERSONAL_DATA] = opening.personal_data
    if opening.dropped:  # A name may be the caller's own text.
        facts["X-Geo-Dropped"] = ", ".join(quote(name, "[]:") for name in opening.dropped)[:LONGEST_HEADER]
    return facts
