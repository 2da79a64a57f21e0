"""Django's backend, with fewer round trips, and no wait for a server that the watch finds down."""

import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import psycopg
from django.db import Error
from django.db.backends.postgresql import base
from psycopg_pool import PoolTimeout

from catalog.common import commits
from catalog.common.outages import Outage, OutageError, patiently
from geo_site.postgresql import sending
from geo_site.postgresql.watch import SILENT_SECONDS, SUSPECT_SECONDS, watch


class DatabaseWrapper(base.DatabaseWrapper):
    # False for a thread that must never queue for the pool. It keeps a connection of its own.
    is_pooled = True

    @property
    def pool(self) -> Any:
        return super().pool if self.is_pooled else None

    def fail_fast(self) -> None:
        """Have this whole process give up on a server that is down, but where it waits `patiently`."""
        watch.start(partial(psycopg.connect, **self.get_connection_params()))

    def stall(self, seconds: float) -> Outage | None:
        """Why a write has waited this long, or None if the server is working for others meanwhile."""
        if watch.is_down:
            return Outage.DOWN
        return Outage.LOCKED if time.monotonic() - watch.answered_at > seconds else None

    def get_new_connection(self, conn_params: Any) -> Any:
        while True:
            connection = self._next_connection(conn_params)
            if not self.pool or connection.is_usable():
                # At any stricter level, a transaction would not see the work that it waited for under a lock.
                if connection.isolation_level is None:
                    connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
                return connection
            self.pool.putconn(connection)

    def _next_connection(self, conn_params: Any) -> Any:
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

    def frequent_rows(self, statement: str, values: Sequence[Any]) -> list[Any]:
        """See `catalog.common.sql.frequent_rows`."""
        self.ensure_connection()
        with self.wrap_database_errors:
            return sending.rows(self.connection, statement, values)

    def _commit(self) -> Any:
        waiting, is_durable = commits.pending(self), commits.must_flush(self)
        with patiently():  # Whoever gave up on a commit would not know whether it was made.
            if is_durable and not waiting:
                return super()._commit()  # type: ignore[misc]
            try:
                with self.wrap_database_errors:
                    return sending.commit(self.connection, waiting, is_durable=is_durable)
            except BaseException:
                self._end_failed_commit()
                raise

    def _end_failed_commit(self) -> None:
        try:
            self.rollback()
        except Error:
            self.connection.close()
