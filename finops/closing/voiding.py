"""Opening a closed month again. Its closing and statements stay on record, marked void."""

from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from catalog.common.errors import BadInput, Problem
from finops.identity.actors import Actor
from finops.ledger import rollup
from finops.ledger.booking import late_for
from finops.ledger.catching_up import caught_up
from finops.models import Entry
from finops.models.statements import Closing


def check_voidable(closing: Closing, reason: str) -> None:
    """Raise unless this closing is the latest one in force, and a reason is given."""
    latest = Closing.in_force.first()
    if latest is None or not Closing.in_force.filter(pk=closing.pk).exists():
        raise Problem(_("That closing is already void."))
    if latest != closing:
        message = _("Void %(month)s first, since it was closed later.")
        raise Problem(message % {"month": date_format(latest.month, "YEAR_MONTH_FORMAT")})
    if not reason.strip():
        raise BadInput(_("Voiding a month needs a reason."))


def void(actor: Actor, closing: Closing, reason: str) -> None:
    with caught_up():
        check_voidable(closing, reason)
        with rollup.rebooking(Entry.objects.filter(late_for(closing))):
            closing.voided_at, closing.voided_by, closing.void_reason = timezone.now(), actor.name, reason
            closing.save(update_fields=["voided_at", "voided_by", "void_reason"])
