"""Keeps the sum of the open holds beside each running total."""

from collections import defaultdict
from decimal import Decimal
from typing import Any

from django.db import migrations
from django.db.models import Sum

import catalog.fields
from finops.ledger.scopes import Payer

PAYER = ("tenant", "provider", "budget_id", "user", "person", "job_code")


def count_open_holds(apps: Any, schema_editor: Any) -> None:
    sums: defaultdict[str, Decimal] = defaultdict(Decimal)
    groups = apps.get_model("finops", "Hold").objects.values_list(*PAYER, "day").annotate(sum=Sum("held"))
    for *payer, day, amount in groups:
        for key in Payer(*payer).totals(day).values():
            sums[key] += amount
    for key, held in sums.items():
        totals = apps.get_model("finops", "Total").objects
        totals.update_or_create({"held": held}, {"held": held, "spent": 0}, key=key)


class Migration(migrations.Migration):
    dependencies = [("finops", "0007_sums_follow_a_mark")]

    operations = [
        migrations.AddField("total", "held", catalog.fields.MoneyField(default=0)),
        migrations.RunPython(count_open_holds),
    ]
