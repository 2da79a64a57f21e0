"""Telling a database that is out of service from a fault of ours, and who waits for it to come back."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum

from django.db import Error, InterfaceError, OperationalError
from django.utils.translation import gettext as _
from django.utils.translation.trans_null import gettext_noop  # The usual one needs loaded settings.

RETRY_SECONDS = 2

is_patient = ContextVar("is_patient", default=False)


class Outage(Enum):
    """Why the database cannot be used, in words that name no host, path or user."""

    DOWN = gettext_noop("the database does not answer")
    BUSY = gettext_noop("the database has no free connection")
    LOCKED = gettext_noop("the database is kept locked")
    FULL = gettext_noop("the disk is full")
    READ_ONLY = gettext_noop("the database is read-only")
    UNWRITABLE = gettext_noop("the disk refuses writes")

    @property
    def message(self) -> str:
        return _("This cannot be done now, because %(cause)s. Try again shortly.") % {"cause": _(self.value)}


class OutageError(OperationalError):
    def __init__(self, outage: Outage, message: str = "") -> None:
        super().__init__(message or outage.value)
        self.outage = outage


BY_ERRNO = {errno.ENOSPC: Outage.FULL, errno.EDQUOT: Outage.FULL, errno.EROFS: Outage.READ_ONLY}
BY_SQLITE_CODE = {
    sqlite3.SQLITE_BUSY: Outage.LOCKED,
    sqlite3.SQLITE_FULL: Outage.FULL,
    sqlite3.SQLITE_READONLY: Outage.READ_ONLY,
    sqlite3.SQLITE_IOERR: Outage.UNWRITABLE,
    sqlite3.SQLITE_CANTOPEN: Outage.UNWRITABLE,
}
# By a whole SQLSTATE, or by how it starts.
BY_SQLSTATE = {
    "53100": Outage.FULL,
    "53300": Outage.BUSY,
    "25006": Outage.READ_ONLY,
    "58030": Outage.UNWRITABLE,
    "57P": Outage.DOWN,
    "08": Outage.DOWN,
}


def outage_behind(error: BaseException | None) -> Outage | None:
    """The outage that raised this error, or None if the fault lies elsewhere."""
    if isinstance(error, OutageError):
        return error.outage
    if isinstance(error, OSError):
        return BY_ERRNO.get(error.errno or 0)
    if not isinstance(error, Error | sqlite3.Error):
        return None
    cause = error if isinstance(error, sqlite3.Error) else error.__cause__
    if code := getattr(cause, "sqlite_errorcode", None):
        return BY_SQLITE_CODE.get(code & 0xFF)
    if not hasattr(cause, "sqlstate"):
        return outage_behind(cause) if cause is not error else None
    if state := getattr(cause, "sqlstate", None):
        return next((outage for start, outage in BY_SQLSTATE.items() if state.startswith(start)), None)
    # With no state, the error is the driver's own: it has lost the server.
    return Outage.DOWN if isinstance(error, OperationalError | InterfaceError) else None


@contextmanager
def patiently() -> Iterator[None]:
    """Wait for a database that is down, as workers always do. The web server would otherwise give up."""
    token = is_patient.set(True)
    try:
        yield
    finally:
        is_patient.reset(token)
