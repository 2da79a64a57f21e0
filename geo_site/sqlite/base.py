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
from geo_site.sqlite.connection import Connection, Cursor
from geo_site.sqlite.turns import Turns

KEPT_LOCKED = "another process keeps it locked, perhaps a suspended one"

# A process's own threads queue here first, which is far cheaper than for the file.
_threads = Turns()
_flush = getattr(os, "fdatasync", os.fsync)  # macOS has only the second.


class DatabaseFeatures(features.DatabaseFeatures):
    max_query_params = 32_766  # Since SQLite 3.32. Django assumes 999, and splits larger inserts.


class DatabaseWrapper(base.DatabaseWrapper):
    features_class = DatabaseFeatures
    _turn: FileIO | None = None
    _leads_the_process = False
    _changes_at_start = 0

    def get_connection_params(self) -> dict[str, Any]:
        return {**super().get_connection_params(), "factory": Connection}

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
            own = self.connection
            self._turn = own.lock_file = own.lock_file or FileIO(
                os.open(f"{self.settings_dict['NAME']}.lock", os.O_WRONLY | os.O_CREAT, 0o600), "w"
            )
            self._wait_for_turn(self._turn)
            self._changes_at_start = own.total_changes
            with self.wrap_database_errors:
                own.leave_flushing_to_sqlite(False)
                own.execute("BEGIN IMMEDIATE")
        except BaseException:
            self._end_turn()
            raise

    def _wait_for_turn(self, turn: FileIO) -> None:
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
            self._turn = self.connection.lock_file = None
            has_turn.add_done_callback(lambda _: turn.close())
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
        if self.connection.total_changes != self._changes_at_start and commits.must_flush(self):
            self._flush_log()

    def _flush_log(self) -> None:
        """Flush the write-ahead log, as SQLite's FULL mode would. It covers every earlier commit too."""
        own = self.connection
        try:
            # SQLite keeps this very file for as long as any connection is open.
            own.log_file = own.log_file or FileIO(f"{self.settings_dict['NAME']}-wal")
            _flush(own.log_file)
        except OSError as error:
            cause = f"the disk did not confirm a write: {error.strerror}"
            raise OutageError(outage_behind(error) or Outage.UNWRITABLE, cause) from error

    def _rollback(self) -> Any:
        try:
            super()._rollback()  # type: ignore[misc]
        finally:
            self._end_turn()

    def _close(self) -> Any:
        try:
            self._end_turn()  # A child that is being started may share the file, so closing would not do.
        finally:
            super()._close()  # type: ignore[misc]

    def _end_turn(self) -> None:
        if self._turn is not None:
            fcntl.flock(self._turn, fcntl.LOCK_UN)
            self._turn = None
        if self._leads_the_process:
            self._leads_the_process = False
            _threads.pass_on()
