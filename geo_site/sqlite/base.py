"""SQLite for many writers.

Its own busy wait polls, and under load starves a writer for seconds, so a file lock queues them. A commit
waits for the disk after it has given that lock up, so that one flush serves many.
"""

import fcntl
import os
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import Any

from django.db.backends.sqlite3 import base, features

from catalog.common import commits
from catalog.common.locks import is_urgent
from catalog.common.outages import Outage, OutageError, outage_behind
from geo_site.sqlite.turns import Turns

KEPT_LOCKED = "another process keeps it locked, perhaps a suspended one"

# A process's own threads queue here first, which is far cheaper than for the file.
_threads = Turns()
_flush = getattr(os, "fdatasync", os.fsync)  # macOS has only the second.


class Cursor(base.SQLiteCursorWrapper):
    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        """Convert placeholders without the regular expression that Django runs over every statement."""
        if param_names is None and "%%" not in query:
            return query.replace("%s", "?")
        return super().convert_query(query, param_names=param_names)


class DatabaseFeatures(features.DatabaseFeatures):
    max_query_params = 32_766  # Since SQLite 3.32. Django assumes 999, and splits larger inserts.


class DatabaseWrapper(base.DatabaseWrapper):
    features_class = DatabaseFeatures
    _turn: int | None = None
    _leads_the_process = False
    _changes_at_start = 0

    def create_cursor(self, name: str | None = None) -> Cursor:
        return self.connection.cursor(factory=Cursor)

    def stall(self, seconds: float) -> Outage | None:
        """Why a write has waited this long, or None if others were writing meanwhile."""
        with suppress(OSError):
            if time.time() - Path(f"{self.settings_dict['NAME']}-wal").stat().st_mtime < seconds:
                return None
        return Outage.LOCKED

    def _start_transaction_under_autocommit(self) -> None:
        if not _threads.take(self.settings_dict["OPTIONS"]["timeout"], is_urgent=is_urgent.get()):
            raise OutageError(Outage.LOCKED, KEPT_LOCKED)
        self._leads_the_process = True
        try:
            self._turn = os.open(f"{self.settings_dict['NAME']}.lock", os.O_WRONLY | os.O_CREAT, 0o600)
            self._wait_for_turn(self._turn)
            self._changes_at_start = self.connection.total_changes
            self.connection.execute("PRAGMA synchronous=NORMAL")
            with self.wrap_database_errors:
                self.connection.execute("BEGIN IMMEDIATE")
        except BaseException:
            self._end_turn()
            self._flush_lone_writes()
            raise

    def _wait_for_turn(self, turn: int) -> None:
        with suppress(BlockingIOError):
            return fcntl.flock(turn, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # A waiting `flock` has no time limit of its own.
        has_turn: Future[None] = Future()

        def wait() -> None:
            fcntl.flock(turn, fcntl.LOCK_EX)
            has_turn.set_result(None)

        threading.Thread(target=wait, daemon=True).start()
        try:
            has_turn.result(self.settings_dict["OPTIONS"]["timeout"])
        except BaseException as error:
            self._turn = None
            has_turn.add_done_callback(lambda _: os.close(turn))
            if isinstance(error, TimeoutError):
                raise OutageError(Outage.LOCKED, KEPT_LOCKED) from None
            raise

    def _commit(self) -> Any:
        try:
            commits.run(self, commits.pending(self))
        except BaseException:
            self.rollback()
            raise
        super()._commit()  # type: ignore[misc]
        self._end_turn()
        self._flush_lone_writes()
        if self.connection.total_changes != self._changes_at_start and commits.must_flush(self):
            self._flush_log()

    def _flush_log(self) -> None:
        """Flush the write-ahead log, as SQLite's FULL mode would. It covers every earlier commit too."""
        try:
            with FileIO(f"{self.settings_dict['NAME']}-wal") as log:
                _flush(log)
        except OSError as error:
            cause = f"the disk did not confirm a write: {error.strerror}"
            raise OutageError(outage_behind(error) or Outage.UNWRITABLE, cause) from error

    def _rollback(self) -> Any:
        try:
            super()._rollback()  # type: ignore[misc]
        finally:
            self._end_turn()
        self._flush_lone_writes()

    def _close(self) -> Any:
        try:
            super()._close()  # type: ignore[misc]
        finally:
            self._end_turn()

    def _flush_lone_writes(self) -> None:
        """Let SQLite do its own flushing outside a transaction."""
        if self.connection is not None:
            self.connection.execute("PRAGMA synchronous=FULL")

    def _end_turn(self) -> None:
        if self._turn is not None:
            # Unlocked by name, since a child that is being started may share the descriptor.
            fcntl.flock(self._turn, fcntl.LOCK_UN)
            os.close(self._turn)
            self._turn = None
        if self._leads_the_process:
            self._leads_the_process = False
            _threads.pass_on()
