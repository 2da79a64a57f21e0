"""The gateway's side of HTTP: keys, bodies, headers and errors, for every format."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import wraps
from typing import Any
from urllib.parse import quote

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponseBase, JsonResponse, StreamingHttpResponse
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt

from catalog.common import resumable
from catalog.common.locks import release_connection
from catalog.common.money import plain
from catalog.wire.vocabulary import Json
from finops.identity import keys
from finops.identity.actors import Actor
from finops.metering.holds import Labels
from routing.gateway import choosing, embeddings, names, snapshots
from routing.gateway.answer_store import AnswerStore
from routing.gateway.calling import GatewayCall
from routing.gateway.codec import Answer, Codec, Opening
from routing.gateway.conversation import Conversation
from routing.gateway.errors import Refusal
from routing.gateway.fields import document_in, validated
from routing.gateway.messages import replies as anthropic
from routing.gateway.messages.codec import MessagesCodec
from routing.gateway.patience import Patience
from routing.gateway.recording import Record, has_room_for_refusal_of
from routing.gateway.reusing import ReusingCall
from routing.gateway.snapshots import Snapshot
from routing.gateway.streaming import Stream
from routing.gateway.tags import labels_for
from routing.models.calls import new_request_id

View = Callable[..., HttpResponseBase]

# As at Anthropic. The largest PDF takes 27 MB in base64.
MOST_BODY_MB = 32
LONGEST_HEADER = 1000
PERSONAL_DATA = "X-Geo-Personal-Data"
# Of a call that its key's limits turn away, no more is read to find its labels.
MOST_REFUSED_BYTES = 2**20
# The last keeps nginx from holding a stream back.
HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff", "X-Accel-Buffering": "no"}


class KeyedRequest(HttpRequest):
    """The type of a request whose key has been accepted."""

    actor: Actor
    snapshot: Snapshot
    record: Record


def keyed(
    method: str | None, error: Callable[[Refusal], Json] | None = None, logged_as: str = ""
) -> Callable[[View], View]:
    """Wrap a view: pass it the key's tenant. Errors take `error`'s shape, or the caller's.

    `logged_as` is the format, for a view whose calls go into the log.
    """

    def guard(view: View) -> View:
        @wraps(view)
        def guarded(request: KeyedRequest, **parts: str) -> HttpResponseBase:
            request_id = new_request_id()
            try:
                request.actor, request.snapshot = actor, _snapshot = _authenticated(request)
                request.record = Record(logged_as, _labels_of(actor), actor.keeps_calls, request_id)
                if method and request.method not in method.split(", "):
                    raise Refusal(405, "method_not_allowed", _("Use %(method)s here.") % {"method": method})
                response = view(request, request.record.labels.tenant, **parts)
            except Exception as problem:
                refusal = Refusal.of(problem)
                if logged_as and (record := _record_of(request, problem, logged_as, request_id)):
                    record.fail(refusal, request.headers)
                write = error or (anthropic.error if _speaks_anthropic(request) else Refusal.as_json)
                response = json_response(write(refusal), _headers_of(refusal, method), refusal.status)
            # OpenAI's clients read the first, and Anthropic's the second.
            response["X-Request-Id"] = response["Request-Id"] = request_id
            return response

        return csrf_exempt(login_not_required(guarded))

    return guard


def answering(format: type[Codec], name: str) -> View:
    """The view that answers calls in one format."""

    @keyed("POST", format.error, name)
    def answer(request: KeyedRequest, tenant: str) -> HttpResponseBase:
        return answered(request, format(document(request)), tenant)

    return answer


def answered(
    request: KeyedRequest, codec: Codec, tenant: str, on_answer: Callable[[Answer], object] | None = None
) -> HttpResponseBase:
    """Make the call that a codec has read, and write its answer."""
    asked, record, store = codec.call, request.record, _store_for(request)
    _check_model(request, asked.model)
    record.labels = labels_for(tenant, request.actor.name, request.headers, asked.end_users, asked.job_code)
    record.asked_model, record.is_streamed = asked.model, asked.stream
    parts = Conversation(codec, tenant), record, request.snapshot, Patience.of(request.headers)
    call = ReusingCall(*parts, store) if store else GatewayCall(*parts)
    call.on_answer = on_answer
    if asked.stream:
        stream = Stream(call, codec)
        headers = HEADERS | _facts(stream.opening) | _reuse_of(store, record) if stream.opening else HEADERS
        return StreamingHttpResponse(stream, content_type="text/event-stream", headers=headers)
    whole = resumable.run(call.answer())
    facts = _facts(whole.opening) | {"X-Geo-Cost-Usd": plain(whole.cost)} | _reuse_of(store, record)
    return json_response(codec.whole(whole), facts)


@keyed("POST", anthropic.error)
def count_tokens(request: KeyedRequest, tenant: str) -> HttpResponseBase:
    """Estimate a prompt's tokens at the model that would get it first. No provider is asked."""
    conversation = Conversation(MessagesCodec({**document(request), "max_tokens": 1}), tenant)
    _check_model(request, conversation.call.model)
    if not (options := choosing.route_for(conversation, request.snapshot).options):
        message = _("No model can take this call: %(why)s.") % {"why": _("no provider is set up for it")}
        raise Refusal(503, "no_model_available", message)
    return json_response({"input_tokens": options[0].quote.likely_input})


@keyed("POST", logged_as="embeddings")
def embed(request: KeyedRequest, tenant: str) -> HttpResponseBase:
    asked = validated(embeddings.Embeddings, document(request))
    _check_model(request, asked.model)
    job_code = (asked.metadata or {}).get("job_code")
    record, store = request.record, _store_for(request)
    record.labels = labels_for(tenant, request.actor.name, request.headers, {"user": asked.user}, job_code)
    record.asked_model = asked.model
    vectors = resumable.run(embeddings.vectors_for(asked, record, request.snapshot.policy, store))
    facts = {"X-Geo-Model": vectors.model, "X-Geo-Cost-Usd": plain(vectors.cost)} | _reuse_of(store, record)
    if vectors.personal_data:
        facts[PERSONAL_DATA] = vectors.personal_data
    return json_response(embeddings.reply(asked, vectors), facts)


@keyed("GET")
def models(request: KeyedRequest, tenant: str, name: str | None = None) -> HttpResponseBase:
    policy = request.snapshot.policy
    if name:
        _check_model(request, name)
        owners = {name: names.owner_of(name, policy, tenant)}
    else:
        owners = names.only_listed(names.all_on_offer(policy, tenant), request.actor.models, policy)
    if _speaks_anthropic(request):
        return json_response(anthropic.model(name) if name else anthropic.models([*owners]))
    listed = [{"id": each, "object": "model", "created": 0, "owned_by": by} for each, by in owners.items()]
    return json_response(listed[0] if name else {"object": "list", "data": listed})


@keyed(None)
def elsewhere(request: KeyedRequest, tenant: str, rest: str) -> HttpResponseBase:
    calls = "/v1/chat/completions, /v1/responses, /v1/messages, /v1/embeddings"
    message = _("The gateway serves GET /v1/models, and POST at %(paths)s.") % {"paths": calls}
    raise Refusal(404, "unknown_url", message)


def document(request: KeyedRequest) -> dict[str, Any]:
    """The body, as a JSON object."""
    release_connection()  # The client may be slow to send.
    # Django reads nothing of a chunked body, which states no length.
    source = request.META["wsgi.input"] if "HTTP_TRANSFER_ENCODING" in request.META else request
    body = source.read(MOST_BODY_MB * 2**20 + 1)
    if len(body) > MOST_BODY_MB * 2**20:
        message = _("A request may take at most %(size)d MB.") % {"size": MOST_BODY_MB}
        raise Refusal(413, "request_too_large", message)
    if hasattr(request, "snapshot") and not request.snapshot.conditions.are_fresh:
        request.snapshot = snapshots.read(request.record.labels.tenant, request.actor.name)
    request.record.note_body(body)
    request.record.document = document_in(body)
    return request.record.document


def json_response(data: Json, headers: Mapping[str, str] | None = None, status: int = 200) -> JsonResponse:
    response = JsonResponse(data, status=status, headers={**HEADERS, **(headers or {})})
    response["Content-Length"] = len(response.content)
    return response


def _check_model(request: KeyedRequest, name: str) -> None:
    if listed := request.actor.models:
        names.check_is_listed(name, listed, request.snapshot.policy)


def _speaks_anthropic(request: HttpRequest) -> bool:
    return "HTTP_ANTHROPIC_VERSION" in request.META


def _authenticated(request: HttpRequest) -> tuple[Actor, Snapshot]:
    bearer, api_key = request.headers.get("Authorization"), request.headers.get("X-Api-Key")
    try:
        return snapshots.authenticate(bearer or (api_key and f"Bearer {api_key}"))
    except keys.Unauthenticated:
        if not (bearer and api_key):
            raise
    # Anthropic's clients send both if both are set, and one of them is often a provider's key.
    return snapshots.authenticate(f"Bearer {api_key}")


def _labels_of(actor: Actor) -> Labels:
    (tenant,) = actor.tenants
    return Labels(tenant, "gateway", actor.name)


def _record_of(request: KeyedRequest, problem: Exception, format: str, request_id: str) -> Record | None:
    """The record of a request that has failed. One with an unknown key has none, as it is no tenant's."""
    if not isinstance(problem, keys.KeyProblem):
        return getattr(request, "record", None)
    if problem.actor is None or not has_room_for_refusal_of(problem.actor.name):
        return None
    request.record = Record(format, _labels_of(problem.actor), False, request_id)
    with suppress(Refusal, ValueError, OSError):
        if 0 < int(request.headers.get("Content-Length", "")) <= MOST_REFUSED_BYTES:
            document(request)
    return request.record


def _store_for(request: KeyedRequest) -> AnswerStore | None:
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


def _headers_of(refusal: Refusal, method: str | None) -> dict[str, str]:
    headers = {
        "Retry-After": refusal.retry_after,
        "WWW-Authenticate": refusal.status == 401 and "Bearer",
        "Allow": refusal.status == 405 and method,
    }
    return {name: str(value) for name, value in headers.items() if value}
