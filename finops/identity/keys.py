"""API keys: issuing, revoking, and turning a request's key into an actor."""

import hashlib
import json
import secrets
from collections.abc import Collection, Sequence
from datetime import date
from functools import lru_cache
from typing import Any

from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.translation import gettext as _

from catalog.common import sql
from catalog.common.errors import BadInput, Problem
from catalog.common.locks import PEOPLE, locked
from finops.identity import key_models, rates
from finops.identity.actors import Actor, key_prefix
from finops.models import Member, Tenant
from finops.models.groups import ReaderGroup
from finops.models.keys import CALLS_A_MINUTE, ApiKey, Scope, has_passed

PREFIX_LENGTH = 12
# Read on every request, so that a revocation binds at once.
LIVE_KEY = """
    finops_apikey k JOIN finops_tenant t ON t.id = k.tenant_id AND k.digest = %s AND k.revoked_at IS NULL
    CROSS JOIN finops_moneyrules r
"""
COLUMNS = """
    k.prefix, k.name, k.scopes, k.allowed_models, k.reuses_answers, t.name, t.keep_calls_days,
    k.is_suspended, k.expires_on, r.time_zone, k.calls_a_minute, k.rate_clear_at
"""
COLUMN_COUNT = COLUMNS.count(",") + 1
WITH_GROUPS = f"""
    SELECT {COLUMNS}, g.readergroup_id FROM {LIVE_KEY}
    LEFT JOIN finops_apikey_reader_groups g ON g.apikey_id = k.id
"""


class KeyProblem(Problem):
    status: int
    code: str
    # The key that was turned away, if it is a known one.
    actor: Actor | None = None


class Unauthenticated(KeyProblem):
    status, code = 401, "invalid_api_key"


class OutOfScope(KeyProblem):
    status, code = 403, "out_of_scope"


class RateLimited(KeyProblem):
    status, code = 429, "rate_limit_exceeded"

    def __init__(self, message: str, retry_after: int) -> None:
        super().__init__(message)
        self.retry_after = retry_after


def create_key(
    tenant: Tenant,
    name: str = "",
    *,
    scopes: Collection[str] = tuple(Scope.values),
    groups: Collection[ReaderGroup] = (),
    calls_a_minute: int = CALLS_A_MINUTE,
    models: Collection[str] = (),
    expires_on: date | None = None,
    reuses_answers: bool = False,
    owner: Member | None = None,
    author: str = "",
) -> str:
    """Store a new API key and return its secret, which cannot be had again."""
    if not scopes or set(scopes) - set(Scope.values):
        raise BadInput(_("A key's scopes are among: %(scopes)s.") % {"scopes": ", ".join(Scope.values)})
    if any(group.tenant_id != tenant.pk for group in groups):
        raise BadInput(_("A key takes only reader groups of its own tenant."))
    if owner and (fault := fault_of_owner(owner, tenant)):
        raise BadInput(fault)
    key = ApiKey(tenant=tenant, name=name.strip(), calls_a_minute=calls_a_minute, created_by=author)
    key.scopes = [scope for scope in Scope.values if scope in scopes]
    key.allowed_models, key.expires_on = key_models.checked_names(models), expires_on
    key.reuses_answers = reuses_answers
    key.owner = owner or Member.objects.filter(username=author).first()
    secret = mint(key)
    try:
        key.full_clean()
    except ValidationError as error:
        faults = (f"{field}: {' '.join(messages)}" for field, messages in error.message_dict.items())
        raise BadInput(" ".join(faults)) from None
    with locked(PEOPLE):
        key.save()
        key.reader_groups.set(groups)
    return secret


def fault_of_owner(owner: Member, tenant: Tenant) -> str:
    """Say why someone may not own a key of this tenant, or nothing if they may."""
    if owner.is_active and tenant.name in Actor.of(owner).readable_tenants:
        return ""
    message = _("%(name)s is not an active analyst or operator of the tenant %(tenant)s.")
    return message % {"name": owner, "tenant": tenant}


def mint(key: ApiKey) -> str:
    secret = f"geo_{secrets.token_hex(24)}"
    key.prefix, key.digest = secret[:PREFIX_LENGTH], _digest(secret)
    return secret


def revoke(prefix: str) -> ApiKey:
    """Revoke the key that starts with `prefix`, which may be the whole key."""
    prefix = prefix.strip()[:PREFIX_LENGTH]
    key = ApiKey.objects.filter(prefix=prefix).first()
    if key is None:
        raise BadInput(_("No key starts with “%(prefix)s”. See `geo key list`.") % {"prefix": prefix})
    ApiKey.objects.filter(pk=key.pk, revoked_at=None).update(revoked_at=timezone.now())
    return key


def authenticate(authorization_header: str | None, scope: str | None) -> Actor:
    """Check a request's key, rate and any scope, and return an analyst of the key's tenant."""
    rows = rows_of(WITH_GROUPS, authorization_header)
    return admitted(rows[0][:-1], scope, frozenset(row[-1] for row in rows if row[-1] is not None))


def rows_of(statement: str, authorization_header: str | None, values: Sequence[Any] = ()) -> list[Any]:
    """Run a statement on `LIVE_KEY` for a request's key. `values` are those that come before its own."""
    scheme, _space, secret = (authorization_header or "").strip().partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthenticated(_("Send an API key in the header “Authorization: Bearer KEY”."))
    if not (rows := sql.frequent_rows(statement, [*values, _digest(secret.strip())])):
        raise Unauthenticated(_("This API key is unknown or has been revoked."))
    return rows


def admitted(row: Sequence[Any], scope: str | None, groups: frozenset[int] = frozenset()) -> Actor:
    """The actor of a row of `COLUMNS`, once its last day, its rate and any scope are checked."""
    actor, scopes = _holder(groups, *row[:7])
    try:
        _admit(row[0], *row[7:])
        if scope is not None:
            require_scope(scopes, scope)
    except KeyProblem as problem:
        problem.actor = actor
        raise
    return actor


@lru_cache(maxsize=1024)
def _holder(
    groups: frozenset[int],
    prefix: str,
    name: str,
    scopes: str,
    models: str,
    reuses_answers: bool,
    tenant: str,
    keep_calls_days: int,
) -> tuple[Actor, frozenset[str]]:
    terms = frozenset(json.loads(models)), bool(reuses_answers), keep_calls_days > 0
    return Actor.of_key(name, prefix, tenant, groups, *terms), frozenset(json.loads(scopes))


def _admit(
    prefix: str, is_suspended: bool, last_day: date | None, zone: str, calls_a_minute: int, clear_at: int
) -> None:
    if is_suspended:
        raise Unauthenticated(_("This API key is suspended, since its owner has lost access to its tenant."))
    if has_passed(last_day, zone):
        raise Unauthenticated(_("This API key has expired. Its last day was %(day)s.") % {"day": last_day})
    if wait := rates.take(prefix, calls_a_minute, clear_at):
        message = _("This key may make %(calls)d calls a minute.") % {"calls": calls_a_minute}
        raise RateLimited(message, wait)


def scopes_of(actor: Actor) -> list[str]:
    return ApiKey.objects.get(prefix=key_prefix(actor.name)).scopes


def require_scope(scopes: Collection[str], scope: str) -> None:
    if scope not in scopes:
        raise OutOfScope(_("This key lacks the scope “%(scope)s”.") % {"scope": scope})


def _digest(secret: str) -> str:
    """Hash a key. It is random and long, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
