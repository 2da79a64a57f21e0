"""Blocking code that gives up its thread while it waits for the network.

A resumable is a generator that yields each long wait as an asyncio coroutine, and is sent its result. Between
waits it is ordinary code on an ordinary thread, so it may use the database. It may resume on another thread,
so it holds no transaction or lock across a wait. The coroutine runs on an event loop, and so must never
block.
"""

import asyncio
import os
import threading
from collections import deque
from collections.abc import Callable, Coroutine, Generator, Hashable
from contextlib import suppress
from contextvars import Context, copy_context
from queue import SimpleQueue
from typing import Any, TypeVar

Result = TypeVar("Result")
Wait = Coroutine[Any, Any, Any]
Resumable = Generator[Wait, Any, Result]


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
                result = waited.result()
            except BaseException as error:
                waited.cancel()  # After Ctrl-C it is still under way.
                wait = work.throw(error)
            else:
                wait = work.send(result)
    except StopIteration as end:
        return end.value


# A resumable's context, its `send` or `throw`, what to pass to that, and where its next wait goes.
_Step = tuple[Context, Callable[[Any], Wait], Any, asyncio.Future[Any]]


class Threads:
    """Resumes an event loop's resumables on a few threads, which start on demand.

    While all are busy, the owners of the work take turns, so that one's burst does not hold up the rest.
    """

    def __init__(self, most: int, after_step: Callable[[], object]) -> None:
        self._unstarted, self._after_step = most, after_step
        self._guard = threading.Lock()
        # The last to rest is the first to work, since its database connection has the warmest cache.
        self._idle: list[SimpleQueue[_Step]] = []
        self._queued: dict[Hashable, deque[_Step]] = {}

    async def finish(self, work: Resumable[Result], owner: Hashable) -> Result:
        """Take a resumable to its end, in a context of its own. It waits on the running loop."""
        loop, context = asyncio.get_running_loop(), copy_context()
        resume: Callable[[Any], Wait] = work.send
        given: Any = None
        while True:
            self._submit((context, resume, given, stepped := loop.create_future()), owner)
            if isinstance(wait := await stepped, BaseException):
                if isinstance(wait, StopIteration):
                    return wait.value
                raise wait
            try:
                resume, given = work.send, await wait
            except (Exception, asyncio.CancelledError) as error:
                resume, given = work.throw, error

    def _submit(self, step: _Step, owner: Hashable) -> None:
        with self._guard:
            if self._idle:
                self._idle.pop().put(step)
            elif self._unstarted:
                (inbox := SimpleQueue[_Step]()).put(step)
                threading.Thread(target=self._work, args=[inbox], name="resumer", daemon=True).start()
                self._unstarted -= 1
            else:
                self._queued.setdefault(owner, deque()).append(step)

    def _work(self, inbox: SimpleQueue[_Step]) -> None:
        while True:
            self._take(inbox.get(), inbox)

    def _take(self, step: _Step, inbox: SimpleQueue[_Step]) -> None:
        context, resume, given, stepped = step
        wait: Wait | BaseException
        try:
            try:
                wait = context.run(resume, given)
            finally:
                self._after_step()
        except StopIteration as end:
            wait = end.with_traceback(None)
        except BaseException as error:
            wait = error
        with self._guard:
            if self._queued:
                steps = self._queued.pop(owner := next(iter(self._queued)))
                inbox.put(steps.popleft())
                if steps:
                    self._queued[owner] = steps
            else:
                self._idle.append(inbox)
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
