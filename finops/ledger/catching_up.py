"""Bringing the sums and the alerts up to the newest entry.

A paid call writes only its entry. Entries commit in the order of their ids, so one stored mark tells which
are still to be summed. Each batch commits with the mark and with its alerts, so a crash loses nothing.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, cast

from django.db import DatabaseError, connection
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase

from catalog.common import sql
from catalog.common.locks import MONEY, SUMS, View, locked
from finops.ledger import events, rollup
from finops.models import Entry

ENTRIES_AT_ONCE = 2000
MARK_AND_NEWEST = """
    SELECT COALESCE((SELECT last_entry FROM finops_summark), 0),
        COALESCE((SELECT MAX(id) FROM finops_entry), 0)
"""

log = logging.getLogger(__name__)

_is_reading = ContextVar("is_reading", default=False)


def catch_up() -> None:
    """Sum every entry that has committed. If none is left, it neither locks nor writes."""
    done, wanted = _mark_and_newest()
    while done < wanted:
        with locked(SUMS):
            done = _sum_a_batch()


@contextmanager
def caught_up() -> Iterator[None]:
    """Hold `MONEY` with every entry summed, to change what sums or alerts depend on. Most is done before."""
    if not connection.in_atomic_block:  # A transaction would keep `SUMS`, and so could not take `MONEY`.
        catch_up()
    with locked(MONEY):
        catch_up()
        yield


def caught_up_if_posted(view: View) -> View:
    """For a view that takes `MONEY` and then needs `caught_up`: paid calls do not wait for a backlog."""

    @wraps(view)
    def caught_up_view(request: HttpRequest, *args: Any, **options: Any) -> HttpResponseBase:
        if request.method == "POST":
            catch_up()
        return view(request, *args, **options)

    return cast(View, caught_up_view)


def current(table: rollup.Table) -> QuerySet[Any]:
    """A table of sums, with every entry in it."""
    if not _is_reading.get():
        catch_up()
    return table.objects.all()


@contextmanager
def reading() -> Iterator[bool]:
    """Catch up once for a whole page, and tell whether that worked: a page opens on a full disk too."""
    try:
        catch_up()
        is_whole = True
    except DatabaseError as error:
        if connection.in_atomic_block:
            raise
        log.warning("The newest entries could not be summed: %s", error)
        is_whole = False
    token = _is_reading.set(True)
    try:
        yield is_whole
    finally:
        _is_reading.reset(token)


def unsummed() -> QuerySet[Entry]:
    return Entry.objects.filter(id__gt=_mark_and_newest()[0])


def values_of(column: str, sums: QuerySet[Any]) -> set[str]:
    """A column's values in these sums and in the entries still to be summed, but for the blank."""
    # In this order, an entry that is summed meanwhile is seen twice, and never missed.
    values = (rows.values_list(column, flat=True).distinct() for rows in (unsummed(), sums))
    return {value for each in values for value in each if value}


def _mark_and_newest() -> tuple[int, int]:
    return sql.rows(MARK_AND_NEWEST)[0]


def _sum_a_batch() -> int:
    done, newest = _mark_and_newest()
    if done >= newest:
        return done
    last = min(done + ENTRIES_AT_ONCE, newest)
    rises = rollup.add_entries(done, last)
    events.entries_summed.send(Entry, entries=Entry.objects.filter(id__range=(done + 1, last)), rises=rises)
    return last
