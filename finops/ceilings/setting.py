"""Setting ceilings and budgets."""

from decimal import Decimal

from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.utils.translation import gettext as _

from catalog.common.amounts import show_usd
from catalog.common.errors import BadInput
from finops.identity.actors import Actor
from finops.ledger import events
from finops.ledger.catching_up import caught_up
from finops.ledger.scopes import is_lifelong, person_scope, shown
from finops.models import Ceiling, Member
from finops.models.ceilings import CeilingChange

PERMANENT_SCOPES = ("run", "day")


def set_ceiling(scope: str, amount: Decimal, author: str = "", job_code: str = "") -> Ceiling:
    """Add or change a ceiling, and record who did: by default, whoever is at the terminal."""
    with caught_up():
        old = Ceiling.objects.filter(scope=scope).values_list("amount", flat=True).first()
        new = {"amount": amount, "job_code": " ".join(job_code.split()) if is_lifelong(scope) else ""}
        ceiling = Ceiling.objects.update_or_create({"amount": amount}, new, scope=scope)[0]
        if amount != old:
            _note_change(scope, old, amount, author)
            events.ceiling_changed.send(Ceiling)
    return ceiling


def removable_ceiling(scope: str) -> Ceiling:
    if scope in PERMANENT_SCOPES:
        raise BadInput(_("The ceilings for a run and for the day can be changed, but not removed."))
    if ceiling := Ceiling.objects.filter(scope=scope).first():
        return ceiling
    raise BadInput(_("No ceiling is set for “%(scope)s”.") % {"scope": shown(scope)})


def remove_ceiling(scope: str, author: str = "") -> None:
    with caught_up():
        ceiling = removable_ceiling(scope)
        _note_change(ceiling.scope, ceiling.amount, None, author)
        ceiling.delete()


@receiver(pre_delete, sender=Member)
def _remove_own_ceilings(instance: Member, **_: object) -> None:
    scope = person_scope(instance.pk)
    if (own := Ceiling.objects.filter(scope__in=[scope, f"{scope}:month"])).exists():
        with caught_up():
            own.delete()


def _note_change(scope: str, old: Decimal | None, new: Decimal | None, author: str) -> None:
    CeilingChange.objects.create(scope=scope, old=old, new=new, author=author or Actor.at_the_terminal().name)


def run_ceiling() -> Decimal | None:
    return Ceiling.objects.filter(scope="run").values_list("amount", flat=True).first()


def check_budget(amount: Decimal | None) -> None:
    ceiling = run_ceiling()
    if amount is not None and ceiling is not None and amount > ceiling:
        message = _("A budget of %(amount)s is above the run ceiling, which is %(ceiling)s.")
        raise BadInput(message % {"amount": show_usd(amount), "ceiling": show_usd(ceiling)})
