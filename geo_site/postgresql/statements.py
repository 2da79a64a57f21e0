"""Statements as plain text, prepared once they prove frequent, since planning is half of what they cost.

Behind PgBouncer a session is not ours to keep, so there nothing is prepared.
"""

import logging
from collections import Counter
from collections.abc import Sequence
from datetime import date, datetime
from itertools import count
from typing import Any
from uuid import UUID

import psycopg
from psycopg.adapt import Transformer
from psycopg.pq import TransactionStatus

USES_BEFORE_PREPARING = 5
# For each session, and for each statement.
MOST_STATEMENTS, MOST_VALUES = 200, 100
# The server works out the type of any other value, as it does for a quoted literal.
TYPES = {
    bool: "boolean",
    int: "bigint",
    float: "float8",
    bytes: "bytea",
    date: "date",
    datetime: "timestamptz",
    UUID: "uuid",
}

log = logging.getLogger(__name__)

Signature = tuple[str, tuple[type, ...]]


class Statements:
    """Those of one connection."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection, self._literal = connection, Transformer(connection).as_literal
        self._uses = Counter[Signature]()
        self._prepared: dict[Signature, bytes] = {}
        self._frequent: list[Signature] = []
        self._names = (f"geo_{number}" for number in count())
        self._is_direct: bool | None = None

    def text(self, statement: str, values: Sequence[Any]) -> bytes:
        signature = statement, tuple(map(type, values))
        if (template := self._prepared.get(signature)) is None:
            template = statement.encode()
            if 0 < len(values) <= MOST_VALUES and (signature in self._uses or self._has_room()):
                self._uses[signature] += 1
                if self._uses[signature] == USES_BEFORE_PREPARING:
                    self._frequent.append(signature)
        return template % tuple(map(self._literal, values))

    def prepare_the_frequent(self) -> None:
        """Only between transactions, where a failure undoes nothing. It never raises."""
        connection = self._connection
        while self._frequent and connection.pgconn.transaction_status == TransactionStatus.IDLE:
            try:
                connection.autocommit = True
                self._prepare(*self._frequent.pop())
            except psycopg.Error as error:
                log.warning("A statement could not be prepared: %s", error)
                return

    def _has_room(self) -> bool:
        return len(self._uses) < MOST_STATEMENTS

    def _prepare(self, statement: str, kinds: tuple[type, ...]) -> None:
        if self._is_direct is None:  # A pooler makes up the number that it gives its clients.
            ours = (self._connection.info.backend_pid,)
            self._is_direct = self._connection.execute("SELECT pg_backend_pid()").fetchone() == ours
        if self._is_direct:
            name, types = next(self._names), ", ".join(TYPES.get(kind, "unknown") for kind in kinds)
            body = statement % tuple(f"${place}" for place in range(1, len(kinds) + 1))
            self._connection.execute(f"PREPARE {name} ({types}) AS {body}".encode())
            self._prepared[statement, kinds] = f"EXECUTE {name} ({','.join(['%s'] * len(kinds))})".encode()


def statements_of(connection: psycopg.Connection[Any]) -> Statements:
    if "statements" not in vars(connection):
        vars(connection)["statements"] = Statements(connection)
    return vars(connection)["statements"]
