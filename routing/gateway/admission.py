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
        owner = self._tenants.get(key, key)
        is_in_reserve = self.total >= self.limit
        if is_in_reserve and not self._has_room_for(owner):
            return None
        self._count(owner, 1)
        return Place(key, owner, is_in_reserve)

    def assign(self, place: "Place", tenant: str) -> bool:
        """Whether the call may keep its place. A new key must not take a busy tenant into the reserve."""
        if len(self._tenants) >= MOST_KEYS_REMEMBERED:
            self._tenants.clear()
        self._count(place.owner, -1)
        may_stay = not place.is_in_reserve or self._has_room_for(tenant)
        place.owner = self._tenants[place.key] = tenant
        self._count(tenant, 1)
        return may_stay

    def leave(self, place: "Place") -> None:
        self._count(place.owner, -1)

    def _has_room_for(self, owner: Hashable) -> bool:
        """Past the limit, an owner gets in only while it has fewer calls than there is room left."""
        return self.total < self.limit or self._calls[owner] < self._most - self.total

    def _count(self, owner: Hashable, change: int) -> None:
        self.total += change
        if calls := self._calls.pop(owner, 0) + change:
            self._calls[owner] = calls


class Place:
    def __init__(self, key: int, owner: Hashable, is_in_reserve: bool) -> None:
        self.key, self.owner, self.is_in_reserve = key, owner, is_in_reserve
