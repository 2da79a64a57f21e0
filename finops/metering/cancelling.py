"""Hangs up on the calls of work that was cancelled, in whichever process that was done."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from django.db import connection

from catalog.common.locks import release_connection
from catalog.wire.waiting import HangUp

# A call that ends meanwhile has an exact bill, and its answer is kept. The promise is 10 seconds, also
# on a busy machine.
GRACE_SECONDS = 4.0
LOOK_SECONDS = 0.5

# Given some ids, it reads which of them are cancelled.
Finder = Callable[[Collection[Any]], Iterable[Any]]

# The door gives it to each call.
current_hang_up: ContextVar[HangUp | None] = ContextVar("hang_up", default=None)

log = logging.getLogger(__name__)


@dataclass(eq=False)
class _Watch:
    find: Finder
    id: object
    hang_up: HangUp = field(default_factory=HangUp)
    cancelled_since: float | None = None


_watches: set[_Watch] = set()
_changing = threading.Lock()
_thread: threading.Thread | None = None


@contextmanager
def hanging_up_if_cancelled(find: Finder, id: object) -> Iterator[None]:
    """It covers every paid call that this thread makes in the block."""
    global _thread
    watch = _Watch(find, id)
    with _changing:
        _watches.add(watch)
        if not (_thread and _thread.is_alive()):
            _thread = threading.Thread(target=_look_while_needed, name="cancellations", daemon=True)
            _thread.start()
    token = current_hang_up.set(watch.hang_up)
    try:
        yield
    finally:
        current_hang_up.reset(token)
        with _changing:
            _watches.discard(watch)


def _look_while_needed() -> None:
    """Apart from the heartbeat, since it only reads, and so need not wait for writers."""
    global _thread
    while True:
        time.sleep(LOOK_SECONDS)
        with _changing:
            if not (watches := list(_watches)):
                _thread = None
                break
        try:
            _look(watches)
            release_connection()
        except Exception as error:
            log.warning("Cancellations could not be read: %s", error)
            connection.close()
        for watch in watches:
            if watch.cancelled_since and time.monotonic() - watch.cancelled_since >= GRACE_SECONDS:
                watch.hang_up()
    connection.close()


def _look(watches: list[_Watch]) -> None:
    for find in {watch.find for watch in watches}:
        own = [watch for watch in watches if watch.find is find]
        cancelled = set(find({watch.id for watch in own}))
        for watch in own:  # Work that was taken up again keeps its call.
            watch.cancelled_since = (
                (watch.cancelled_since or time.monotonic()) if watch.id in cancelled else None
            )
