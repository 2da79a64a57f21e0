"""The threads on which an event loop's resumables run between their waits."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import Context, copy_context
from queue import SimpleQueue
from typing import Any

from catalog.common.resumable import Result, Resumable, Wait, place
from catalog.common.waking import resolve

# While this many of one owner's steps are `blocking`, its others stay in the queue.
MOST_BLOCKED = 32
THREAD_NAME = "resumer"


# A resumable's owner and context, its `send` or `throw`, what to pass to that, and where its next wait goes.
_Step = tuple[Hashable, Context, Callable[[Any], Wait], Any, asyncio.Future[Any]]


class Threads:
    """Resumes an event loop's resumables, a few at a time, on threads that start on demand.

    While all are busy, the owners of the work take turns, so that one's burst does not hold up the rest.
    `before_wait` runs on a step's thread, when the step ends or starts `blocking`.
    """

    def __init__(self, most: int, before_wait: Callable[[], object]) -> None:
        self._most, self._free, self._before_wait = most, most, before_wait
        self._guard = threading.Lock()
        # The last to rest is the first to work, since its database connection has the warmest cache.
        self._idle: list[SimpleQueue[_Step | None]] = []
        self._blocked: dict[Hashable, int] = {}
        self.queued: dict[Hashable, deque[_Step]] = {}
        self.queue_moved_at = 0.0

    async def finish(self, work: Resumable[Result], owner: Hashable) -> Result:
        """Take a resumable to its end, in a context of its own. It waits on the running loop."""
        loop, context = asyncio.get_running_loop(), copy_context()
        resume: Callable[[Any], Wait] = work.send
        given: Any = None
        while True:
            self._submit((owner, context, resume, given, stepped := loop.create_future()))
            if isinstance(wait := await stepped, BaseException):
                if isinstance(wait, StopIteration):
                    return wait.value
                raise wait
            try:
                resume, given = work.send, await wait
            except (Exception, asyncio.CancelledError) as error:
                resume, given = work.throw, error

    @contextmanager
    def _standing_aside(self, owner: Hashable) -> Iterator[None]:
        self._before_wait()
        try:
            place.stand_aside = None
            self._count_blocked(owner, 1)
            yield
        finally:
            place.stand_aside = self._standing_aside
            self._count_blocked(owner, -1)

    def _count_blocked(self, owner: Hashable, change: int) -> None:
        with self._guard:
            self._free += change
            if blocked := self._blocked.pop(owner, 0) + change:
                self._blocked[owner] = blocked
            self._start_queued()

    def _submit(self, step: _Step) -> None:
        with self._guard:
            if self._free > 0 and not (self._blocked or self.queued):
                self._start(step)
                return
            if not self.queued:
                self.queue_moved_at = time.monotonic()
            self.queued.setdefault(step[0], deque()).append(step)
            self._start_queued()

    def _start_queued(self) -> None:
        while self._free > 0:
            for owner in self.queued:
                if self._blocked.get(owner, 0) < MOST_BLOCKED:
                    break
            else:
                return
            steps, self.queue_moved_at = self.queued.pop(owner), time.monotonic()
            if len(steps) > 1:
                self.queued[owner] = steps
            self._start(steps.popleft())

    def _start(self, step: _Step) -> None:
        if self._idle:
            inbox = self._idle.pop()
        else:
            inbox = SimpleQueue()
            threading.Thread(target=self._work, args=[inbox], name=THREAD_NAME, daemon=True).start()
        self._free -= 1
        inbox.put(step)

    def _work(self, inbox: SimpleQueue[_Step | None]) -> None:
        place.stand_aside = self._standing_aside
        while step := inbox.get():
            self._take(step, inbox)
            del step  # Or an idle thread would keep its last call in memory.

    def _take(self, step: _Step, inbox: SimpleQueue[_Step | None]) -> None:
        place.owner, context, resume, given, stepped = step
        wait: Wait | BaseException
        try:
            try:
                wait = context.run(resume, given)
            finally:
                self._before_wait()
        except StopIteration as end:
            wait = end.with_traceback(None)
        except BaseException as error:
            wait = error
        with self._guard:
            self._free += 1
            self._idle.append(inbox)
            if self.queued:
                self._start_queued()
            if len(self._idle) > self._most:
                self._idle.pop(0).put(None)
        stepped.get_loop().call_soon_threadsafe(resolve, stepped, wait)
