"""A connection whose wait for an answer ends once the watch finds the server down."""

import time
from typing import Any

import psycopg
from psycopg.abc import PQGen

from catalog.common.outages import Outage
from geo_site.postgresql.watch import SUSPECT_SECONDS, watch


class Connection(psycopg.Connection[Any]):
    def wait(self, gen: PQGen[Any], *arguments: Any, **options: Any) -> Any:
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, steps: PQGen[Any]) -> PQGen[Any]:
        """The driver's steps, which it also resumes ten times a second while nothing arrives."""
        started = time.monotonic()
        try:
            wanted = next(steps)
            while True:
                if not (ready := (yield wanted)) and time.monotonic() - started > SUSPECT_SECONDS:
                    watch.suspect()
                    if watch.is_down and watch.may_give_up:
                        self.pgconn.finish()
                        raise psycopg.OperationalError(Outage.DOWN.value)
                wanted = steps.send(ready)
        except StopIteration as end:
            watch.answered_at = time.monotonic()
            return end.value
