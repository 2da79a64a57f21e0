"""The worker's threads that send alerts, and whatever else must not wait behind long calls.

They are no Celery tasks, because alerts matter most when such calls have taken every thread of the pool.
"""

import logging
import threading
from collections.abc import Callable

from celery.signals import worker_init, worker_shutdown
from django.db import connection

from catalog.common.locks import release_connection
from finops.alerts import outbox, triggers

INTERVAL_SECONDS = 2

log = logging.getLogger(__name__)


class Rounds:
    """Does `work` every few seconds in a thread of each worker, from its start to its end."""

    def __init__(self, name: str, work: Callable[[], object]) -> None:
        self._name, self._work, self._stopping = name, work, threading.Event()
        worker_init.connect(self._start, weak=False)
        worker_shutdown.connect(self._finish_the_round, weak=False)

    def _start(self, **_: object) -> None:
        """Make the thread only now: Python 3.13 cannot start one that was made before a fork."""
        self._thread = threading.Thread(target=self._make_rounds, name=self._name, daemon=True)
        self._thread.start()

    def _make_rounds(self) -> None:
        while not self._stopping.wait(INTERVAL_SECONDS):
            try:
                self._work()
                release_connection()
            except Exception:
                log.exception("A round of %s broke", self._name)
                connection.close()

    def _finish_the_round(self, **_: object) -> None:
        """Stop the thread, and wait for its attempt: one cut short might deliver an alert twice."""
        self._stopping.set()
        self._thread.join(outbox.SendingLease.length.total_seconds())


def _send_alerts() -> None:
    triggers.review_ceilings()  # It also keeps the sums up with the entries.
    outbox.send_due()


Rounds("alerts", _send_alerts)
