"""A schedule's e-mails: stored with the news that they tell, and tried until they arrive."""

from datetime import timedelta

from django.conf import settings
from django.dispatch import receiver
from django.utils import timezone

from catalog.common.locks import MONEY, locked
from finops.alerts import outbox
from finops.mail import send_email
from routing.models import Run
from routing.models.schedules import Firing, Mail
from routing.runs.state import events
from routing.schedules.emails import email_of

GIVE_UP_AFTER = timedelta(days=7)


def post(firing: Firing, outcome: str) -> None:
    """Queue the e-mails about an outcome, unless the run has ended that way before."""
    if not firing.mails.filter(outcome=outcome).exists():
        addresses = firing.schedule.recipients
        Mail.objects.bulk_create(Mail(firing=firing, outcome=outcome, address=each) for each in addresses)


@receiver(events.run_ended)
def _tell_of_the_end(run: Run, **_: object) -> None:
    if (firings := Firing.objects.filter(run=run)).exists():
        with locked(MONEY):  # Under which a schedule is deleted.
            for firing in firings[:1]:
                post(firing, run.status)


def send_due() -> None:
    outbox.give_up(Mail.objects.all(), GIVE_UP_AFTER)
    if settings.GEO_MAIL_SERVER:
        due = Mail.objects.filter(status=Mail.Status.PENDING, due_at__lte=timezone.now())
        outbox.attempt_each(due, lambda mail: send_email(email_of(mail), mail.public_id))
