"""The limit on calls in flight in one process. It refuses the busiest tenant first."""

import math
from collections import Counter
from collections.abc import Hashable

# Beyond the limit, this much more is kept for the tenants that have few calls.
RESERVE = 0.25
MOST_KEYS_REMEMBERED = 10_000


class Admission:
    """Counts calls by their owner: the tenant, or the key until a call has shown whose it is.

    It grants no right, since every call's key is checked after it. Use it on the event loop alone.
    """

    def __init__(self, limit: int) -> None:
        self.limit, self.total = limit, 0
        self._most = limit + math.ceil(limit * RESERVE)
        self._calls = Counter[Hashable]()
        self._tenants: dict[int, str] = {}

    def enter(self, key: int) -> "Place | None":
        """Past the limit, an owner gets in only while it has fewer calls than there is room left."""
        owner = self._tenants.get(key, key)
        if self.total >= self.limit and self._calls[owner] >= self._most - self.total:
            return None
        self._count(owner, 1)
        return Place(key, owner)

    def assign(self, place: "Place", tenant: str) -> None:
        if len(self._tenants) >= MOST_KEYS_REMEMBERED:
            self._tenants.clear()
        self._count(place.owner, -1)
        place.owner = self._tenants[place.key] = tenant
        self._count(tenant, 1)

    def leave(self, place: "Place") -> None:
        self._count(place.owner, -1)

    def _count(self, owner: Hashable, change: int) -> None:
        self.total += change
        if calls := self._calls.pop(owner, 0) + change:
            self._calls[owner] = calls


class Place:
    def __init__(self, key: int, owner: Hashable) -> None:
        self.key, self.owner = key, owner
