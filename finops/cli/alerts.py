"""`geo alerts`, and what every command does about alerts."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Annotated

import typer
from django.conf import settings
from django.db import DatabaseError
from django.utils import timezone

from catalog.common.errors import Problem
from catalog.common.outages import outage_behind
from catalog.common.terminal import echo, echo_table
from finops.alerts import destinations, outbox, readers, triggers
from finops.alerts.wording import text_of
from finops.identity.actors import Actor
from finops.ledger import days
from finops.ledger.catching_up import catch_up, reading
from finops.models.alerts import Alert, Delivery

SHOWN = 20

alerts = typer.Typer(help="Alerts and where they go.", no_args_is_help=True)


@alerts.command("list")
def list_alerts() -> None:
    """Show the latest alerts and their deliveries."""
    with reading():
        latest, zone = Alert.objects.prefetch_related("deliveries")[:SHOWN], days.zone()
    if not latest:
        echo("No alert has fired.")
        return
    rows = (
        [
            f"{alert.raised_at.astimezone(zone):%Y-%m-%d %H:%M}",
            text_of(alert).title,
            "\n".join(map(_state, alert.deliveries.all())) or "only in the app",
        ]
        for alert in latest
    )
    echo_table(["When", "Alert", "Deliveries"], rows)


@alerts.command()
def recipients(addresses: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """Show who gets alerts by e-mail, or replace them with ADDRESSES."""
    if addresses:
        readers.set_recipients(readers.parse_addresses(",".join(addresses)))
    echo("\n".join(readers.recipients()) or "Nobody gets alerts by e-mail.")


@alerts.command()
def test() -> None:
    """Send a test to every destination."""
    if not destinations.destinations():
        raise Problem(f"Alerts go {where_alerts_go()}.")
    alert = triggers.raise_test(Actor.at_the_terminal().name)
    outcomes = outbox.send(alert.deliveries.all())
    for delivery in alert.deliveries.all():
        echo(_state(delivery))
    if outcomes[False]:
        raise typer.Exit(1)


def where_alerts_go() -> str:
    labels = [destination.label for destination in destinations.destinations()]
    notes = [f"to {', '.join(labels)}" if labels else "only to the app"]
    if settings.GEO_MAIL_SERVER and not readers.recipients():
        notes.append("e-mail has no recipient: geo alerts recipients ADDRESS")
    elif not settings.GEO_MAIL_SERVER and readers.recipients():
        notes.append("the e-mail recipients need EMAIL_URL")
    elif not labels:
        notes.append("set GEO_ALERT_URLS or EMAIL_URL to have them sent")
    if waiting := outbox.pending().count():
        notes.append(f"{waiting} not delivered yet: geo alerts list")
    return "; ".join(notes)


@contextmanager
def sending_alerts_afterwards() -> Iterator[None]:
    """Send pending alerts after a command, however it ends, without changing its exit status."""
    started = timezone.now()
    try:
        yield
    finally:
        if not outage_behind(sys.exception()):  # It would only wait for the database once more.
            _send_alerts(started)


def _send_alerts(started: datetime) -> None:
    try:
        catch_up()
        for alert in Alert.objects.filter(raised_at__gte=started).exclude(kind=Alert.Kind.TEST).reverse():
            echo(f"Alert: {text_of(alert).title}.", aside=True)
        if outbox.send_before_exit()[False]:
            echo("An alert was not delivered. The server or the next command tries again.", aside=True)
    except DatabaseError as error:
        echo(f"Pending alerts could not be tried: {error}", aside=True)


def _state(delivery: Delivery) -> str:
    details = filter(
        None, [delivery.get_status_display(), delivery.get_failure_display(), delivery.failure_status]
    )
    return f"{delivery.label}: {', '.join(map(str, details))}"
