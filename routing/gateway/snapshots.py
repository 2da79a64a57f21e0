"""All that a gateway call needs of the database before the door, read in one statement.

Every request reads it, so a revoked key, a new bar or a changed policy binds on the next call.
"""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from django.utils import timezone

from catalog.accounts import KEYRING_JOIN
from catalog.common import sql
from catalog.common.money import from_ticks
from finops.identity import keys
from finops.identity.actors import Actor
from finops.ledger.days import A_DAY
from finops.ledger.scopes import total_key
from finops.metering import conditions
from finops.metering.conditions import Conditions
from finops.models.keys import Scope
from routing.policy.versions import Stamp, policy_of
from routing.router.policy import Policy

# The calendar comes in the same statement, so this takes the worst of the days that today could be.
_LEAST_HEADROOM = """
    SELECT min(c.amount - coalesce(
        (SELECT max(spent) FROM finops_total WHERE "key" IN (c.scope || %s, c.scope || %s, c.scope || %s)), 0
    )) FROM finops_ceiling c WHERE substr(c.scope, 1, 9) = 'provider:'
"""
_COLUMNS = f"v.number, v.created_at, h.made_at, ({_LEAST_HEADROOM})"
_JOINS = """
    JOIN routing_policyversion v ON v.number = (SELECT max(number) FROM routing_policyversion)
    LEFT JOIN routing_historydigest h ON h.id = 1
"""
OF_A_TENANT = f"SELECT {_COLUMNS} FROM finops_moneyrules r {_JOINS}"
OF_A_KEY = f"""
    SELECT {keys.COLUMNS}, {_COLUMNS}, {conditions.COLUMNS.format(person="k.owner_id")}
    FROM {keys.LIVE_KEY} {_JOINS} {KEYRING_JOIN.format(tenant="t.name")}
"""


class Snapshot(NamedTuple):
    policy: Policy
    version: Stamp
    # When the history that routing reads was last summed.
    summed_at: datetime | None
    # No provider has less than this left under its ceiling. None if no provider has one.
    least_headroom: Decimal | None
    conditions: Conditions


def authenticate(authorization_header: str | None) -> tuple[Actor, Snapshot]:
    """What `keys.authenticate` does, for the gateway's scope."""
    rows = keys.rows_of(OF_A_KEY, authorization_header, _days(timezone.now().date()))
    own, rest = keys.COLUMN_COUNT, keys.COLUMN_COUNT + 4
    actor = keys.admitted(rows[0][:own], Scope.GATEWAY)
    (tenant,) = actor.tenants
    return actor, _snapshot(rows[0][own:rest], conditions.of_rows(tenant, [row[rest:] for row in rows]))


def read(tenant: str, user: str = "") -> Snapshot:
    """For a call that comes with no key, or whose body was slow to come."""
    return _snapshot(sql.rows(OF_A_TENANT, _days(timezone.now().date()))[0], conditions.read(tenant, user))


def _snapshot(row: Sequence[Any], known: Conditions) -> Snapshot:
    number, created_at, summed_at, least = row
    version = Stamp(number, _aware(created_at))
    headroom = None if least is None else from_ticks(least)
    return Snapshot(policy_of(version), version, summed_at and _aware(summed_at), headroom, known)


@lru_cache(maxsize=1)
def _days(in_utc: date) -> list[str]:
    """How the keys of daily totals end, for each day that it can be somewhere."""
    return [total_key("", day) for day in (in_utc - A_DAY, in_utc, in_utc + A_DAY)]


def _aware(moment: datetime) -> datetime:
    """SQLite keeps UTC without saying so."""
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
