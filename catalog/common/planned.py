"""Reads that PostgreSQL plans once for each connection. Planning a join takes longer than running it."""

import threading
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from typing import Any
from weakref import WeakKeyDictionary

from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections

from catalog.common import sql

# The plan is not there, is there already, or no longer fits its tables.
LOST_PLAN = ("26000", "42P05", "0A000")

_prepared: WeakKeyDictionary[Any, set[str]] = WeakKeyDictionary()
# Behind PgBouncer, each statement may reach another session. The first sign of that ends all preparing.
_sessions_change = threading.Event()


def rows(statement: str, values: Sequence[Any]) -> list[Any]:
    """What `sql.rows` gives, for a statement whose text never changes."""
    database = connections[DEFAULT_DB_ALIAS]
    # A lost plan is an error, which would end an open transaction.
    if database.vendor == "postgresql" and not (database.in_atomic_block or _sessions_change.is_set()):
        database.ensure_connection()
        (prepare, execute), known = _texts(statement), _prepared.setdefault(database.connection, set())
        try:
            if execute not in known:
                sql.change(prepare, ())
                known.add(execute)
            return sql.rows(execute, values)
        except DatabaseError as error:
            if getattr(error.__cause__, "sqlstate", None) not in LOST_PLAN:
                raise
            _sessions_change.set()
    return sql.rows(statement, values)


@cache
def _texts(statement: str) -> tuple[str, str]:
    """The name follows from the text, so a plan that another process left in the session is the right one."""
    name, count = f"geo_{sha256(statement.encode()).hexdigest()[:16]}", statement.count("%s")
    numbered = statement % tuple(f"${number}" for number in range(1, count + 1))
    return f"PREPARE {name} AS {numbered}", f"EXECUTE {name}({sql.slots(count)})"
