"""Who is told: the e-mail recipients, and what each person has seen in the app."""

import re

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from catalog.common.errors import BadInput
from catalog.common.locks import PEOPLE, SUMS, locked
from finops.alerts import outbox
from finops.models import Member, Role
from finops.models.alerts import Alert, Delivery, ReadMark, Recipient

ROLES = (Role.FINANCE, Role.OPERATOR)
MOST_RECIPIENTS = 50
LONGEST_ADDRESS = 254
# As a mail program copies it: Ana Lima <ana@example.com>, or with the name in quotes.
NAMED_ADDRESS = re.compile(r'(?:^|(?<=[,;\n]))\s?(?:"[^"]*"|[^<>,;@\n"]*) ?<([^<>]*)>')


def parse_addresses(text: str) -> list[str]:
    """Parse e-mail addresses separated by commas, semicolons, spaces or line ends."""
    too_many = BadInput(_("The limit is %(limit)s recipients.") % {"limit": MOST_RECIPIENTS})
    if len(text) > MOST_RECIPIENTS * LONGEST_ADDRESS:
        raise too_many
    words = re.split(r"[\s,;]+", NAMED_ADDRESS.sub(r" \1", text).lower())
    addresses = list(dict.fromkeys(filter(None, words)))
    if len(addresses) > MOST_RECIPIENTS:
        raise too_many
    for address in addresses:
        try:
            Recipient(address=address).clean_fields()
        except ValidationError:
            raise BadInput(_("“%(text)s” is not an e-mail address.") % {"text": address[:60]}) from None
    return addresses


def recipients() -> list[str]:
    return list(Recipient.objects.values_list("address", flat=True))


def set_recipients(addresses: list[str]) -> None:
    with locked(PEOPLE, SUMS):
        Recipient.objects.exclude(address__in=addresses).delete()
        Recipient.objects.bulk_create((Recipient(address=each) for each in addresses), ignore_conflicts=True)
        outbox.drop(Delivery.objects.filter(channel=Delivery.Channel.EMAIL).exclude(address__in=addresses))


def last_seen(member: Member) -> int:
    return ReadMark.objects.filter(member=member).values_list("last_seen", flat=True).first() or 0


def unread_count(member: Member) -> int:
    if not member.roles.intersection(ROLES):
        return 0
    return Alert.objects.filter(pk__gt=last_seen(member)).exclude(kind=Alert.Kind.TEST).count()


def mark_seen(member: Member, newest: Alert) -> None:
    with locked(PEOPLE):
        if newest.pk > last_seen(member):
            ReadMark.objects.update_or_create(member=member, defaults={"last_seen": newest.pk})
