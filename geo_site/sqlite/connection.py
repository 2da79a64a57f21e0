"""A connection and its cursor, which have SQLite flush each write that is made outside a transaction."""

import sqlite3
from functools import lru_cache
from io import FileIO
from typing import Any

from django.db.backends.sqlite3 import base

# Only a statement with fewer characters has its conversion cached.
LONGEST_CACHED = 4000


class Connection(sqlite3.Connection):
    """Keeps its open files and its flush mode from one transaction to the next."""

    # Whether SQLite flushes each commit itself, as it must for a write outside a transaction.
    flushes_itself = True
    lock_file: FileIO | None = None
    log_file: FileIO | None = None

    def leave_flushing_to_sqlite(self, wanted: bool) -> None:
        if wanted != self.flushes_itself:
            self.execute(f"PRAGMA synchronous={'FULL' if wanted else 'NORMAL'}")
            self.flushes_itself = wanted

    def close(self) -> None:
        super().close()
        for file in filter(None, (self.lock_file, self.log_file)):
            file.close()


class Cursor(base.SQLiteCursorWrapper):
    connection: Connection

    def execute(self, query: str, params: Any = None) -> Any:
        if not (self.connection.in_transaction or query.lstrip().startswith("SELECT")):
            self.connection.leave_flushing_to_sqlite(True)
        return super().execute(query, params)

    def executemany(self, query: str, param_list: Any) -> Any:
        if not self.connection.in_transaction:
            self.connection.leave_flushing_to_sqlite(True)
        return super().executemany(query, param_list)

    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        """Convert placeholders without the regular expression that Django runs over every statement."""
        if param_names is None and "%%" not in query:
            return _converted(query) if len(query) < LONGEST_CACHED else query.replace("%s", "?")
        return super().convert_query(query, param_names=param_names)


@lru_cache(maxsize=256)
def _converted(query: str) -> str:
    """The query with `?` for `%s`. It is the same object each time, so the driver does not hash it again."""
    return query.replace("%s", "?")
