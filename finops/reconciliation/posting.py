"""Posting a bill's differences to the ledger. Posting again adds only what still differs."""

from collections.abc import Iterable
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from django.db.models import QuerySet, Sum
from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext as _

from catalog.common.apportion import split
from catalog.common.errors import Problem
from catalog.common.locks import MONEY, locked, require
from catalog.common.money import ZERO, plain
from catalog.common.text import storable
from finops.identity.actors import Actor
from finops.ledger import days, events, journal
from finops.ledger.journal import newest_entry
from finops.models import Entry, Tenant
from finops.models.reconciliations import Adjustment, PostTo, ReconciledDay, Reconciliation
from finops.reconciliation.comparison import Comparison, Day, Line, compare
from finops.reconciliation.utc_days import entries_of, midnight, utc_day

# An adjustment is dated here, where most time zones are on the same day as UTC.
NOON = timedelta(hours=12)

Planned = list[tuple[date, Line, dict[str, Decimal]]]


class Checkpoint:
    """A provider's newest entry and reconciled days, as they were before a comparison."""

    def __init__(self, reconciliation: Reconciliation) -> None:
        self._provider = reconciliation.provider
        with locked(MONEY):
            self._last_entry = newest_entry()
            self._proofs = self._proofs_now()

    def has_moved(self, days: list[Day]) -> bool:
        """Whether one of these days has a new entry, or a new bill's proof."""
        require(MONEY)
        newer = Entry.objects.filter(id__gt=self._last_entry, provider=self._provider, own_key=False)
        moved = {utc_day(moment) for moment in newer.values_list("held_at", flat=True)}
        moved |= {day for day, _bill in self._proofs_now() - self._proofs}
        return any(day.date in moved for day in days)

    def _proofs_now(self) -> set[tuple[date, int]]:
        return set(ReconciledDay.objects.filter(provider=self._provider).values_list("day", "reconciliation"))


def plan(reconciliation: Reconciliation, to: PostTo, *, vouch: bool = False) -> tuple[list[Day], Planned]:
    """The days that can be posted, and each of their differences with its shares. Nothing is saved."""
    if vouch:
        reconciliation.is_vouched_for, reconciliation.read_at = True, timezone.now()
    ready = [day for day in compare(reconciliation).days if day.is_ready]
    return ready, [
        (day.date, line, _shares(reconciliation, day.date, line.model, line.difference, to))
        for day in ready
        for line in day.differences
    ]


def post(
    actor: Actor,
    reconciliation: Reconciliation,
    to: PostTo,
    reason: str = "",
    *,
    vouch: bool = False,
    shown: Planned | None = None,
) -> list[Entry]:
    """Post a bill's differences. `vouch` also posts the days in doubt, as complete and the latest."""
    while True:
        checkpoint = Checkpoint(reconciliation)
        reconciliation.refresh_from_db()
        ready, planned = plan(reconciliation, to, vouch=vouch)
        if planned and shown is not None and planned != shown:
            raise Problem(_("The differences changed just now, and are not posted. Look at them again."))
        with locked(MONEY):
            if checkpoint.has_moved(ready):
                continue
            entries = []
            for day, line, shares in planned:
                why = f"{_cause(reconciliation, day, line)} {storable(reason)}".strip()
                entries += _adjust(reconciliation, day, line.model, shares, why, actor.name)
            if entries:
                reconciliation.posted_to, reconciliation.posted_by = to, actor.name
                reconciliation.posted_at = timezone.now()
                reconciliation.save(update_fields=["posted_to", "posted_by", "posted_at"])
            if vouch:
                reconciliation.save(update_fields=["is_vouched_for", "read_at"])
            _record_days(reconciliation, ready)
            return entries


def record_agreement(reconciliation: Reconciliation) -> Comparison:
    """Compare a bill, and record the days that already agree as reconciled."""
    while True:
        checkpoint, comparison = Checkpoint(reconciliation), compare(reconciliation)
        agreeing = [day for day in comparison.days if day.is_ready and not day.differences]
        with locked(MONEY):
            if not checkpoint.has_moved(agreeing):
                _record_days(reconciliation, agreeing)
                return comparison


def _cause(reconciliation: Reconciliation, day: date, line: Line) -> str:
    cause = _("%(file)s bills US$ %(bill)s for %(day)s (UTC), where the ledger had US$ %(ledger)s.")
    figures = {"bill": plain(line.statement), "ledger": plain(line.ledger)}
    return cause % {"file": reconciliation.file_name, "day": day, **figures}


def _record_days(reconciliation: Reconciliation, proven: Iterable[Day]) -> None:
    """Record as reconciled the days whose differences are posted."""
    require(MONEY)
    records = [
        ReconciledDay(
            provider=reconciliation.provider,
            day=day.date,
            reconciliation=reconciliation,
            is_by_model=day.is_by_model,
            ledger=day.ledger + sum(line.difference for line in day.differences),
        )
        for day in proven
    ]
    ReconciledDay.objects.bulk_create(
        records,
        update_conflicts=True,
        unique_fields=["provider", "day"],
        update_fields=["reconciliation", "is_by_model", "ledger"],
    )


@receiver(events.entry_corrected)
def offset_settlement(entry: Entry, **_signal: Any) -> None:
    """Offset the settling of a call on a reconciled day, whose bill already had its true cost."""
    if not entry.amount or entry.corrects is None or entry.corrects.basis != Entry.Basis.UNCONFIRMED:
        return
    day = utc_day(entry.held_at)
    if record := ReconciledDay.objects.filter(provider=entry.provider, day=day).first():
        reconciliation, model = record.reconciliation, entry.model if record.is_by_model else None
        shares = _shares(reconciliation, day, model, -entry.amount, reconciliation.posted_to)
        why = _("Offsets entry %(entry)s, since %(day)s (UTC) was already reconciled with %(file)s.")
        why %= {"entry": entry, "day": day, "file": reconciliation.file_name}
        _adjust(reconciliation, day, model, shares, why, user="")


def _shares(
    reconciliation: Reconciliation, day: date, model: str | None, amount: Decimal, to: str
) -> dict[str, Decimal]:
    """Split an adjustment among tenants. It first undoes opposite adjustments that they bore."""
    provider = reconciliation.provider
    of_the_day = entries_of(provider, day, day)
    of_the_line = of_the_day if model is None else of_the_day.filter(model=model)
    adjusted = _by_tenant(of_the_line.filter(purpose=Entry.Purpose.ADJUSTMENT))
    opposite = {tenant: abs(net) for tenant, net in adjusted.items() if net * amount < 0}
    returned = min(abs(amount), sum(opposite.values(), ZERO)).copy_sign(amount)
    shares = split(returned, opposite) if returned else {}

    weights = {Tenant.HOUSE: Decimal(1)}
    if to == PostTo.TENANTS:
        of_the_bill = entries_of(provider, reconciliation.first_day, reconciliation.last_day)
        weights = next(filter(None, map(_spend, (of_the_line, of_the_day, of_the_bill))), weights)
    for tenant, share in split(amount - returned, weights).items():
        shares[tenant] = shares.get(tenant, ZERO) + share
    return shares


def _spend(entries: QuerySet[Entry]) -> dict[str, Decimal]:
    calls = entries.exclude(purpose=Entry.Purpose.ADJUSTMENT)
    return {tenant: amount for tenant, amount in _by_tenant(calls).items() if amount > 0}


def _by_tenant(entries: QuerySet[Entry]) -> dict[str, Decimal]:
    return dict(entries.values_list("tenant").annotate(Sum("amount")))


def _adjust(
    reconciliation: Reconciliation,
    day: date,
    model: str | None,
    shares: dict[str, Decimal],
    reason: str,
    user: str,
) -> list[Entry]:
    moment = midnight(day) + NOON
    facts = {
        "day": timezone.localdate(moment, days.zone()),
        "held_at": moment,
        "provider": reconciliation.provider,
        "model": model or "",
        "purpose": Entry.Purpose.ADJUSTMENT,
        "basis": Entry.Basis.CORRECTION,
        "reason": reason,
        "user": user,
    }
    entries = [
        journal.append(Entry(**facts, tenant=name, amount=share)) for name, share in shares.items() if share
    ]
    Adjustment.objects.bulk_create(Adjustment(entry=each, reconciliation=reconciliation) for each in entries)
    return entries
