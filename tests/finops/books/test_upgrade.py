from datetime import date
from importlib import import_module

from django.apps import apps

from finops.ledger import audit
from finops.ledger.catching_up import catch_up
from finops.models import Entry
from finops.models.reconciliations import Adjustment, PostTo
from finops.models.statements import Closing
from finops.reconciliation.posting import post
from tests.support.books import FINANCE, correct, reconcile, spend

upgrade = import_module("finops.migrations.0003_late_entries_adjustments_and_job_codes")


def test_entries_from_before_the_upgrade_are_booked_and_linked_as_new_ones_are(database):
    first = spend("2025-10-02", "10", basis="unconfirmed", input_tokens=5)
    for amount in (12, 13):
        post(FINANCE, reconcile(f"day,cost\n2025-10-02,{amount}").reconciliation, PostTo.TENANTS)
    correct(first, "7")
    spend("2025-10-03", "1", output_tokens=9)
    catch_up()
    links = set(Adjustment.objects.values_list())
    Adjustment.objects.all().delete()
    for month, last_entry in ((10, first.pk), (11, Entry.objects.latest("id").pk - 1)):
        Closing.objects.create(month=date(2025, month, 1), last_entry=last_entry)
    assert audit.find_faults()

    upgrade.book_late_entries(apps, None)
    upgrade.link_adjustments(apps, None)
    assert audit.find_faults() == []
    assert len(links) == 3 and set(Adjustment.objects.values_list()) == links
