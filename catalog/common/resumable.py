"""Blocking code that gives up its thread while it waits for the network.

A resumable is a generator that yields each long wait as an asyncio coroutine, and is sent its result. Between
waits it is ordinary code on an ordinary thread, so it may use the database. It may resume on another thread,
so it holds no transaction or lock across a wait. The coroutine runs on an event loop, and so must never
block.
"""

import asyncio
import os
import threading
from collections.abc import Coroutine, Generator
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


def _end(waiting: asyncio.Future[None]) -> None:
    if not waiting.done():
        waiting.set_result(None)


class _Background:
    """The event loop of a process's `run` calls. It starts on first use, and anew after a fork."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._starting = threading.Lock()

    def loop(self) -> asyncio.AbstractEventLoop:
        with self._starting:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, name="waits", daemon=True).start()
            return self._loop


_background = _Background()
os.register_at_fork(after_in_child=lambda: _Background.__init__(_background))
