"""Keeps the gateway's threads on one core while calls queue for them.

Only one of them runs Python at a time. Spread over cores, each hand-over wakes another core and refills its
caches, which costs about a quarter of the calls a second.
"""

import os
import threading
from collections.abc import Collection, Iterable
from contextlib import suppress

import psutil

from catalog.common.cores import CAN_CHOOSE, CORES
from catalog.common.thread_pool import THREAD_NAME

# Then they are let go for one tick, in which the kernel can move them to a quieter core.
MOST_TICKS = 30


class Affinity:
    def __init__(self) -> None:
        self._ticks_kept = self._usual_policy = 0

    def tick(self, *, is_busy: bool) -> None:
        """Call it on the event loop, ten times a second."""
        if self._ticks_kept and (self._ticks_kept >= MOST_TICKS or not is_busy):
            # Every thread, since one that was started meanwhile has inherited the limit.
            _allow((each.id for each in psutil.Process().threads()), CORES, self._usual_policy)
            self._ticks_kept = 0
        elif is_busy and CAN_CHOOSE:
            if not self._ticks_kept:
                self._usual_policy = os.sched_getscheduler(0)
                ours = [each.native_id for each in threading.enumerate() if each.name == THREAD_NAME]
                # As batch threads, one that wakes does not interrupt the one that is running.
                _allow([0, *filter(None, ours)], {psutil.Process().cpu_num()}, os.SCHED_BATCH)
            self._ticks_kept += 1


def _allow(threads: Iterable[int], cores: Collection[int], policy: int) -> None:
    for thread in threads:
        with suppress(OSError):  # It has ended, or the system does not let us choose.
            os.sched_setaffinity(thread, cores)
            os.sched_setscheduler(thread, policy, os.sched_param(0))
