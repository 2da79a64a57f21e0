import re
from contextlib import suppress
from decimal import Decimal

import pytest
from django.db import IntegrityError, connection, transaction

from catalog.common import commits, sql
from catalog.common.commits import at_commit
from catalog.common.locks import MONEY, require
from finops.models import Tenant, Total

ADD = 'INSERT INTO finops_total ("key", spent, held) VALUES (%s, %s, 0)'

pytestmark = pytest.mark.usefixtures("database")


def totals():
    return dict(Total.objects.values_list("key", "spent"))


def test_a_statement_runs_with_the_commit_and_gives_its_rows():
    odd = "it's 100%s; \\'é"
    with transaction.atomic():
        added = at_commit(f'{ADD} RETURNING "key"', [odd, Decimal("-0.5")], MONEY)
        assert totals() == {}
    assert (list(added.rows), totals()) == ([(odd,)], {odd: Decimal("-0.5")})


def test_it_goes_with_its_savepoint():
    with transaction.atomic():
        at_commit(ADD, ["kept", 0])
        with suppress(ZeroDivisionError), transaction.atomic():
            at_commit(ADD, ["dropped", 0])
            raise ZeroDivisionError
    assert list(totals()) == ["kept"]


@pytest.mark.parametrize("value, error", [(None, IntegrityError), ("\ud800", UnicodeError)])
def test_one_that_fails_undoes_the_whole_transaction(value, error):
    committed = []
    with pytest.raises(error), transaction.atomic():
        Tenant.objects.create(name="undone")
        transaction.on_commit(lambda: committed.append(True))
        at_commit(ADD, ["first", 0], MONEY)
        at_commit(ADD, ["second", value], MONEY)
    at_commit(ADD, ["next", 0], MONEY)
    assert (list(totals()), Tenant.objects.count(), committed) == (["next"], 1, [])


def test_a_read_of_its_table_has_it_run_first_and_only_once():
    with transaction.atomic(), commits.reading_own_writes(re.compile("finops_total")):
        at_commit(ADD, ["early", 0], MONEY)
        with suppress(ZeroDivisionError), transaction.atomic():
            assert list(totals()) == ["early"]
            raise ZeroDivisionError
        assert list(totals()) == ["early"]
        require(MONEY)
    assert list(totals()) == ["early"]


def test_rows_of_one_statement_are_sent_together(monkeypatch):
    monkeypatch.setattr(commits, "MOST_ROWS", 3)
    with transaction.atomic():
        for key in "abcd":
            at_commit('INSERT INTO finops_total ("key", spent, held) VALUES {rows}', [key, 0, 0], MONEY)
        assert len(commits.pending(transaction.get_connection())) == 2
    assert sorted(totals()) == list("abcd")


@pytest.mark.postgresql
def test_what_follows_a_lock_sees_its_last_holders_work_whatever_the_servers_default():
    level = "SELECT current_setting('transaction_isolation')"
    connection.cursor().execute("SET default_transaction_isolation = 'repeatable read'")
    try:
        with transaction.atomic():
            at_once = sql.rows(level)
        assert at_once == at_commit(level, lock=MONEY).rows == [("read committed",)]
    finally:
        connection.cursor().execute("RESET default_transaction_isolation")
