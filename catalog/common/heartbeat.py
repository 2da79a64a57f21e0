"""One thread per process that writes lease renewals and streamed text, twice a second."""

import logging
import threading
from typing import Protocol

from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction

from catalog.common import sql
from catalog.common.locks import ADVISORY_KEY, Lock, is_urgent

INTERVAL_SECONDS = 0.5
# How long to wait, at exit, for the database to take an entry that it refused.
LAST_WRITES_SECONDS = 30

log = logging.getLogger(__name__)


class Writer(Protocol):
    # The locks that its deferred statements take at the commit. With none, it may write only one row.
    locks: tuple[Lock, ...]

    def is_due(self) -> bool: ...

    def write(self) -> None:
        """Note success in `on_commit`, so that a failed beat is repeated."""


class Heartbeat:
    def __init__(self) -> None:
        self._writers: set[Writer] = set()
        self._probes: set[Writer] = set()
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None

    def add(self, writer: Writer, *, is_probe: bool = False) -> None:
        """A probe waits for every process's beat that is under way, and keeps no process from exiting."""
        with self._changed:
            (self._probes if is_probe else self._writers).add(writer)
            if self._thread is None:
                self._thread = threading.Thread(target=self._beat_while_needed, name="heartbeat", daemon=True)
                self._thread.start()

    def remove(self, writer: Writer) -> None:
        with self._changed:
            self._writers.discard(writer)
            self._probes.discard(writer)

    def drain(self, seconds: float = LAST_WRITES_SECONDS) -> bool:
        """Before a process exits: wait for entries that are still to be written."""
        with self._changed:
            self._probes.clear()
            self._changed.notify_all()
            return self._changed.wait_for(lambda: self._thread is None, seconds)

    def _beat_while_needed(self) -> None:
        is_urgent.set(True)
        connections[DEFAULT_DB_ALIAS].is_pooled = False  # type: ignore[attr-defined]
        while True:
            with self._changed:
                if self._writers or self._probes:
                    self._changed.wait(INTERVAL_SECONDS)
                if not (self._writers or self._probes):
                    connection.close()
                    self._thread = None
                    self._changed.notify_all()
                    return
                writers, probes = list(self._writers), list(self._probes)
            for batch in filter(None, _batches([each for each in writers if each.is_due()])):
                # One writer that keeps failing must not let everyone else's lease lapse.
                if not _write(batch) and len(batch) > 1:
                    for writer in batch:
                        _write([writer])
            if probes:
                _write(probes, "pg_advisory_xact_lock")


def _batches(due: list[Writer]) -> list[list[Writer]]:
    """On PostgreSQL, rows that no common lock guards are written apart, or two writers could deadlock."""
    if connection.vendor == "sqlite":
        return [due]
    return [[each for each in due if each.locks], *([each] for each in due if not each.locks)]


def _write(writers: list[Writer], beat_lock: str = "pg_advisory_xact_lock_shared") -> bool:
    try:
        with transaction.atomic():
            if connection.vendor == "postgresql":
                sql.rows(f"SELECT {beat_lock}({ADVISORY_KEY - 1})")
            for writer in writers:
                writer.write()
    except Exception:
        log.exception("A heartbeat could not be written")
        connection.close()
        return False
    return True


heartbeat = Heartbeat()
