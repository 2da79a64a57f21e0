"""What every view of the gateway has around it: the key, the body, and errors in the caller's format."""

from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from catalog.common.resumable import Resumable, Wait
from catalog.wire.vocabulary import Json
from finops.identity import keys
from finops.identity.actors import Actor
from finops.metering.holds import Labels
from routing.gateway import snapshots
from routing.gateway.codec import Answer
from routing.gateway.errors import Refusal
from routing.gateway.exchange import CLIENT_LEFT, Request, Response
from routing.gateway.fields import document_in
from routing.gateway.messages import replies as anthropic
from routing.gateway.recording import Record, has_room_for_refusal_of
from routing.gateway.snapshots import Snapshot
from routing.gateway.streaming import Stream

# Of a call that its key's limits turn away, no more is read to find its labels.
MOST_REFUSED_BYTES = 2**20

# A view that streams ends with its answer.
Ending = Response | Answer
View = Callable[..., Response | Resumable[Ending]]


class Incoming(Request):
    # Set once its key has been accepted, and for a POST once its body has been read.
    actor: Actor
    snapshot: Snapshot
    record: Record
    document: dict[str, Any]
    stream: Stream | None = None


@dataclass(frozen=True)
class Endpoint:
    view: View
    methods: str | None
    # The shape of errors. None leaves it to the caller's headers.
    error: Callable[[Refusal], Json] | None
    # The format, for a view whose calls go into the log.
    logged_as: str

    def respond(
        self, request: Incoming, parts: tuple[str, ...], on_tenant: Callable[[str], Wait | None]
    ) -> Resumable[Ending | Refusal]:
        if CLIENT_LEFT in request.scope:  # It gave up in the queue, so no one would read a paid answer.
            return Refusal(400, "incomplete_request", "")
        try:
            actor, request.snapshot = _authenticated(request)
            request.actor = actor
            labels = _labels_of(actor)
            if wait := on_tenant(labels.tenant):
                yield wait
            request.record = Record(self.logged_as, labels, actor.keeps_calls, request.id)
            if self.methods and request.method not in self.methods.split(", "):
                message = _("Use %(method)s here.") % {"method": self.methods}
                raise Refusal(405, "method_not_allowed", message)
            if self.methods == "POST":
                yield from _read_document(request)
                if not request.snapshot.conditions.are_fresh:
                    request.snapshot = snapshots.read(labels.tenant, actor.name)
            ending = self.view(request, labels.tenant, *parts)
            return (yield from ending) if isinstance(ending, Generator) else ending
        except Exception as problem:
            return (yield from _failed(request, problem, self.logged_as))

    def refuse(self, request: Request, refusal: Refusal) -> Response:
        write = self.error or (anthropic.error if speaks_anthropic(request) else Refusal.as_json)
        headers = {
            "Retry-After": refusal.retry_after,
            "WWW-Authenticate": refusal.status == 401 and "Bearer",
            "Allow": refusal.status == 405 and self.methods,
        }
        given = {name: str(value) for name, value in headers.items() if value}
        return Response(write(refusal), given, refusal.status)


def keyed(
    methods: str | None, error: Callable[[Refusal], Json] | None = None, logged_as: str = ""
) -> Callable[[View], Endpoint]:
    """Make an endpoint of a view, which is passed the request and its key's tenant."""
    return lambda view: Endpoint(view, methods, error, logged_as)


def speaks_anthropic(request: Request) -> bool:
    return "anthropic-version" in request.headers


def _read_document(request: Incoming) -> Resumable[None]:
    if request.body is None:
        yield request.read()
    body, request.body = request.body or b"", None
    request.record.note_body(body)
    request.document = request.record.document = document_in(body)


def _authenticated(request: Request) -> tuple[Actor, Snapshot]:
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


def _failed(request: Incoming, problem: Exception, format: str) -> Resumable[Refusal]:
    refusal = Refusal.of(problem)
    if format and (record := (yield from _record_of(request, problem, format))):
        record.fail(refusal, request.headers)
    return refusal


def _record_of(request: Incoming, problem: Exception, format: str) -> Resumable[Record | None]:
    """The record of a request that has failed. One with an unknown key has none, as it is no tenant's."""
    if not isinstance(problem, keys.KeyProblem):
        return getattr(request, "record", None)
    if problem.actor is None or not has_room_for_refusal_of(problem.actor.name):
        return None
    request.record = Record(format, _labels_of(problem.actor), False, request.id)
    if 0 < (request.length or 0) <= MOST_REFUSED_BYTES:
        with suppress(Refusal):
            yield from _read_document(request)
    return request.record
