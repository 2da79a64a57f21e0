from contextlib import suppress

import pytest
from django.db import transaction

from catalog.common.locks import MONEY, POLICY, RUN, LockError, locked, own, require
from finops.ledger import journal
from finops.metering.orders import Settled
from finops.models import Entry
from routing.models import Task
from routing.runs.lifecycle import control, progress
from routing.runs.state.claims import claim_next
from tests.support.calls import in_the_background, metered_call, order
from tests.support.runs import planned, task


@pytest.mark.parametrize("first, then", [(MONEY, POLICY), (MONEY, RUN.of(1)), (RUN.of(1), RUN.of(2))])
def test_a_lock_out_of_order_is_refused_until_the_transaction_ends(database, first, then):
    with pytest.raises(LockError), transaction.atomic():
        with locked(first):
            pass
        with locked(then):
            pass
    with pytest.raises(LockError), locked(first, then):
        pass
    with locked(then):
        require(then)


def test_a_held_lock_and_a_new_runs_lock_need_no_turn(database):
    with locked(POLICY, MONEY):
        own(RUN.of(1))
        with locked(POLICY, RUN.of(1)):
            require(RUN.of(1))


def test_a_lock_goes_with_its_savepoint(database):
    with locked(POLICY):
        with suppress(ZeroDivisionError), transaction.atomic(), locked(MONEY):
            raise ZeroDivisionError
        require(POLICY)
        with pytest.raises(LockError):
            require(MONEY)


def test_a_write_without_its_lock_is_refused(analyst, providers):
    run = planned(analyst, task("a"))
    with pytest.raises(LockError), locked(RUN.of(run.pk)):
        journal.append(Entry())
    with pytest.raises(LockError), locked(MONEY):
        progress.advance(run)


@pytest.mark.postgresql
def test_a_busy_run_stops_no_call_and_no_claim(analyst, providers):
    run = planned(analyst, task("a"), task("b"))
    control.approve(analyst, run)
    with locked(POLICY, RUN.of(run.pk)):
        Task.objects.filter(key="a").update(output="")
        with in_the_background(metered_call, order()) as call, in_the_background(claim_next) as claim:
            try:
                assert isinstance(call.result(20), Settled)
                assert claim.result(20).task.key == "b"
            finally:
                transaction.get_connection().close()  # Or a thread that waits would never end.
