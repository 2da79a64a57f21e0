"""All that the door must know of a caller before it holds money, read in one statement."""

import json
from collections.abc import Sequence
from functools import lru_cache
from time import monotonic
from typing import Any, NamedTuple

from catalog.accounts import KEYRING_COLUMNS, KEYRING_JOIN, Keyring
from catalog.common import sql
from finops.identity.actors import key_prefix
from finops.ledger.days import Calendar
from finops.models import Tenant
from finops.models.people import PersonalData

# A call that has been kept waiting for longer reads its conditions again.
FRESH_SECONDS = 1

_BARS = "t.barred_providers, t.barred_vendors, t.personal_data, t.needs_zero_retention"
# For a statement that has the tenant as `t`, the money rules as `r`, and `KEYRING_JOIN`.
COLUMNS = f"{{person}}, r.time_zone, r.earlier_zones, {_BARS}, {KEYRING_COLUMNS}"
_READ = f"""
    SELECT {COLUMNS} FROM finops_moneyrules r LEFT JOIN finops_tenant t ON t.name = %s
    {KEYRING_JOIN.format(tenant="%s")}
"""
OF_A_NAME = _READ.format(person="(SELECT id FROM finops_member WHERE username = %s)")
OF_A_KEY = _READ.format(person="(SELECT owner_id FROM finops_apikey WHERE prefix = %s)")


class Conditions(NamedTuple):
    # Unsaved, and with only its limits on where its text may go.
    bars: Tenant
    keyring: Keyring
    calendar: Calendar
    # Who answers for the caller: they themselves, or a key's owner.
    person: int | None
    read_at: float

    @property
    def are_fresh(self) -> bool:
        return monotonic() - self.read_at < FRESH_SECONDS


def read(tenant: str, user: str = "") -> Conditions:
    prefix = key_prefix(user)
    statement = OF_A_KEY if prefix else OF_A_NAME
    return of_rows(tenant, sql.frequent_rows(statement, [prefix or user, tenant, tenant]))


def of_rows(tenant: str, rows: Sequence[Sequence[Any]]) -> Conditions:
    """The conditions in rows of `COLUMNS`."""
    person, zone, earlier_zones, providers, vendors, personal_data, zero_retention = rows[0][:7]
    bars = _bars(tenant, providers, vendors, personal_data, zero_retention)
    keyring = Keyring(tenant, [row[7:] for row in rows])
    return Conditions(bars, keyring, Calendar.read(zone, earlier_zones), person, monotonic())


def bars_of(tenant: str) -> Tenant:
    return read(tenant).bars


@lru_cache(maxsize=256)
def _bars(
    tenant: str, providers: str | None, vendors: str | None, personal_data: str | None, zero_retention: bool
) -> Tenant:
    """The house has no row, and so no limits."""
    return Tenant(
        name=tenant,
        barred_providers=json.loads(providers or "[]"),
        barred_vendors=json.loads(vendors or "[]"),
        personal_data=personal_data or PersonalData.OFF,
        needs_zero_retention=bool(zero_retention),
    )
