"""How a caller ends a call that it no longer wants."""

from collections.abc import Callable

from catalog.wire.vocabulary import Failure


class HangUp:
    """Call it, from any thread, to end the call in flight that it was given to, and any later one."""

    def __init__(self) -> None:
        self.is_set = False
        # Each is told on the thread that hangs up. Join first, and then look at `is_set`.
        self.listeners: set[Callable[[], object]] = set()

    def __call__(self) -> None:
        self.is_set = True
        for listener in self.listeners.copy():
            listener()


def hung_up(*, surely_free: bool) -> Failure:
    return Failure("request", "The caller hung up.", surely_free=surely_free, hung_up=True)
