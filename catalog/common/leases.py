"""A lease on a row of work: one process claims it, the heartbeat renews it, and a lapsed one is taken over.

While the database is busy no holder can renew. So a lease has lapsed only once it has run out, and the
database has since taken this process's probes for some seconds, in which a living holder would have renewed.
"""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from django.db import transaction
from django.db.models import Model, Q, QuerySet
from django.utils import timezone

from catalog.common import sql
from catalog.common.commits import at_commit
from catalog.common.heartbeat import INTERVAL_SECONDS, heartbeat
from catalog.common.locks import MONEY, Lock

GRACE_BEATS = 10


class LeaseLostError(Exception):
    """The work is another's by now, or is no longer wanted."""


class Clock:
    """Runs `GRACE_BEATS` probes behind the time, and stands still while the database takes no write."""

    locks: tuple[Lock, ...] = (MONEY,)

    def __init__(self) -> None:
        self._beats = deque([datetime.fromtimestamp(0, UTC)], GRACE_BEATS)
        self._beats_wanted = 0
        self._tables: frozenset[str] = frozenset()

    def cutoff(self, model: type[Model]) -> datetime:
        """A lease that ran out by then has lapsed. Asking keeps the clock going."""
        self._tables |= {model._meta.db_table}
        self._beats_wanted = GRACE_BEATS
        heartbeat.add(self, is_probe=True)
        return min(self._beats[0], timezone.now())

    def is_due(self) -> bool:
        return True

    def write(self) -> None:
        for table in self._tables:
            sql.change(f"DELETE FROM {table} WHERE FALSE", [])  # It waits if the table is locked.
        at_commit("SELECT 1", lock=MONEY)  # It waits as a renewal would.
        transaction.on_commit(self._tick)

    def _tick(self) -> None:
        self._beats.append(timezone.now())
        self._beats_wanted -= 1
        if self._beats_wanted <= 0:
            heartbeat.remove(self)


clock = Clock()


class Lease:
    """Subclasses name their columns. The token counts claims, which fences off an earlier holder."""

    until_field = "lease_until"
    token_field: str | None = "claims"
    length = timedelta(seconds=30)
    locks: tuple[Lock, ...] = ()

    def __init__(self, wanted: QuerySet[Any], subject: Any, length: timedelta | None = None) -> None:
        """`wanted` holds the row of `subject` for as long as its work is still to be done."""
        self._wanted, self.subject, self.length = wanted, subject, length or self.length
        self._until: datetime | None = getattr(subject, self.until_field)
        self._token = {self.token_field: getattr(subject, self.token_field)} if self.token_field else {}

    @classmethod
    def lapsed(cls, model: type[Model]) -> Q:
        return Q((f"{cls.until_field}__lte", clock.cutoff(model)))

    @classmethod
    def free(cls, model: type[Model]) -> Q:
        return Q((cls.until_field, None)) | cls.lapsed(model)

    @classmethod
    def await_verdict(cls, model: type[Model]) -> None:
        """Wait until each lease that has run out is renewed or has lapsed. Hold no lock meanwhile."""
        overdue = model._default_manager.filter(Q((f"{cls.until_field}__lte", timezone.now())))
        while overdue.exists() and overdue.exclude(cls.lapsed(model)).exists():
            time.sleep(INTERVAL_SECONDS)

    @classmethod
    def claim(
        cls, wanted: QuerySet[Any], subject: Any, length: timedelta | None = None, **changes: Any
    ) -> Self | None:
        """None if the row is not free, or was claimed since `subject` was read."""
        untouched = wanted.filter(cls.free(wanted.model), pk=subject.pk)
        if token := cls.token_field:
            untouched = untouched.filter(Q((token, getattr(subject, token))))
            changes[token] = getattr(subject, token) + 1
        with transaction.atomic(savepoint=False):
            changes[cls.until_field] = timezone.now() + (length or cls.length)
            if not untouched.update(**changes):
                return None
        vars(subject).update(changes)
        return cls(wanted, subject, length)

    def row(self) -> QuerySet[Any]:
        """The row while the lease holds, and nothing after."""
        return self._wanted.filter(pk=self.subject.pk, **self._token)

    def update(self, **changes: Any) -> None:
        if not self.row().update(**self._token, **changes):
            raise LeaseLostError

    @contextmanager
    def step(self, **changes: Any) -> Iterator[None]:
        """A transaction that runs only while the lease is held. Keep it short."""
        with transaction.atomic():
            self.update(**changes)
            yield

    def __enter__(self) -> Self:
        """The heartbeat renews it for as long as the `with` block lasts."""
        if self.is_due() or not self._token:  # With no token, nothing says that it was claimed.
            self._set(timezone.now() + self.length)
        heartbeat.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        heartbeat.remove(self)

    def release(self, after: timedelta | None = None, **changes: Any) -> None:
        """Free the row, at once or `after` a pause."""
        self._set(timezone.now() + after if after else None, **changes)
        self._wanted = self._wanted.none()

    def is_due(self) -> bool:
        return self._until is None or self._until - timezone.now() < self.length * 0.8

    def write(self) -> None:
        until = timezone.now() + self.length
        self.renew(until)
        transaction.on_commit(lambda: setattr(self, "_until", until))

    def renew(self, until: datetime) -> None:
        # Only ever longer, so that a beat that comes after the release does not undo it.
        self.row().filter(Q((f"{self.until_field}__lte", until))).update(**{self.until_field: until})

    def _set(self, until: datetime | None, **changes: Any) -> None:
        with transaction.atomic(savepoint=False):
            self.row().update(**{self.until_field: until}, **changes)
        self._until = until
