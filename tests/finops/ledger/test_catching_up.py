import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import date
from decimal import Decimal

import pytest
import time_machine
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext

from catalog.common.errors import Problem
from catalog.common.locks import MONEY, PEOPLE, RUN, LockError, locked, require
from catalog.common.outages import Outage, OutageError
from finops.alerts import triggers
from finops.ceilings.periods import entries_under
from finops.ceilings.setting import remove_ceiling, set_ceiling
from finops.closing import statements, voiding
from finops.identity.actors import Actor
from finops.ledger import audit, catching_up, months
from finops.ledger.catching_up import catch_up
from finops.models import Entry, MoneyRules
from finops.models.alerts import Alert
from finops.models.rollups import DailySum
from finops.models.statements import Closing
from finops.reports.figures import summed
from finops.reports.selection import Selection
from tests.finops.admin.pages import fields_of, page_of
from tests.finops.reports.books import adjust, correct, enter
from tests.support.forms import form_in
from tests.support.people import add_member, signed_in


@contextmanager
def failing_at(table):
    def fail(execute, statement, *rest):
        if table in statement and not statement.lstrip().startswith("SELECT"):
            raise OutageError(Outage.FULL)
        return execute(statement, *rest)

    with connection.execute_wrapper(fail):
        yield


def alerts():
    return list(Alert.objects.reverse().values_list("percent", "limit", "spent", "entry"))


@pytest.mark.parametrize("seed", range(3))
@time_machine.travel("2031-07-10 12:00Z")
def test_any_interleaving_gives_the_sums_that_the_entries_give(database, monkeypatch, seed):
    chance, actor, entries = random.Random(seed), Actor.at_the_terminal(), []
    monkeypatch.setattr(catching_up, "ENTRIES_AT_ONCE", 7)

    def call():
        basis, outcome = chance.choice([("computed", "ok"), ("billed", "server"), ("unconfirmed", "lost")])
        labels = {name: chance.choice(["", "a", "b"]) for name in ("run", "job_code", "user")}
        day = date(2031, chance.randint(3, 6), 9)
        entries.append(enter(chance.randrange(9), day=day, basis=basis, outcome=outcome, **labels))

    def correction():
        correct(chance.choice(entries), chance.randrange(9), outcome=chance.choice(["", "ok", "truncated"]))

    def closing():
        with suppress(Problem):
            shown = statements.preview(months.next_to_close(), statements.Terms(), despite_open_items=True)
            statements.close(actor, shown)

    def void():
        if latest := Closing.in_force.first():
            voiding.void(actor, latest, "Too early")

    def crash():
        with suppress(OperationalError), failing_at(chance.choice(["summark", "summedtotal", "runsum"])):
            catch_up()

    call()
    steps = {call: 8, correction: 7, closing: 2, void: 1, catch_up: 1, crash: 1, lambda: adjust(-1): 1}
    for step in chance.choices(list(steps), list(steps.values()), k=50):
        step()
    assert audit.find_faults() == []


@pytest.mark.parametrize("at_once", [1, 2, 100])
def test_a_late_alert_has_the_figures_of_the_entry_that_crossed(database, monkeypatch, at_once):
    monkeypatch.setattr(catching_up, "ENTRIES_AT_ONCE", at_once)
    set_ceiling("day", Decimal(10))
    first, crossing = enter(7, held=9), enter("1.5", held=9)
    correct(first, 1)
    enter(6, held=9)
    second, overrun = enter(1, held=9), enter(3, held=2)
    correct(overrun, 0)
    for table in ("finops_summedtotal", "finops_alert"):
        with pytest.raises(OperationalError), failing_at(table):
            catch_up()
    assert alerts() == []
    triggers.review_ceilings()
    expected = [(80, 10, 8.5, crossing.pk), (95, 10, 9.5, second.pk), (None, 2, 3, overrun.pk)]
    assert alerts() == expected


@pytest.mark.parametrize(
    "change", [lambda: set_ceiling("month", Decimal(99)), lambda: remove_ceiling("month")]
)
def test_an_entry_answers_to_the_ceiling_of_its_time(database, change):
    set_ceiling("month", Decimal(10))
    entry = enter(8, held=8)
    with locked(PEOPLE):
        change()
    assert alerts() == [(80, 10, 8, entry.pk)]


@pytest.mark.parametrize("page", ["ceilings", "ceiling", "removal", "rules"])
def test_paid_calls_do_not_wait_while_a_form_sums_a_backlog(database, page):
    def note_the_lock(execute, statement, *rest):
        if "finops_dailysum" in statement:
            with pytest.raises(LockError):
                require(MONEY)
        return execute(statement, *rest)

    client, ceiling = signed_in(add_member("olga", "operator")), set_ceiling("month", Decimal(10))
    address = {
        "ceilings": "/finance/ceilings/",
        "ceiling": page_of(ceiling),
        "removal": page_of(ceiling, "delete"),
        "rules": page_of(MoneyRules.objects.get()),
    }[page]
    shown = client.get(address)
    enter(8, held=8)
    with connection.execute_wrapper(note_the_lock):
        if page == "ceilings":
            form_in(shown, "amount-day").submit({"amount-month": "99"})
        else:
            client.post(address, fields_of(shown) | {"amount": "99", "post": "yes"})
    assert [alert[:3] for alert in alerts()] == [(80, 10, 8)]


def test_threads_that_write_and_catch_up_at_once_count_and_alert_once(database):
    def work(_number):
        for _ in range(3):
            enter(1, held=1, run="a-run")
            catch_up()
        connection.close()

    set_ceiling("day", Decimal(10))
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(4)))
    assert [alert[:3] for alert in alerts()] == [(80, 10, 8), (95, 10, 10)]
    assert audit.find_faults() == []


def test_readers_see_every_entry_under_any_lock(database):
    entry = enter(2, job_code="Audit")
    assert Entry.objects.get(entries_under("job:audit")) == entry
    assert not DailySum.objects.exists()
    with locked(RUN.of(1), MONEY):
        enter(3)
        assert summed(Selection(), ["provider"]) == [{"provider": "anthropic", "amount": 5, "calls": 2}]


@pytest.mark.parametrize("page", ["/finance/", "/finance/savings/", "/finance/alerts/"])
def test_a_page_opens_on_a_full_disk_and_says_what_it_lacks(database, page):
    client = signed_in(add_member("fin", "finance"))
    enter(2, held=2)
    with failing_at("finops_"):
        assert "not counted here yet" in client.get(page).text
    assert "not counted here yet" not in client.get(page).text


def test_an_idle_round_only_reads(database):
    enter(90, held=90)
    triggers.review_ceilings()
    with CaptureQueriesContext(connection) as queries:
        triggers.review_ceilings()
    assert {query["sql"].split()[0] for query in queries} == {"SELECT"}
