import csv
import io
from decimal import Decimal

import pytest
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.models import F

from finops.ledger import append_only, audit
from finops.ledger.catching_up import catch_up
from finops.metering.holds import Labels
from finops.models import Entry, Total
from finops.models.rollups import DailySum, RunSum, SummedTotal
from tests.finops.reports.books import correct, enter
from tests.support.calls import metered_call, order


@pytest.fixture
def entry(providers):
    metered_call(order(labels=Labels("default", "task", job_code="=HYPERLINK(1)")))
    return Entry.objects.get()


def execute(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)


def test_the_database_refuses_to_change_or_remove_an_entry(entry):
    wipes = {
        "sqlite": "INSERT OR REPLACE INTO finops_entry SELECT * FROM finops_entry",
        "postgresql": "TRUNCATE finops_entry CASCADE",
    }
    for statement in (
        "UPDATE finops_entry SET amount = 0",
        "DELETE FROM finops_entry",
        wipes[connection.vendor],
    ):
        with pytest.raises(DatabaseError, match="append-only"):
            execute(statement)
    assert Entry.objects.get().amount == entry.amount


def test_check_finds_a_total_that_is_off_by_one_tick(entry, geo):
    assert geo("ledger", "check").status == 0
    Total.objects.filter(key__startswith="day|").update(spent=entry.amount + Decimal("1e-10"))
    result = geo("ledger", "check")
    assert result.status == 1
    assert f"day|{entry.day}" in result.err


def test_check_finds_a_missing_trigger_and_a_migration_restores_it(entry):
    drops = {"sqlite": "ledger_no_update", "postgresql": f"{append_only.POSTGRESQL_TRIGGER} ON finops_entry"}
    execute(f"DROP TRIGGER {drops[connection.vendor]}")
    assert "trigger" in audit.find_faults()[0]
    call_command("migrate", verbosity=0)
    assert audit.find_faults() == []


def test_check_is_not_misled_by_an_entry_written_while_it_reads(database, monkeypatch):
    unconfirmed, lock = enter(1, run="a-run", basis="unconfirmed"), audit.caught_up
    monkeypatch.setattr(audit, "caught_up", lambda: correct(unconfirmed, 2) and lock())
    assert audit.find_faults() == []
    assert Entry.objects.count() == 2


def test_the_export_is_exact_and_holds_no_formula(entry, geo):
    [row] = csv.DictReader(io.StringIO(geo("ledger", "export").out))
    assert list(row)[:8] == ["day", "tenant", "run", "purpose", "provider", "model", "basis", "amount_usd"]
    assert Decimal(row["amount_usd"]) == entry.amount
    assert row["job_code"] == "'=HYPERLINK(1)"


@pytest.mark.parametrize(
    "damage",
    [
        lambda: DailySum.objects.update(amount=F("amount") + 1),
        lambda: DailySum.objects.update(calls=2),
        lambda: DailySum.objects.update(ending="cut"),
        lambda: RunSum.objects.update(tenant="another"),
        lambda: RunSum.objects.all().delete(),
        lambda: SummedTotal.objects.update(spent=1),
        lambda: Total.objects.all().delete(),
    ],
)
def test_check_finds_a_wrong_sum_and_rebuild_mends_it(geo, damage):
    enter("0.5", run="a-run")
    catch_up()
    damage()
    result = geo("ledger", "check")
    assert (result.status, "geo ledger rebuild" in result.err) == (1, True)
    assert geo("ledger", "rebuild").status == 0
    assert audit.find_faults() == []
