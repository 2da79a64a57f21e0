"""Waking a coroutine that waits on an event loop."""

import asyncio
from typing import Any


def resolve(future: asyncio.Future[Any], result: object = None) -> None:
    """Give a future its result, unless it has one or was cancelled. Call it on the future's loop."""
    if not future.done():
        future.set_result(result)


class Bell:
    """Ends a wait early, from any thread. A ring while no one waits ends the next wait."""

    def __init__(self) -> None:
        self._has_rung = False
        self._waiting: asyncio.Future[None] | None = None

    def ring(self) -> None:
        self._has_rung = True
        if waiting := self._waiting:
            waiting.get_loop().call_soon_threadsafe(resolve, waiting)

    async def wait(self, seconds: float) -> None:
        loop = asyncio.get_running_loop()
        waiting = self._waiting = loop.create_future()
        timer = loop.call_later(seconds, resolve, waiting)
        try:
            if not self._has_rung:
                await waiting
        finally:
            timer.cancel()
            self._has_rung, self._waiting = False, None
