from decimal import Decimal

from django import template

from catalog.common.amounts import show_usd
from catalog.common.numbers import exact
from finops.identity.actors import actor_label
from finops.models.people import tenant_label

register = template.Library()
register.filter(actor_label)
register.filter(exact)
register.filter(tenant_label)


@register.filter
def usd(amount: Decimal | None) -> str:
    return show_usd(amount) if isinstance(amount, Decimal) else "—"
