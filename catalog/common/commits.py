"""Statements that are deferred to their transaction's commit, and sent with it.

On PostgreSQL they go in one message: the lock, the statements and COMMIT. The lock is then held for as long
as the server works, however far away or busy this process is. A transaction that has nothing else takes one
round trip. A statement that must not apply refuses by setting a NOT NULL column to NULL, which undoes the
whole transaction with an `IntegrityError`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from itertools import chain
from operator import attrgetter
from typing import Any
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, transaction

from catalog.common import sql
from catalog.common.locks import Lock, locked
from catalog.common.money import to_ticks

# Statements that have this in place of their VALUES become one, with a row for each.
ROWS = "{rows}"
MOST_ROWS = 2000
CONVERTERS: dict[str, dict[type, Callable[[Any], Any]]] = {
    "postgresql": {Decimal: to_ticks},
    "sqlite": {
        Decimal: to_ticks,
        UUID: attrgetter("hex"),
        date: date.isoformat,
        datetime: lambda moment: str(moment.astimezone(UTC).replace(tzinfo=None)),
    },
}


@dataclass(eq=False, slots=True)
class Deferred:
    statement: str
    values: Sequence[Any]
    lock: Lock | None
    rows: Sequence[Any] = ()  # What it returned, once it has run.

    def __call__(self) -> None:
        """Does nothing. It stands among the commit hooks, so that it is dropped with its savepoint."""


def at_commit(statement: str, values: Sequence[Any] = (), lock: Lock | None = None) -> Deferred:
    """Run a statement last in the open transaction, or else in one of its own. A `Decimal` is dollars.

    Those that name no lock go first. The others must all name the same one, which is taken only then.
    """
    database = connections[DEFAULT_DB_ALIAS]
    if not database.in_atomic_block:
        with transaction.atomic():
            return at_commit(statement, values, lock)
    if database.needs_rollback:  # Its end would drop the statement without a word.
        database.validate_no_broken_transaction()
    convert = CONVERTERS[database.vendor]
    values = [convert[type(value)](value) if type(value) in convert else value for value in values]
    database.on_commit(deferred := Deferred(statement, values, lock))
    return deferred


def skip_flush() -> None:
    """Let the open transaction end before the disk has it. Only for what a power cut may lose."""
    transaction.on_commit(_unflushed)


@contextmanager
def reading_own_writes(tables: re.Pattern[str]) -> Iterator[None]:
    """Have a statement that names one of these tables come after those that were deferred before it."""
    database, is_catching_up = connections[DEFAULT_DB_ALIAS], False

    def catch_up(execute: Callable[..., Any], statement: str, *rest: Any) -> Any:
        nonlocal is_catching_up
        if not is_catching_up and tables.search(statement) and (waiting := pending(database)):
            is_catching_up = True
            try:
                with locked(*{each.lock for each in waiting if each.lock}):
                    run(database, waiting)
                    database.on_commit(_ran)
            finally:
                is_catching_up = False
        return execute(statement, *rest)

    with database.execute_wrapper(catch_up):
        yield


def pending(database: Any) -> list[Deferred]:
    """For a backend: the statements that its commit must run first, in their order."""
    waiting: list[Deferred] = []
    for _, hook, _ in database.run_on_commit:
        if type(hook) is Deferred:
            waiting += [hook]
        elif hook is _ran:
            waiting = []
    if [each for each in waiting if ROWS in each.statement]:
        waiting = list(_merged(waiting))
    return [each for each in waiting if not each.lock] + [each for each in waiting if each.lock]


def run(database: Any, waiting: Sequence[Deferred]) -> None:
    for each in waiting:
        each.rows = sql.executed(database, each.statement, each.values, _any_rows)


def must_flush(database: Any) -> bool:
    return _unflushed not in [hook for _, hook, _ in database.run_on_commit]


def _merged(waiting: Sequence[Deferred]) -> Iterator[Deferred]:
    alike = defaultdict(list)
    for each in waiting:
        if ROWS in each.statement:
            alike[each.statement, each.lock].append(each.values)
    for (statement, lock), rows in alike.items():
        for start in range(0, len(rows), MOST_ROWS):
            some = rows[start : start + MOST_ROWS]
            slots = ", ".join([f"({sql.slots(len(some[0]))})"] * len(some))
            yield Deferred(statement.replace(ROWS, slots), list(chain(*some)), lock)
    yield from (each for each in waiting if ROWS not in each.statement)


def _any_rows(cursor: Any) -> list[Any]:
    return cursor.fetchall() if cursor.description else []


def _ran() -> None:
    """Among the commit hooks, it says that the statements before it have run."""


def _unflushed() -> None:
    """Among the commit hooks, it stands for `skip_flush`."""
