"""A transaction's deferred statements, their lock and its COMMIT, as one message to the server.

It is one simple query, so PgBouncer passes it on whole.
"""

from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus

from catalog.common.commits import Deferred
from geo_site.postgresql.statements import statements_of

# Commits that wait for the disk under a lock take one flush each. So the commit does not wait, and a second
# one in the same message does: the log is flushed in order, and the server answers only after both.
UNFLUSHED = b"SET LOCAL synchronous_commit = off"
FLUSH = b"SELECT pg_logical_emit_message(true, 'geo', '')"
# A plan is kept while the table of holds, often empty when it is made, grows by hundreds of rows a second.
BY_INDEX = [b"SET LOCAL enable_seqscan = off", b"SET LOCAL jit = off"]
MAY_FLUSH = """
    SELECT bool_and(has_function_privilege(oid, 'execute')) FROM pg_proc
    WHERE proname = 'pg_logical_emit_message'
"""

_may_flush: dict[str, bool] = {}


def commit(connection: psycopg.Connection[Any], waiting: Sequence[Deferred], *, is_durable: bool) -> None:
    parts = []
    if connection.pgconn.transaction_status == TransactionStatus.IDLE:
        connection.autocommit = True  # Or the driver would spend a round trip on BEGIN.
        parts += [b"BEGIN ISOLATION LEVEL READ COMMITTED"]
    has_written = any(each.lock and not each.statement.startswith("SELECT") for each in waiting)
    flushes_later = is_durable and has_written and _can_flush_later(connection)
    if flushes_later or not is_durable:
        parts += [UNFLUSHED]
    parts += BY_INDEX if has_written else []

    statements, lock, places = statements_of(connection), None, {}
    for each in waiting:
        if each.lock and not lock:
            lock = each.lock
            parts += [b"SELECT pg_advisory_xact_lock(%d)" % lock.number]
        if "RETURNING" in each.statement or each.statement.startswith("SELECT"):
            places[len(parts)] = each
        parts += [statements.text(each.statement, each.values)]
    parts += [b"COMMIT", FLUSH] if flushes_later else [b"COMMIT"]

    with connection.cursor() as cursor:
        cursor.execute(b";".join(parts))
        for place, each in places.items():
            each.rows = cursor.set_result(place).fetchall()
    statements.prepare_the_frequent()


def rows(connection: psycopg.Connection[Any], statement: str, values: Sequence[Any]) -> list[Any]:
    statements = statements_of(connection)
    found = connection.execute(statements.text(statement, values)).fetchall()
    if connection.autocommit:
        statements.prepare_the_frequent()
    return found


def _can_flush_later(connection: psycopg.Connection[Any]) -> bool:
    """Anyone may, unless an administrator has taken that right away."""
    if (user := connection.pgconn.user.decode()) not in _may_flush:
        _may_flush[user] = connection.execute(MAY_FLUSH).fetchone() == (True,)
    return _may_flush[user]
