"""Django's backend, with a wait for the pool that ends once the watch finds the server down."""

import time
from functools import partial
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import PoolTimeout

from catalog.common.outages import Outage, OutageError, patiently
from geo_site.postgresql.watch import SILENT_SECONDS, SUSPECT_SECONDS, watch


class DatabaseWrapper(base.DatabaseWrapper):
    def fail_fast(self) -> None:
        """Have this whole process give up on a server that is down, but where it waits `patiently`."""
        watch.start(partial(psycopg.connect, **self.get_connection_params()))

    def stall(self, seconds: float) -> Outage | None:
        """Why a write has waited this long, or None if the server is working for others meanwhile."""
        if watch.is_down:
            return Outage.DOWN
        return Outage.LOCKED if time.monotonic() - watch.answered_at > seconds else None

    def get_new_connection(self, conn_params: Any) -> Any:
        if not (self.pool and watch.may_give_up):
            return super().get_new_connection(conn_params)
        self.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        self.pool.open()
        started = time.monotonic()
        while (waited := time.monotonic() - started) < self.pool.timeout:
            watch.give_up_if_down()
            try:
                return self.pool.getconn(SUSPECT_SECONDS if waited < 2 * SILENT_SECONDS else SILENT_SECONDS)
            except PoolTimeout:
                watch.suspect()
        raise OutageError(Outage.BUSY)

    def _commit(self) -> Any:
        with patiently():  # Whoever gave up on a commit would not know whether it was made.
            return super()._commit()  # type: ignore[misc]
