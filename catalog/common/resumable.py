"""Blocking code that gives up its thread while it waits for the network.

A resumable is a generator that yields each long wait as an asyncio coroutine, and is sent its result. Between
waits it is ordinary code on an ordinary thread, so it may use the database. It may resume on another thread,
so it holds no transaction or lock across a wait. The coroutine runs on an event loop, and so must never
block.
"""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine, Generator, Hashable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, TypeVar

Result = TypeVar("Result")
Wait = Coroutine[Any, Any, Any]
Resumable = Generator[Wait, Any, Result]


class _Place(threading.local):
    """Whom this thread of a pool works for, and how it gives up its place. Other threads have neither."""

    stand_aside: Callable[[Hashable], AbstractContextManager[None]] | None = None
    owner: Hashable = None


place = _Place()


def blocking() -> AbstractContextManager[None]:
    """Put it around slow work that cannot be yielded, so that another thread takes this one's place."""
    return place.stand_aside(place.owner) if place.stand_aside else nullcontext()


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
