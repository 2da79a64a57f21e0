"""What the providers remember between calls: the log, the bills, the queued faults, caches and batches."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal

from .batch_store import BatchStore
from .cache import PromptCache
from .vocabulary import Fault, Prompt, ReceivedCall

# The oldest calls leave the log past either limit. Bills are kept apart, so they stay whole.
MAX_LOGGED_CALLS = 20_000
MAX_LOGGED_BYTES = 50_000_000


@dataclass(eq=False)
class QueuedFault:
    fault: Fault
    times: int | None
    when: Callable[[Prompt], bool] | None


class Books:
    def __init__(self) -> None:
        self.calls: list[ReceivedCall] = []
        self.cache = PromptCache()
        self.batches = BatchStore()
        self.on_charge: Callable[[ReceivedCall], None] = lambda call: None
        self._lock = threading.RLock()
        self._call_sizes: deque[int] = deque()
        self._logged_bytes = 0
        self._bills: defaultdict[str, Decimal] = defaultdict(Decimal)
        self._faults: defaultdict[str, list[QueuedFault]] = defaultdict(list)

    def log(self, call: ReceivedCall, size: int) -> None:
        with self._lock:
            self.calls.append(call)
            self._call_sizes.append(size)
            self._logged_bytes += size
            while len(self._call_sizes) > MAX_LOGGED_CALLS or self._logged_bytes > MAX_LOGGED_BYTES:
                self._logged_bytes -= self._call_sizes.popleft()
                del self.calls[:1]

    def charge(self, call: ReceivedCall, amount: Decimal) -> None:
        with self._lock:
            call.billed = amount
            self._bills[call.provider] += amount
            self.on_charge(call)

    def bill(self, provider: str | None) -> Decimal:
        with self._lock:
            return self._bills[provider] if provider else sum(self._bills.values(), Decimal(0))

    def queue_fault(self, provider: str, queued: QueuedFault) -> None:
        with self._lock:
            self._faults[provider].append(queued)

    def clear_faults(self, provider: str) -> None:
        with self._lock:
            self._faults[provider].clear()

    def take_fault(self, prompt: Prompt) -> Fault | None:
        with self._lock:
            queue = self._faults[prompt.provider]
            for queued in queue:
                if queued.when is None or queued.when(prompt):
                    if queued.times == 1:
                        queue.remove(queued)
                    elif queued.times is not None:
                        queued.times -= 1
                    return queued.fault
        return None
