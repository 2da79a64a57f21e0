"""Books the late entries of closed months, finds each adjustment's bill, and adds up the job codes."""

from collections import Counter, defaultdict
from datetime import UTC, timedelta
from itertools import groupby
from operator import attrgetter
from typing import Any

from django.db import migrations

from finops.ledger.endings import BY_OUTCOME, CONFIRMED, LOST, Ending

DIMENSIONS = ("provider", "model", "task_type", "tenant", "user", "purpose")
LABELS = (*DIMENSIONS, "job_code", "end_user")

USAGE = (
    *("input_tokens", "cache_read_tokens", "cache_write_short_tokens", "cache_write_long_tokens"),
    *("output_tokens", "searches"),
)


def ending_of(entry: Any, whole_call: list[Any]) -> str:
    """How an entry's call ended, given all the entries of that call, oldest first."""
    if entry.basis in CONFIRMED:
        outcome = entry.outcome
    elif entry.basis == "unconfirmed" and not any(each.corrects_id == entry.pk for each in whole_call):
        return Ending.UNCONFIRMED.value
    else:
        outcomes = (each.outcome for each in whole_call if each.outcome)
        outcome = min(outcomes, key=LOST.__eq__, default="")
    return BY_OUTCOME.get(outcome, Ending.FAILED.value)


def book_late_entries(apps: Any, schema_editor: Any) -> None:
    entries, sums = (apps.get_model("finops", name).objects for name in ("Entry", "DailySum"))
    booked_on: dict[Any, Any] = {}
    for closing in apps.get_model("finops", "Closing").objects.order_by("month"):
        following = (closing.month + timedelta(days=31)).replace(day=1)
        booked_on |= dict.fromkeys(entries.filter(day__lt=following, id__gt=closing.last_entry), following)

    calls = [list(entries.filter(call=call).order_by("id")) for call in {each.call for each in booked_on}]
    for entry, call in ((entry, rows) for rows in calls for entry in rows):
        new_day = booked_on.get(entry, entry.day)
        known = [each for each in call if booked_on.get(each, each.day) <= new_day]
        key = {name: getattr(entry, name) for name in DIMENSIONS}
        is_a_call = entry.basis != "correction"
        share = {"amount": entry.amount, "estimate": entry.estimate * is_a_call, "calls": int(is_a_call)}
        share |= {name: getattr(entry, name) for name in USAGE}
        for day, rows, sign in ((entry.day, call, -1), (new_day, known, 1)):
            key["ending"] = ending_of(entry, rows)
            row = sums.get_or_create(day=day, **key, defaults=dict.fromkeys(share, 0))[0]
            for name, part in share.items():
                setattr(row, name, getattr(row, name) + sign * part)
            row.save()


def link_adjustments(apps: Any, schema_editor: Any) -> None:
    """An adjustment's reason names its file. Of several such bills, it is the latest that had been read."""
    adjustment = apps.get_model("finops", "Adjustment")
    bills = list(apps.get_model("finops", "Reconciliation").objects.defer("charges").order_by("read_at"))
    links = []
    for entry in apps.get_model("finops", "Entry").objects.filter(purpose="adjustment", corrects=None):
        day = entry.held_at.astimezone(UTC).date()
        named = [
            bill
            for bill in bills
            if bill.provider == entry.provider
            and bill.file_name in entry.reason
            and bill.first_at.astimezone(UTC).date() <= day <= bill.last_at.astimezone(UTC).date()
        ]
        if likely := [bill for bill in named if bill.read_at <= entry.entered_at] or named[:1]:
            links.append(adjustment(entry=entry, reconciliation=likely[-1]))
    adjustment.objects.bulk_create(links, batch_size=500)


def sum_job_codes(apps: Any, schema_editor: Any) -> None:
    closings = apps.get_model("finops", "Closing")._default_manager.filter(voided_at=None)
    ends = [((each.month + timedelta(days=31)).replace(day=1), each.last_entry) for each in closings]

    def booked_on(entry: Any) -> Any:
        return max([entry.day, *(following for following, last_entry in ends if entry.pk > last_entry)])

    entries = apps.get_model("finops", "Entry").objects.exclude(job_code="").order_by("call", "id")
    sums: defaultdict[tuple[Any, ...], Counter[str]] = defaultdict(Counter)
    for _call, rows in groupby(entries.iterator(), attrgetter("call")):
        call = list(rows)
        for entry in call:
            day, is_a_call = booked_on(entry), entry.basis != "correction"
            ending = ending_of(entry, [each for each in call if booked_on(each) <= day])
            share = {"amount": entry.amount, "estimate": entry.estimate * is_a_call, "calls": int(is_a_call)}
            share |= {name: getattr(entry, name) for name in USAGE}
            sums[day, ending, *attrgetter(*LABELS)(entry)].update(share)

    table, names = apps.get_model("finops", "TaggedSum"), ("day", "ending", *LABELS)
    made = (table(**dict(zip(names, key, strict=True)), **share) for key, share in sums.items())
    table.objects.bulk_create(made, batch_size=500)


class Migration(migrations.Migration):
    dependencies = [("finops", "0002_voiding_end_users_and_key_owners")]

    operations = [
        migrations.RunPython(book_late_entries),
        migrations.RunPython(link_adjustments),
        migrations.RunPython(sum_job_codes),
    ]
