"""Deliveries: stored with their alert, claimed under a lease, and tried until one attempt succeeds."""

import logging
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from datetime import timedelta
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from catalog.common.leases import Lease
from catalog.common.locks import SUMS, locked, release_connection
from finops.alerts import transports
from finops.alerts.destinations import Destination, destinations
from finops.mail import NotDelivered
from finops.models.alerts import Alert, Delivery, Sending

Row = TypeVar("Row", bound=Sending)
Status, Failure = Delivery.Status, Delivery.Failure
SHORTEST_PAUSE, LONGEST_PAUSE = timedelta(seconds=10), timedelta(minutes=15)
# For this long, an alert that is still on its way also goes to destinations that are set later.
STILL_NEWS = timedelta(days=1)

log = logging.getLogger(__name__)


class SendingLease(Lease):
    """It outlasts the longest attempt, so it needs no renewal."""

    token_field, length = "attempts", timedelta(seconds=50)


def post(alert: Alert) -> Alert:
    with locked(SUMS):
        alert.save()
        Delivery.objects.bulk_create(_delivery(alert, destination) for destination in destinations())
    return alert


def pending() -> QuerySet[Delivery]:
    return Delivery.objects.filter(status=Status.PENDING)


def drop(deliveries: QuerySet[Any]) -> None:
    with transaction.atomic():
        deliveries.filter(status=Status.PENDING).update(status=Status.DROPPED)


def give_up(deliveries: QuerySet[Any], after: timedelta) -> None:
    if (stale := deliveries.filter(status=Status.PENDING, created_at__lt=timezone.now() - after)).exists():
        drop(stale)


def send_due() -> Counter[bool]:
    return send(pending().filter(due_at__lte=timezone.now()))


def send_before_exit() -> Counter[bool]:
    """Send pending alerts as a command ends, ignoring pauses unless a receiver is slow."""
    can_wait = Q(failure=Failure.TIMEOUT) | Q(alert__kind=Alert.Kind.TEST)
    return send(pending().exclude(can_wait, due_at__gt=timezone.now()))


def send(deliveries: QuerySet[Delivery]) -> Counter[bool]:
    reachable = {each.address: each for each in destinations()}
    if not reachable:
        return Counter()
    _catch_up(list(reachable.values()))

    def attempt(delivery: Delivery) -> None:
        release_connection()
        transports.send(delivery.alert, reachable[delivery.address])

    free = deliveries.filter(SendingLease.free(Delivery), address__in=reachable).select_related("alert")
    # Every e-mail goes through one server, whose URL here is empty.
    return attempt_each(free, attempt, receiver_of=lambda delivery: reachable[delivery.address].url)


def attempt_each(
    rows: Iterable[Row], attempt: Callable[[Row], None], receiver_of: Callable[[Row], Hashable] = type
) -> Counter[bool]:
    """Try each once under a lease, and count by success. A receiver that timed out is not tried again.

    `attempt` raises `NotDelivered` if it fails.
    """
    outcomes: Counter[bool] = Counter()
    silent = set()
    for row in rows:
        wanted = type(row)._default_manager.filter(status=Status.PENDING)
        if receiver_of(row) in silent or not (lease := SendingLease.claim(wanted, row)):
            continue
        refusal = _refusal_of(attempt, row)
        _record(lease, refusal)
        outcomes[refusal is None] += 1
        if refusal and refusal.failure == Failure.TIMEOUT:
            silent.add(receiver_of(row))
    return outcomes


def _delivery(alert: Alert, to: Destination) -> Delivery:
    return Delivery(
        alert=alert, channel=to.channel, address=to.address, label=to.label, due_at=alert.raised_at
    )


def _catch_up(reachable: list[Destination]) -> None:
    """Add deliveries of recent alerts for destinations that were not set when they fired."""
    missing = []
    recent = Alert.objects.filter(raised_at__gt=timezone.now() - STILL_NEWS).exclude(kind=Alert.Kind.TEST)
    for alert in recent.order_by("id").prefetch_related("deliveries"):
        for destination in reachable:
            statuses = {
                d.address: d.status for d in alert.deliveries.all() if d.channel == destination.channel
            }
            is_on_its_way = Status.SENT not in statuses.values() or Status.PENDING in statuses.values()
            if is_on_its_way and destination.address not in statuses:
                missing.append(_delivery(alert, destination))
    if missing:
        with transaction.atomic():
            Delivery.objects.bulk_create(missing, ignore_conflicts=True)


def _refusal_of(attempt: Callable[[Row], None], row: Row) -> NotDelivered | None:
    try:
        attempt(row)
    except NotDelivered as refusal:
        return refusal
    except Exception as error:  # Only its type is logged, since its text may quote a URL or an answer.
        log.error("Sending %s %s broke: %s", type(row).__name__, row.pk, type(error).__name__)
        return NotDelivered(Failure.REFUSED)
    return None


def _record(lease: SendingLease, refusal: NotDelivered | None) -> None:
    delivery, now = lease.subject, timezone.now()
    if refusal is None:  # It has arrived, whoever has the lease by now.
        row = type(delivery).objects.filter(pk=delivery.pk)
        with transaction.atomic():
            row.update(status=Status.SENT, sent_at=now, lease_until=None, failure="", failure_status=None)
        return
    # By age and not by attempts, so that a burst of commands cannot push the next retry far away.
    waited = now - delivery.created_at if delivery.attempts > 1 else timedelta()
    pause = min(max(waited / 4, SHORTEST_PAUSE), LONGEST_PAUSE)
    lease.release(due_at=now + pause, failure=refusal.failure, failure_status=refusal.status)
