"""Breakers, accounts out of the route, and rate limits. Each key has its own."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from http import HTTPStatus
from typing import Literal, TypeVar, get_args

from django.db import connection
from django.dispatch import Signal
from django.utils import timezone

from catalog.accounts import Keyring, fingerprint
from catalog.common import sql
from catalog.common.commits import at_commit
from catalog.common.locks import MONEY, require
from catalog.models import Breaker, ProviderHealth
from catalog.specs import ProviderSpec, Target
from catalog.wire.reading.quoting import without_answer
from catalog.wire.vocabulary import Connection, Failure, Reply

RATE_WINDOW_SECONDS = 60
LONGEST_RETRY_AFTER = timedelta(days=1)
# A caller that gives an endpoint less time to start says nothing of its health, and must not shut others out.
FAIR_WAIT = timedelta(seconds=10)
OPEN_BREAKERS = "SELECT endpoint FROM catalog_breaker WHERE open_until > %s"
# The next three refuse, with a NULL, if another call has taken the last place or the trial meanwhile.
_COUNT_CALL = """
    INSERT INTO catalog_providerhealth (account, cause, is_on_trial, credentials, recent_calls)
    VALUES (%s, '', FALSE, '', %s) ON CONFLICT (account) DO UPDATE SET recent_calls = (
        SELECT CASE WHEN COUNT(*) <= %s THEN {gather}(started) END FROM (
            SELECT CAST(value AS float) AS started FROM {each}(catalog_providerhealth.recent_calls)
            UNION ALL SELECT %s
        ) AS calls WHERE started > %s
    )
"""
COUNT_CALL = {
    "postgresql": _COUNT_CALL.format(gather="jsonb_agg", each="jsonb_array_elements"),
    "sqlite": _COUNT_CALL.format(gather="json_group_array", each="json_each"),
}
TRY_ENDPOINT = """
    UPDATE catalog_breaker SET open_until = %s, failures = CASE WHEN %s OR open_until <= %s THEN failures END
    WHERE endpoint = %s AND open_until IS NOT NULL
"""
TRY_ACCOUNT = """
    UPDATE catalog_providerhealth SET next_trial_at = %s,
        is_on_trial = CASE WHEN %s OR next_trial_at IS NULL OR next_trial_at <= %s THEN TRUE END
    WHERE account = %s
"""
COUNT_FAILURE = """
    INSERT INTO catalog_breaker (endpoint, failures, cause, open_until) VALUES (%s, 1, %s, %s)
    ON CONFLICT (endpoint) DO UPDATE SET failures = catalog_breaker.failures + 1, cause = excluded.cause,
        open_until = CASE WHEN catalog_breaker.failures + 1 >= %s THEN %s ELSE catalog_breaker.open_until END
"""
TAKE_OUT = """
    INSERT INTO catalog_providerhealth
        (account, cause, credentials, out_since, out_until, next_trial_at, is_on_trial, recent_calls)
    VALUES (%s, %s, %s, %s, %s, %s, FALSE, '[]') ON CONFLICT (account) DO UPDATE SET cause = excluded.cause,
        credentials = excluded.credentials, out_since = excluded.out_since, out_until = excluded.out_until,
        next_trial_at = excluded.next_trial_at, is_on_trial = FALSE
"""
CLOSE_BREAKER = "DELETE FROM catalog_breaker WHERE endpoint = %s"
# A reply that was already on its way when the credit ran out proves nothing.
BRING_BACK = """
    UPDATE catalog_providerhealth SET cause = '', out_since = NULL, out_until = NULL, next_trial_at = NULL
    WHERE account = %s AND out_since < %s
"""

Row = TypeVar("Row", Breaker, ProviderHealth)
# Those that pass soonest come first.
Obstacle = Literal["rate_limited", "breaker_open", "trial_under_way", "out_of_route"]
# Which marks a call may pass: `trial` tries an account that is out of the route, now and then.
Bypass = Literal["none", "trial", "all"]

# With `target` and `result`, in the entry's transaction: a call on a shared key failed, or is of no use.
call_failed = Signal()


@dataclass(frozen=True)
class Health:
    """What a tenant can call. A provider or an endpoint is held back only if each of its keys is."""

    configured: frozenset[str]
    out_of_route: dict[str, str]
    open_breakers: frozenset[str]
    rate_limited: frozenset[str]


@dataclass(frozen=True)
class Choice:
    """The key for a call, and the others that were fit for it."""

    key: Connection
    spares: Sequence[Connection] = ()
    # Whether its account has a mark, which a good reply will clear.
    is_marked: bool = False
    # For the hold's transaction: see `Account.count_call`.
    count_call: Callable[[], None] = lambda: None

    def noting_spares(self, result: Reply | Failure) -> Reply | Failure:
        """Mark a free failure that a spare key may escape: of the account, its rate or its address."""
        if isinstance(result, Reply) or not result.surely_free or result.kind == "request" or result.hung_up:
            return result
        is_the_keys = result.kind == "account" or result.status == HTTPStatus.TOO_MANY_REQUESTS
        has_spare = any(is_the_keys or each.base_url != self.key.base_url for each in self.spares)
        return replace(result, has_spare_key=has_spare)


class Account:
    """One key, with what is stored of its health."""

    def __init__(self, provider: ProviderSpec, key: Connection, row: ProviderHealth | None) -> None:
        self.key, self.row = key, row or ProviderHealth(pk=_account_id(provider, key))
        self.now = timezone.now()

    @property
    def has_failed(self) -> bool:
        """Whether it was turned down and has had no good reply since."""
        return self._is_same_key and self.row.out_since is not None

    @property
    def is_out(self) -> bool:
        return self.row.out_until is not None and self.now < self.row.out_until and self._is_same_key

    @property
    def is_at_limit(self) -> bool:
        limit = self.key.requests_per_minute
        return limit is not None and len(self._recent_calls) >= limit

    def obstacle(self, breaker: Breaker | None, bypass: Bypass) -> Obstacle | None:
        if bypass == "all":
            return None
        if self.is_out and bypass == "none":
            return "out_of_route"
        if self.is_out and self.now < (self.row.next_trial_at or self.now):
            return "trial_under_way" if self.row.is_on_trial else "out_of_route"
        if breaker and breaker.open_until and self.now < breaker.open_until:
            return "breaker_open"
        return "rate_limited" if self.is_at_limit else None

    def count_call(self, breaker: Breaker | None, trial_seconds: int, bypass: Bypass) -> None:
        """Count a call against the rate limit, and take any trial slot that it uses.

        This is done as the open transaction commits, which raises `IntegrityError` if there is no more room.
        """
        trial = [self.now + timedelta(seconds=trial_seconds), bypass == "all", self.now]
        if breaker and breaker.open_until:
            at_commit(TRY_ENDPOINT, [*trial, breaker.pk], MONEY)
        if self.is_out:
            at_commit(TRY_ACCOUNT, [*trial, self.row.pk], MONEY)
        if limit := self.key.requests_per_minute:
            now, most = self.now.timestamp(), sys.maxsize if bypass == "all" else limit
            values = [self.row.pk, json.dumps([now]), most, now, now - RATE_WINDOW_SECONDS]
            at_commit(COUNT_CALL[connection.vendor], values, MONEY)

    @property
    def _is_same_key(self) -> bool:
        return self.row.credentials in ("", fingerprint(self.key))

    @property
    def _recent_calls(self) -> list[float]:
        return [each for each in self.row.recent_calls if each > self.now.timestamp() - RATE_WINDOW_SECONDS]


class Keys:
    """The keys that could take a call, or with `only` the one of that id."""

    def __init__(self, target: Target, keyring: Keyring, only: str | None = None) -> None:
        self.target, keys = target, keyring.connections(target.provider)
        self.all = keys if only is None else [each for each in keys if each.key_id == only]
        # No key has a mark or a rate limit, so `choose` reads nothing.
        self.is_plain = _are_plain(target.provider, self.all, keyring) and not (
            keyring.marks and any(breaker_id(target.key, each) in keyring.marks for each in self.all)
        )

    def choose(self, bypass: Bypass) -> Choice | Obstacle:
        """The first key that nothing stops, or else that the bypass lets by."""
        if self.is_plain:
            return Choice(self.all[0], self.all[1:] if bypass != "all" else ())
        breakers = _in_bulk(Breaker, [breaker_id(self.target.key, each) for each in self.all])
        states = [
            (each, breakers.get(breaker_id(self.target.key, each.key)))
            for each in accounts_of(self.target.provider, self.all)
        ]
        fit = [(each, breaker) for each, breaker in states if not each.obstacle(breaker, "none")]
        for account, breaker in fit or states:
            if not account.obstacle(breaker, bypass):
                spares = [each.key for each, _ in fit[1:] if bypass != "all"]
                count = partial(account.count_call, breaker, self.target.provider.trial_seconds, bypass)
                return Choice(account.key, spares, account.row.out_since is not None, count)
        obstacles = {each.obstacle(breaker, bypass) for each, breaker in states}
        return next(each for each in get_args(Obstacle) if each in obstacles)


def accounts_of(provider: ProviderSpec, keys: Sequence[Connection]) -> list[Account]:
    rows = _in_bulk(ProviderHealth, [_account_id(provider, each) for each in keys])
    return [Account(provider, each, rows.get(_account_id(provider, each))) for each in keys]


def breaker_id(endpoint: str, key: Connection) -> str:
    return f"{endpoint} {key.key_id}".rstrip()


def snapshot(providers: Iterable[ProviderSpec], tenant: str = "", keyring: Keyring | None = None) -> Health:
    """`keyring` is the tenant's, where it has just been read."""
    keyring = keyring or Keyring(tenant)
    keyed = [(provider, keys) for provider in providers if (keys := keyring.connections(provider))]
    configured = frozenset([provider.name for provider, _ in keyed])
    with_breakers = {mark.partition(" ")[0].rpartition("@")[2] for mark in keyring.marks}
    if configured.isdisjoint(with_breakers) and all(_are_plain(*each, keyring) for each in keyed):
        return Health(configured, {}, frozenset(), frozenset())

    rows = _in_bulk(ProviderHealth, [_account_id(provider, key) for provider, keys in keyed for key in keys])
    is_open = {pk for (pk,) in sql.rows(OPEN_BREAKERS, [sql.moment(timezone.now())])}
    endpoints = {each.partition(" ")[0] for each in is_open}
    out_of_route, open_breakers, rate_limited = {}, set(), set()
    for provider, keys in keyed:
        accounts = [Account(provider, key, rows.get(_account_id(provider, key))) for key in keys]
        if all(each.is_out for each in accounts):
            out_of_route[provider.name] = accounts[0].row.cause
        usable = [each for each in accounts if not each.is_out] or accounts
        if all(each.is_at_limit for each in usable):
            rate_limited.add(provider.name)
        for endpoint in (each for each in endpoints if each.endswith(f"@{provider.name}")):
            if all(breaker_id(endpoint, each.key) in is_open for each in usable):
                open_breakers.add(endpoint)
    return Health(configured, out_of_route, frozenset(open_breakers), frozenset(rate_limited))


def record(target: Target, choice: Choice, result: Reply | Failure, started_at: datetime) -> None:
    """Note how a call ended, as the open transaction commits."""
    key = choice.key
    if isinstance(result, Failure):
        was_rushed = result.never_started and timezone.now() - started_at < FAIR_WAIT
        if result.hung_up or was_rushed:
            return
        result = without_answer(result)
    if not key.tenant and (isinstance(result, Failure) or result.stop in ("refused", "invalid")):
        call_failed.send(Target, target=target, result=result)
    account, breaker = _account_id(target.provider, key), breaker_id(target.key, key)
    if isinstance(result, Reply):
        at_commit(CLOSE_BREAKER, [breaker], MONEY)
        if choice.is_marked:
            at_commit(BRING_BACK, [account, started_at], MONEY)
    elif result.kind == "account":
        take_out_of_route(target.provider, key, result)
    elif result.kind == "transient":
        _count_failure(target.provider, breaker, result)


def forget(key_id: str) -> None:
    """Drop every mark of a stored key."""
    require(MONEY)
    ProviderHealth.objects.filter(pk=key_id).delete()
    Breaker.objects.filter(pk__endswith=f" {key_id}").delete()


def _are_plain(provider: ProviderSpec, keys: Sequence[Connection], keyring: Keyring) -> bool:
    """Whether none of these accounts has a mark or a rate limit."""
    return not [key for key in keys if key.requests_per_minute or _account_id(provider, key) in keyring.marks]


def _in_bulk(table: type[Row], ids: list[str]) -> dict[str, Row]:
    """A dead key keeps its mark while calls go on, so each of them reads these rows."""
    query = f"SELECT * FROM {table._meta.db_table} WHERE {table._meta.pk.column} IN ({sql.slots(len(ids))})"
    return {row.pk: row for row in table.objects.raw(query, ids)} if ids else {}


def _account_id(provider: ProviderSpec, key: Connection) -> str:
    return key.key_id or provider.name


def take_out_of_route(provider: ProviderSpec, key: Connection, failure: Failure) -> None:
    """Mark a key's account as failed, as the open transaction commits."""
    now = timezone.now()
    until = now + timedelta(minutes=provider.out_of_route_minutes)
    next_trial = now + timedelta(seconds=provider.trial_seconds)
    values = [_account_id(provider, key), failure.message, fingerprint(key), now, until, next_trial]
    at_commit(TAKE_OUT, values, MONEY)


def _count_failure(provider: ProviderSpec, pk: str, failure: Failure) -> None:
    # Where another key can take the calls, one failure is enough to rest this one.
    enough = 1 if failure.has_spare_key else provider.breaker_failures
    pause = min(failure.retry_after or provider.trial_seconds, LONGEST_RETRY_AFTER.total_seconds())
    until = timezone.now() + timedelta(seconds=pause)
    at_commit(COUNT_FAILURE, [pk, failure.message, until if enough <= 1 else None, enough, until], MONEY)
