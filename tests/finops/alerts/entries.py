from decimal import Decimal

from catalog.common.locks import MONEY, locked
from finops.ledger import journal
from finops.ledger.catching_up import catch_up
from finops.ledger.days import today
from finops.models import Entry


def spend(amount, **facts):
    """An entry, and the worker's next round."""
    entry = enter(amount, **facts)
    catch_up()
    return entry


def enter(amount, **facts):
    usual = {"day": today(), "tenant": "default", "purpose": "task", "provider": "openai", "model": "gpt-5.5"}
    with locked(MONEY):
        return journal.append(
            Entry(**{**usual, "basis": "computed", "held": 1000, **facts}, amount=Decimal(amount))
        )
