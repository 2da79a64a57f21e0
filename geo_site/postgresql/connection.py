"""A connection that knows when it needs a ping, and stops waiting once the watch finds the server down."""

import select
import time
from typing import Any, Self

import psycopg
from psycopg.abc import PQGen

from catalog.common.outages import Outage
from geo_site.postgresql.watch import SUSPECT_SECONDS, watch

# A connection that has answered this lately is trusted, unless the server has since hung up.
TRUSTED_SECONDS = 10


class Connection(psycopg.Connection[Any]):
    _answered_at = 0.0

    @classmethod
    def connect(cls, *arguments: Any, **options: Any) -> Self:
        try:
            return super().connect(*arguments, **options)
        except psycopg.OperationalError:
            watch.suspect()  # Those who wait patiently for the pool would never ask.
            raise

    def is_usable(self) -> bool:
        """For an idle connection. It takes a round trip only where there is reason to doubt."""
        try:
            news = select.poll()
            news.register(self.pgconn.socket, select.POLLIN)
            if news.poll(0) or time.monotonic() - self._answered_at > TRUSTED_SECONDS:
                self.autocommit = True
                self.execute("")
        except psycopg.Error:
            self.pgconn.finish()
            return False
        return True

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
            watch.answered_at = self._answered_at = time.monotonic()
            return end.value
