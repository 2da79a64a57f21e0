"""How a caller ends a call that it no longer wants."""

from collections.abc import Callable


class HangUp:
    """Call it, from any thread, to end the request in flight on its `Connection`, and any later one."""

    def __init__(self) -> None:
        self.is_set = False
        # Each is told on the thread that hangs up. Join first, and then look at `is_set`.
        self.listeners: set[Callable[[], object]] = set()

    def __call__(self) -> None:
        self.is_set = True
        for listener in self.listeners.copy():
            listener()
