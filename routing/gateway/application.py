"""The gateway as an ASGI application. A call takes a thread while it computes, and none while it waits."""

import asyncio
from collections.abc import Callable
from functools import partial

from django.utils.translation import gettext as _

from catalog.common.outages import Outage
from catalog.common.resumable import Wait
from catalog.common.thread_pool import Threads
from routing.gateway.admission import Admission, Place
from routing.gateway.endpoints import Incoming
from routing.gateway.errors import Refusal
from routing.gateway.exchange import Message, Receive, Response, Send
from routing.gateway.urls import resolve

# The server has buffered this much anyway. A longer body is read only once its key has been accepted.
SMALL_BODY_BYTES = 2**16
BUSY_RETRY_SECONDS = 1


class Gateway:
    """`known_outage` says, without waiting, why a call would only wait for the database in vain."""

    def __init__(
        self, threads: Threads, admission: Admission, known_outage: Callable[[], Outage | None] = lambda: None
    ) -> None:
        self._threads, self._admission, self._known_outage = threads, admission, known_outage

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        request = Incoming(scope, receive, send, asyncio.get_running_loop())
        endpoint, parts = resolve(scope["path"])
        try:
            if request.length is not None and request.length <= SMALL_BODY_BYTES:
                await request.read()
            if outage := self._known_outage():
                raise Refusal.during(outage)
            key = hash((request.headers.get("Authorization"), request.headers.get("X-Api-Key")))
            if (place := self._admission.enter(key)) is None:
                raise self._busy()
        except Refusal as refusal:
            return await endpoint.refuse(request, refusal).send_to(request)

        try:
            try:
                work = endpoint.respond(request, parts, partial(self._assign, place))
                ending = await self._threads.finish(work, place.owner)
            finally:
                # The stream refers to its request, and a reference cycle would wait for the collector.
                if stream := vars(request).pop("stream", None):
                    stream.stop_keeping_alive()
            if isinstance(ending, Response):
                await ending.send_to(request)
            elif isinstance(ending, Refusal) and not (stream and stream.has_begun):
                await endpoint.refuse(request, ending).send_to(request)
            else:
                await stream.end(ending)
        finally:
            self._admission.leave(place)

    def _assign(self, place: Place, tenant: str) -> Wait | None:
        async def assign() -> None:
            if not self._admission.assign(place, tenant):
                raise self._busy()

        return None if tenant == place.owner else assign()

    def _busy(self) -> Refusal:
        message = _("This server is at its limit of %(limit)d calls in flight. Try again shortly.")
        words = message % {"limit": self._admission.limit}
        return Refusal(429, "too_many_calls", words, retry_after=BUSY_RETRY_SECONDS)
