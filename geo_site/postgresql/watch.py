"""Whether the server is down or only slow. A long wait makes one thread try it on a new connection."""

import threading
import time
from collections.abc import Callable
from typing import Any

import psycopg

from catalog.common.locks import is_urgent
from catalog.common.outages import Outage, OutageError, is_patient

# A wait this long has the server tried, and a try that is this long unanswered finds it down.
SUSPECT_SECONDS, SILENT_SECONDS = 0.25, 1.0
BETWEEN_TRIES_SECONDS = 0.25
# An error in connecting has no code. These come from a server that is up and has no room.
CROWDED = ("too many", "connection slots", "no more connections")


class Watch:
    def __init__(self) -> None:
        self.answered_at = 0.0
        self._connect: Callable[[], psycopg.Connection[Any]] | None = None
        self._trying = threading.Lock()
        self._asked_at: float | None = None  # Of the first try since the last that found it up.
        self._was_refused = False

    def start(self, connect: Callable[[], psycopg.Connection[Any]] | None) -> None:
        """From now on this process gives up on a server that is down."""
        self._connect = connect

    @property
    def is_down(self) -> bool:
        if (asked_at := self._asked_at) is None:
            return False
        quiet_seconds = time.monotonic() - max(asked_at, self.answered_at)
        return quiet_seconds > (0 if self._was_refused and self.answered_at < asked_at else SILENT_SECONDS)

    @property
    def may_give_up(self) -> bool:
        """The heartbeat never does, since leases and late entries depend on it."""
        return self._connect is not None and not is_patient.get() and not is_urgent.get()

    def suspect(self) -> None:
        if self._connect and self._trying.acquire(blocking=False):
            threading.Thread(target=self._try_until_up, name="database watch", daemon=True).start()

    def give_up_if_down(self) -> None:
        if self.is_down and self.may_give_up:
            raise OutageError(Outage.DOWN)

    def _try_until_up(self) -> None:
        try:
            self._was_refused, self._asked_at = False, time.monotonic()
            while not self._is_up():
                self._was_refused = True
                time.sleep(BETWEEN_TRIES_SECONDS)
            self._asked_at = None
            time.sleep(2 * BETWEEN_TRIES_SECONDS)  # Or slow statements would cost a stream of connections.
        finally:
            self._asked_at = None
            self._trying.release()

    def _is_up(self) -> bool:
        try:
            if self._connect:
                self._connect().close()
        except psycopg.Error as error:
            return any(words in str(error) for words in CROWDED)
        return True


watch = Watch()
