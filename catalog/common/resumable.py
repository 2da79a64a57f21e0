"""Blocking code that gives up its thread while it waits for the network.

A resumable is a generator that yields each long wait as an asyncio coroutine, and is sent its result. Between
waits it is ordinary code on an ordinary thread, so it may use the database. It may resume on another thread,
so it holds no transaction or lock across a wait. The coroutine runs on an event loop, and so must never
block.
"""

import asyncio
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Coroutine, Generator, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import Context, copy_context
from queue import SimpleQueue
from typing import Any, TypeVar

Result = TypeVar("Result")
Wait = Coroutine[Any, Any, Any]
Resumable = Generator[Wait, Any, Result]

# While this many of one owner's steps are `blocking`, its others stay in the queue.
MOST_BLOCKED = 32
THREAD_NAME = "resumer"


class _Place(threading.local):
    """Among which `Threads` this thread counts as working, and for whom."""

    threads: "Threads | None" = None
    owner: Hashable = None


_place = _Place()


def blocking() -> AbstractContextManager[None]:
    """Put it around slow work that cannot be yielded, so that another thread takes this one's place."""
    return _place.threads.standing_aside(_place.owner) if _place.threads else nullcontext()


def awaiting(wait: Coroutine[Any, Any, Result]) -> Resumable[Result]:
    """`await`, for a resumable: `result = yield from awaiting(coroutine)`."""
    return (yield wait)


def run(work: Resumable[Result]) -> Result:
    """Take a resumable to its end on this thread, which sleeps through each wait."""
    try:
        wait = next(work)
        while True:
            waited = asyncio.run_coroutine_threadsafe(wait, _background.loop())
            try:
                with blocking():
                    result = waited.result()
            except BaseException as error:
                waited.cancel()  # After Ctrl-C it is still under way.
                wait = work.throw(error)
            else:
                wait = work.send(result)
    except StopIteration as end:
        return end.value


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
    def standing_aside(self, owner: Hashable) -> Iterator[None]:
        self._before_wait()
        try:
            _place.threads = None
            self._count_blocked(owner, 1)
            yield
        finally:
            _place.threads = self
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
        _place.threads = self
        while step := inbox.get():
            self._take(step, inbox)
            del step  # Or an idle thread would keep its last call in memory.

    def _take(self, step: _Step, inbox: SimpleQueue[_Step | None]) -> None:
        _place.owner, context, resume, given, stepped = step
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
        stepped.get_loop().call_soon_threadsafe(_end, stepped, wait)


class Bell:
    """Ends a wait early, from any thread. A ring while no one waits ends the next wait."""

    def __init__(self) -> None:
        self._has_rung = False
        self._waiting: asyncio.Future[None] | None = None

    def ring(self) -> None:
        self._has_rung = True
        if waiting := self._waiting:
            waiting.get_loop().call_soon_threadsafe(_end, waiting)

    async def wait(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        waiting = self._waiting = loop.create_future()
        timer = loop.call_later(seconds, _end, waiting)
        try:
            if not self._has_rung:
                await waiting
        finally:
            timer.cancel()
            self._has_rung, self._waiting = False, None


def _end(waiting: asyncio.Future[Any], result: object = None) -> None:
    if not waiting.done():
        waiting.set_result(result)


class _Background:
    """The event loop of a process's `run` calls. It starts on first use, and anew after a fork."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._starting = threading.Lock()

    def loop(self) -> asyncio.AbstractEventLoop:
        with self._starting:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=_keep_running, args=[self._loop], name="waits", daemon=True).start()
            return self._loop


def _keep_running(loop: asyncio.AbstractEventLoop) -> None:
    """asyncio stops when a wait raises one of these. Its caller gets it, and the other waits must go on."""
    while True:
        with suppress(KeyboardInterrupt, SystemExit):
            loop.run_forever()


_background = _Background()
os.register_at_fork(after_in_child=lambda: _Background.__init__(_background))
