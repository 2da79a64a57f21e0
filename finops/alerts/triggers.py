"""What raises an alert. An alert commits with its cause, or with the sums that take in its entry."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from operator import attrgetter

from django.db import transaction
from django.db.models import F, Q, QuerySet, Sum
from django.dispatch import receiver
from django.utils import timezone

from catalog.common.locks import MONEY, SUMS, locked
from catalog.common.money import ZERO
from catalog.common.outages import outage_behind
from catalog.models import ProviderHealth, ProviderKey
from finops.alerts import outbox, thresholds
from finops.ceilings.headroom import spent_under
from finops.ledger import events
from finops.ledger.catching_up import catch_up
from finops.ledger.days import today
from finops.ledger.rollup import Rise
from finops.ledger.scopes import Payer, period_of, total_key
from finops.models import Ceiling, Entry
from finops.models.alerts import Alert
from finops.models.rollups import SummedTotal

# An account that keeps failing and recovering is news no more often than this.
QUIET_AFTER_ACCOUNT_ALERT = timedelta(minutes=30)
HTTP_STATUS = re.compile(r"HTTP ([45]\d\d):")

log = logging.getLogger(__name__)


@contextmanager
def _logging_failures() -> Iterator[None]:
    """Run in a savepoint and log any error, so that a broken alert never undoes its cause."""
    try:
        with transaction.atomic():
            yield
    except Exception as error:
        # The cause is undone too, or will be tried again with its alert once the database is back.
        if transaction.get_rollback() or outage_behind(error):
            raise
        log.exception("An alert could not be stored")


@receiver(events.entries_summed)
def _after_entries(entries: QuerySet[Entry], rises: Mapping[str, Rise], **_: object) -> None:
    alerts = []
    with _logging_failures():
        alerts = [*_overruns(entries), *_crossings(entries, rises)]
    for alert in sorted(alerts, key=attrgetter("entry_id")):
        with _logging_failures():
            outbox.post(alert)


@receiver(events.turned_away)
def _after_refusal(scope: str, **_: object) -> None:
    if scope == "run" or not (ceiling := Ceiling.objects.filter(scope=scope).first()):
        return
    day = today()
    total = total_key(scope, period_of(scope, day))
    spent = spent_under([total]).get(total, ZERO)
    refusal = thresholds.ceiling_alert(Alert.Kind.REFUSAL, scope, day, ceiling.amount, spent)
    if _not_yet_fired([refusal]):
        with locked(SUMS), _logging_failures():
            for alert in _not_yet_fired([refusal]):
                outbox.post(alert)


@receiver(events.account_failed)
@_logging_failures()
def _after_account_failure(provider: str, cause: str, key_id: str = "", **_: object) -> None:
    if _news_of_account(provider, cause, key_id):
        with locked(MONEY):  # The settlement will take it, and may not do so after `SUMS`.
            if alert := _news_of_account(provider, cause, key_id):
                outbox.post(alert)


def _news_of_account(provider: str, cause: str, key_id: str) -> Alert | None:
    """An unsaved alert on a failed account: once a day while it lasts, and again if it fails anew."""
    now, period = timezone.now(), today().isoformat()
    stored = ProviderKey.objects.filter(pk=key_id).first()
    kind, subject = Alert.Kind.ACCOUNT, str(stored or provider)
    if stored and stored.tenant:
        kind, subject = Alert.Kind.OWN_KEY, f"{stored.tenant} · {stored}"
    earlier = Alert.objects.filter(kind=kind, subject=subject)
    if earlier.filter(raised_at__gt=now - QUIET_AFTER_ACCOUNT_ALERT).exists():
        return None
    never_recovered = ProviderHealth.objects.filter(pk=key_id or provider, out_since__isnull=False).exists()
    if never_recovered and earlier.filter(period=period).exists():
        return None
    key, stated = f"account|{key_id or provider}|{now.isoformat()}", HTTP_STATUS.match(cause)
    status = int(stated[1]) if stated else None
    return Alert(key=key, kind=kind, subject=subject, period=period, http_status=status)


@receiver(events.ceiling_changed)
def review_ceilings(**_: object) -> None:
    """Fire overdue alerts: a ceiling or threshold was lowered, or an alert could not be stored."""

    def overdue() -> list[Alert]:
        day, scopes = today(), Ceiling.objects.values_list("scope", flat=True)
        by_key = {total_key(scope, period_of(scope, day)): scope for scope in scopes}
        totals = SummedTotal.objects.filter(key__in=by_key).values_list("key", "spent")
        return _not_yet_fired(thresholds.reached((by_key[key], day, spent) for key, spent in totals))

    catch_up()
    if overdue():
        with locked(SUMS), _logging_failures():
            for alert in overdue():
                outbox.post(alert)


def raise_test(author: str) -> Alert:
    alert = Alert(kind=Alert.Kind.TEST, subject=author)
    alert.key = f"test|{alert.public_id}"
    return outbox.post(alert)


def _crossings(entries: QuerySet[Entry], rises: Mapping[str, Rise]) -> Iterator[Alert]:
    """Each threshold that a batch crossed, with the entry that did and what was spent just then."""
    at_most = ((rise.scope, rise.day, rise.before + rise.gross) for rise in rises.values() if rise.gross)
    likely = defaultdict(list)
    for alert in _not_yet_fired(thresholds.reached(at_most)):
        likely[total_key(alert.subject, alert.period)].append(alert)
    if not likely:
        return
    spent = {key: rises[key].before for key in likely}
    for pk, amount, day, *payer in entries.order_by("id").values_list("id", "amount", "day", *Payer._fields):
        for key in (key for key in Payer(*payer).totals(day).values() if key in spent):
            spent[key] += amount
            for alert in (each for each in likely[key] if amount > 0 and not each.entry_id):
                if thresholds.is_reached(spent[key], alert.limit, alert.percent):
                    alert.entry_id, alert.spent = pk, spent[key]
                    yield alert


def _overruns(entries: QuerySet[Entry]) -> list[Alert]:
    """The first bill above its hold, for each endpoint and day."""
    bills = entries.exclude(basis=Entry.Basis.UNCONFIRMED).exclude(purpose=Entry.Purpose.ADJUSTMENT)
    alerts: dict[str, Alert] = {}
    for entry in bills.filter(Q(amount__gt=F("held")) | Q(corrects__isnull=False)).order_by("id"):
        endpoint, period, bill = f"{entry.model}@{entry.provider}", entry.day.isoformat(), entry.amount
        if entry.corrects_id:
            bill = Entry.objects.filter(call=entry.call, id__lte=entry.pk).aggregate(sum=Sum("amount"))["sum"]
        if bill > entry.held and (key := f"overrun|{endpoint}|{period}") not in alerts:
            figures = {"limit": entry.held, "spent": bill, "entry": entry}
            alerts[key] = Alert(key=key, kind=Alert.Kind.OVERRUN, subject=endpoint, period=period, **figures)
    return _not_yet_fired(list(alerts.values()))


def _not_yet_fired(alerts: list[Alert]) -> list[Alert]:
    if not alerts:
        return []
    fired = set(Alert.objects.filter(key__in=[alert.key for alert in alerts]).values_list("key", flat=True))
    return [alert for alert in alerts if alert.key not in fired]
