"""The names of ceilings, and which of them a call counts against.

A person's scope holds their id, which outlasts a change of name. A key's holds its name and tenant, so a
key that replaces it carries on its total. `shown` gives either as people type it.
"""

import unicodedata
from collections.abc import Mapping
from datetime import date
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple
from urllib.parse import unquote

from django.utils.translation import gettext as _

from catalog.common import sql
from finops.identity.actors import KEY_NAME

# What would be read as a separator in a scope or in a total's key.
ESCAPES = str.maketrans({"%": "%25", ":": "%3a", "|": "%7c"})
# The kinds of scope of which an install may have hundreds.
NARROW = ("key:", "user:", "job:")
# In place of `run` in a refusal, where `Budget.approved` is what refused.
WORST_CASE = "worst_case"
KEY_NAMES = "SELECT k.name, k.prefix, t.name FROM finops_apikey k JOIN finops_tenant t ON t.id = k.tenant_id"


class Payer(NamedTuple):
    """All that decides which ceilings a call is under. Each field is a column of holds and entries."""

    tenant: str
    provider: str
    budget_id: int | None
    user: str = ""
    person: int | None = None
    job_code: str = ""

    @classmethod
    def of(cls, row: Any) -> "Payer":
        return cls(*_payer_in(row))

    def totals(self, day: date) -> Mapping[str, str]:
        """For each scope, the key of its running total. The narrowest scope comes first."""
        return _totals(self, day)


_payer_in = attrgetter(*Payer._fields)


@lru_cache(maxsize=1024)
def _totals(payer: Payer, day: date) -> Mapping[str, str]:
    key = KEY_NAME.search(payer.user)
    spenders = [
        key and key_scope(payer.user[: key.start()], key[1], payer.tenant),
        payer.person and person_scope(payer.person),
        f"tenant:{payer.tenant}",
    ]
    scopes = [
        *([job_scope(payer.job_code)] if payer.job_code else []),
        *(f"{each}{period}" for each in spenders if each for period in ("", ":month")),
        *("day", "month", f"provider:{payer.provider}"),
    ]
    run = {"run": total_key("run", payer.budget_id)} if payer.budget_id else {}
    return run | {scope: total_key(scope, period_of(scope, day)) for scope in scopes}


def total_key(scope: str, period: object) -> str:
    return f"{scope}|{period}"


def period_of(scope: str, day: date) -> str:
    """The day or the month that a ceiling counts. A job's counts for good, and has none."""
    return "" if is_lifelong(scope) else day.isoformat()[: 7 if is_monthly(scope) else None]


def is_monthly(scope: str) -> bool:
    # "tenant:month" is the daily ceiling of a tenant with that name.
    return scope == "month" or scope.count(":") == 2


def is_lifelong(scope: str) -> bool:
    return scope.startswith("job:")


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """A name as it stands in a scope: the same in any letter case and spacing."""
    return unicodedata.normalize("NFC", " ".join(name.casefold().split())).translate(ESCAPES)


def key_scope(name: str, prefix: str, tenant: str) -> str:
    return f"key:{folded(name) or prefix}@{tenant}"


def person_scope(person: int) -> str:
    return f"user:#{person}"


def job_scope(code: str) -> str:
    return f"job:{folded(code)}"


def shown(scope: str) -> str:
    """A scope as it is typed. A key's tenant is left out unless another has a key of that name."""
    match scope.split(":"):
        case ["user", person, *period]:
            return ":".join(["user", _user_name(person), *period])
        case ["key", key, *period]:
            parts = _parts_of(key)
            is_shared = len(_namesakes(key)) > 1
            return ":".join(
                ["key", "{name}@{tenant}".format(**parts) if is_shared else parts["name"], *period]
            )
        case ["job", _code]:
            return f"job:{_job_code(scope)}"
    return scope


def describe(scope: str) -> str:
    match scope.split(":"):
        case ["run"]:
            return _("the run's budget")
        case ["worst_case"]:
            return _("the worst case that was approved")
        case ["day"]:
            return _("the daily ceiling")
        case ["month"]:
            return _("the monthly ceiling")
        case ["provider", name]:
            return _("the daily ceiling for provider %(name)s") % {"name": name}
        case ["tenant", name]:
            return _("the daily ceiling for tenant %(name)s") % {"name": name}
        case ["tenant", name, "month"]:
            return _("the monthly ceiling for tenant %(name)s") % {"name": name}
        case ["user", person]:
            return _("the daily ceiling for user %(name)s") % {"name": _user_name(person)}
        case ["user", person, "month"]:
            return _("the monthly ceiling for user %(name)s") % {"name": _user_name(person)}
        case ["key", key]:
            return _("the daily ceiling for key %(name)s of %(tenant)s") % _parts_of(key)
        case ["key", key, "month"]:
            return _("the monthly ceiling for key %(name)s of %(tenant)s") % _parts_of(key)
        case ["job", _code]:
            return _("the ceiling for job %(code)s") % {"code": _job_code(scope)}
    return scope


def _namesakes(key: str) -> dict[str, str]:
    """The tenants that have a key of this one's name, each with its own spelling."""
    wanted = key.rpartition("@")[0]
    keys = ((name or prefix, tenant) for name, prefix, tenant in sql.rows(KEY_NAMES))
    return {tenant: name for name, tenant in keys if folded(name) == wanted}


def _parts_of(key: str) -> dict[str, str]:
    name, _at, tenant = key.rpartition("@")
    return {"name": _namesakes(key).get(tenant, unquote(name)), "tenant": tenant}


def _job_code(scope: str) -> str:
    typed = sql.rows("SELECT job_code FROM finops_ceiling WHERE scope = %s AND job_code <> ''", [scope])
    return typed[0][0] if typed else unquote(scope.removeprefix("job:"))


def _user_name(person: str) -> str:
    """The present name of the person `#12`, or that mark once they are deleted."""
    number = person.removeprefix("#")
    is_an_id = number.isdecimal() and len(number) < 19
    found = is_an_id and sql.rows("SELECT username FROM finops_member WHERE id = %s", [int(number)])
    return found[0][0] if found else person
