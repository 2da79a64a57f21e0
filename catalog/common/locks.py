"""Named locks that last until their transaction ends, and the order in which they are taken.

On PostgreSQL each is an advisory lock. On SQLite a transaction is already the only writer, but the order
is checked there too. Hold one briefly, and never across a network call.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import wraps
from typing import Any, TypeVar, cast

from django.db import connection, transaction
from django.http import HttpRequest, HttpResponseBase

ADVISORY_KEY = 0x67656F

View = TypeVar("View", bound=Callable[..., HttpResponseBase])

# Set in a thread whose writes must not queue behind a burst of calls, where the database lets us choose.
is_urgent = ContextVar("is_urgent", default=False)
_keeps_savepoints = ContextVar("keeps_savepoints", default=False)


class LockError(RuntimeError):
    """A lock is taken out of order, or a write lacks its lock."""


@dataclass(frozen=True, order=True)
class Lock:
    rank: int
    name: str
    key: str = ""
    is_new: bool = field(default=False, compare=False)

    def of(self, key: object) -> "Lock":
        return replace(self, key=str(key))

    @property
    def number(self) -> int:
        """Its key as an advisory lock."""
        return (self.rank << 40) + ADVISORY_KEY + zlib.crc32(self.key.encode())

    def __call__(self) -> None:
        """Does nothing. It lets a lock be noted among its transaction's commit hooks."""


# From the highest rank down: no lock may be taken after one that stands below it here.
PEOPLE = Lock(7, "people")  # Members, keys, groups and tenants.
POLICY = Lock(6, "policy")  # Its rows, versions, drafts, upkeep and findings.
TEMPLATES = Lock(5, "templates")  # Also schedules and skills.
SUBMISSIONS = Lock(4, "submissions")  # Makes one run of a request that is sent twice.
DOCUMENTS = Lock(3, "documents")  # Collections, versions, and who may read them and the runs that did.
CLAIMS = Lock(2, "claims")  # Keeps the count of tasks in flight exact.
RUN = Lock(1, "run")  # `RUN.of(id)`: one run with its tasks, budget and table. One to a transaction.
MONEY = Lock(0, "money")  # Holds, waiters, the ledger, ceilings and the health of providers.
SUMS = Lock(-1, "sums")  # The ledger's sums, and alerts.


@contextmanager
def locked(*locks: Lock) -> Iterator[None]:
    """A transaction that holds these locks. Taking one that is already held costs nothing."""
    with transaction.atomic(savepoint=_keeps_savepoints.get()):
        held = _held() if locks else []
        if wanted := [lock for lock in locks if lock not in held]:
            taken = [lock for lock in held if not lock.is_new]
            for lock in wanted:
                if taken and lock.rank >= taken[-1].rank:
                    raise LockError(f"The {lock.name} lock is taken after the {taken[-1].name} lock.")
                taken.append(lock)
            _acquire(wanted)
            for lock in wanted:
                transaction.on_commit(lock)
        yield


def own(lock: Lock) -> None:
    """Count the lock of a row that this transaction made as held, since no other can see that row yet."""
    transaction.on_commit(replace(lock, is_new=True))


def require(lock: Lock) -> None:
    if lock not in _held():
        raise LockError(f"This write needs the {lock.name} lock.")


@contextmanager
def lock_of_steps(*locks: Lock) -> Iterator[None]:
    """Locks around steps that may be refused. One that raises takes back only its own writes."""
    token = _keeps_savepoints.set(True)
    try:
        with locked(*locks):
            yield
    finally:
        _keeps_savepoints.reset(token)


def locked_if_posted(*locks: Lock) -> Callable[[View], View]:
    """Run a view's POST under these locks, so that what it checked still holds. `RUN` is that of its `pk`."""

    def decorate(view: View) -> View:
        @wraps(view)
        def locked_view(request: HttpRequest, *args: Any, **options: Any) -> HttpResponseBase:
            if request.method != "POST":
                return view(request, *args, **options)
            with lock_of_steps(*(RUN.of(options["pk"]) if lock is RUN else lock for lock in locks)):
                return view(request, *args, **options)

        return cast(View, locked_view)

    return decorate


def release_connection() -> None:
    """Hand a pooled connection back before a long wait."""
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()


def _held() -> list[Lock]:
    # Django drops a commit hook just when PostgreSQL drops a lock: at the end, or with its savepoint.
    return [hook[1] for hook in connection.run_on_commit if isinstance(hook[1], Lock)]


def _acquire(locks: Sequence[Lock]) -> None:
    if connection.vendor == "postgresql":
        keys = [lock.number for lock in locks]
        with connection.cursor() as cursor:
            cursor.execute("SELECT " + ", ".join(["pg_advisory_xact_lock(%s)"] * len(keys)), keys)
