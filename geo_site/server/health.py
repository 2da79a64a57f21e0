"""`/healthz`: whether a call could be metered now, which is found by making a write like its own."""

import logging
import threading
import time
from uuid import uuid4

from django.contrib.sessions.models import Session
from django.db import connection
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from catalog.common import sql
from catalog.common.locks import MONEY, is_urgent, locked
from catalog.common.outages import Outage, outage_behind
from geo_site.pages.middleware import Handler

# A verdict stands this long, so that any number of probes make one write a second.
FRESH_SECONDS = 1.0
# No one waits longer for a verdict. A write that is still under way then fails only if no other moves.
ANSWER_SECONDS, STILL_SECONDS = 1.6, 1.4
LONGEST_WRITE_SECONDS = 10
# A disk with room for one small row may have none for a call. On PostgreSQL the bulk goes to a temporary
# file, which leaves nothing to vacuum.
BULK_BYTES = 2**17
SPILL = "SET LOCAL work_mem = '64kB'", "SELECT count(*) FROM generate_series(1, 10000)"

log = logging.getLogger(__name__)


class Trial(threading.Thread):
    """One write, on a thread of its own since it may hang."""

    def __init__(self, earlier: Outage | None) -> None:
        super().__init__(name="health", daemon=True)
        self.outage, self.started_at, self.ended_at = earlier, time.monotonic(), 0.0

    def run(self) -> None:
        try:
            _write()
            self.outage = None
        except Exception as error:
            outage = outage_behind(error) or Outage.DOWN
            if outage is not self.outage:
                log.error("Calls cannot be metered: %s", error)
            self.outage = outage
        finally:
            self.ended_at = time.monotonic()
            connection.close()

    def verdict(self, may_wait: bool) -> Outage | None:
        left = max(0.0, self.started_at + ANSWER_SECONDS - time.monotonic())
        if may_wait:
            self.join(left)
        if self.ended_at or (left and not may_wait):
            return self.outage
        stall = connection.stall(STILL_SECONDS)  # type: ignore[attr-defined]
        is_overdue = time.monotonic() - self.started_at > LONGEST_WRITE_SECONDS
        return stall or (Outage.LOCKED if is_overdue else self.outage)


class Health:
    def __init__(self) -> None:
        self._trial: Trial | None = None
        self._guard = threading.Lock()

    def outage(self, *, may_wait: bool = True) -> Outage | None:
        """Why no call can be metered, if so. It waits for under 2 seconds, and takes no connection."""
        with self._guard:
            trial = self._trial
            if trial is None or 0 < trial.ended_at < time.monotonic() - FRESH_SECONDS:
                trial = self._trial = Trial(trial.outage if trial else None)
                trial.start()
        return trial.verdict(may_wait)


health = Health()


def answer_probes(get_response: Handler) -> Handler:
    """Middleware, since a probe has no session, and may call by an address that is no allowed host."""

    def respond(request: HttpRequest) -> HttpResponse:
        if request.path_info != "/healthz":
            return get_response(request)
        status, text = (503, outage.value) if (outage := health.outage()) else (200, "ok")
        response = HttpResponse(f"{text}\n", "text/plain", status, headers={"Cache-Control": "no-store"})
        response._has_been_logged = True  # type: ignore[attr-defined]  # The cause is logged once, not each probe.
        return response

    return respond


def _write() -> None:
    """Wait for the lock that calls take. Then add a row and delete it, with a durable commit."""
    is_sqlite = connection.vendor == "sqlite"
    is_urgent.set(is_sqlite)  # On PostgreSQL it would gain nothing, and wait for a server that is down.
    if not is_sqlite:
        with locked(MONEY):
            pass
    with locked():
        row = Session.objects.create(
            pk=uuid4().hex, session_data="-" * BULK_BYTES * is_sqlite, expire_date=timezone.now()
        )
        row.delete()
        for statement in () if is_sqlite else SPILL:
            sql.change(statement, [])
