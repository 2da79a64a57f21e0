"""Calls from 8 processes, each holding about US$ 0.10 and billing 0.05."""

import json
import subprocess
import sys
from contextlib import contextmanager
from decimal import Decimal

import pytest

from finops.ceilings.naming import scope_named
from finops.ceilings.setting import set_ceiling
from finops.identity import keys
from finops.ledger import audit
from finops.models import Hold, Tenant
from geo_site.bench import services
from tests.support.calls import ledger_total, writing
from tests.support.commands import child_options
from tests.support.people import add_member

CALL = {"tenant": "default", "purpose": "task"}


@contextmanager
def racing(providers, folder, *arguments):
    """Gives a function that has each process make these calls, and counts the uses of keys that pass."""
    providers.author, providers.seconds_per_reply = writing(5000), 0.1
    command = [sys.executable, "-m", "tests.finops.metering.racer", *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with services.running(command, **pipes, **child_options(folder)) as racers:

        def race(calls, keys=()):
            print(json.dumps({"calls": calls, "keys": keys}), file=racers.stdin, flush=True)
            return int(racers.stdout.readline())

        yield race
        racers.stdin.close()
        assert racers.wait(300) == 0


def race_at_the_days_ceiling(race):
    set_ceiling("day", Decimal(1))
    race([CALL] * 8)


def race_at_own_ceilings(race):
    """Give what was spent under each of three ceilings of US$ 0.20, at which 8 calls or more race."""
    set_ceiling("day", Decimal(100))
    ana, tenant = add_member("ana", "analyst"), Tenant.objects.get()
    made = [keys.create_key(tenant, "bot"), keys.create_key(tenant, "hers", owner=ana)]
    bot, hers = (keys.authenticate(f"Bearer {key}", "runs").name for key in made)
    for scope in ("key:bot", "user:ana:month", "job:j"):
        set_ceiling(scope_named(scope), Decimal("0.20"))
    race([CALL | each for each in ({"user": bot}, {"user": "ana"}, {"user": hers}, {"job_code": "J"})])
    return [ledger_total(user=bot), ledger_total(user__in=["ana", hers]), ledger_total(job_code="J")]


def test_each_ceiling_and_a_keys_rate_hold_and_are_used(providers, tmp_path):
    with racing(providers, tmp_path) as race:
        race_at_the_days_ceiling(race)
        assert Decimal("0.80") <= providers.bill() <= 1
        assert all(Decimal("0.10") <= spent <= Decimal("0.20") for spent in race_at_own_ceilings(race))
        assert race([], [keys.create_key(Tenant.objects.get(), calls_a_minute=2)] * 4) == 2
    assert ledger_total() == providers.bill()
    assert not Hold.objects.exists()
    assert audit.find_faults() == []


@pytest.mark.postgresql
def test_without_the_check_in_the_write_they_are_passed(providers, tmp_path):
    with racing(providers, tmp_path, "unchecked") as race:
        race_at_the_days_ceiling(race)
        assert providers.bill() > 1
        assert all(spent > Decimal("0.20") for spent in race_at_own_ceilings(race))
