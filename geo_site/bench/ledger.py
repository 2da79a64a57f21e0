"""A hold, the dashboard and the exports, on a ledger and on one with ten times the calls in the same days."""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from statistics import median

from django.conf import settings
from django.db import connection, transaction
from django.test import Client
from django.urls import reverse

from catalog.common.errors import Problem
from catalog.common.terminal import echo, echo_table
from finops.ceilings.setting import set_ceiling
from finops.exports import Format
from finops.ledger import days, journal
from finops.metering import conditions, holds
from finops.metering.quotes import Quote, Shape
from finops.models import Ceiling, Entry, Member
from geo_site.bench.usage import usage_of
from geo_site.demo.history_entries import SampleLedger
from routing.policy.versions import current_policy

DAYS = 60
GROWTH = 10
ENTRIES_A_DAY_FOR_EACH_RUN = 6.5
ROUNDS = 15
HOLDS_A_ROUND = 20


def measure(entries: int) -> None:
    for ceiling in Ceiling.objects.all():
        set_ceiling(ceiling.scope, Decimal(1_000_000))
    client = Client(SERVER_NAME="localhost")
    client.force_login(Member.objects.create(username="finance", is_finance=True))
    sizes = [_grow_to(entries // GROWTH)]
    homes = [_copy_of_home(), settings.GEO_HOME]
    sizes.append(_grow_to(entries))

    # In turns, so that a busy spell on the machine slows both alike.
    seconds: defaultdict[tuple[str, Path], list[float]] = defaultdict(list)
    for _ in range(ROUNDS):
        for home in homes:
            connection.close()
            connection.settings_dict["NAME"] = str(home / "geo.sqlite3")
            seconds["hold", home] += _time_holds()
            seconds["dashboard", home].append(_timed(lambda: _open_dashboard(client)))
    results = {
        f"{name.capitalize()}, median ms": [1000 * median(seconds[name, home]) for home in homes]
        for name in ("hold", "dashboard")
    }
    for format in Format:
        echo(f"Exporting as {format}…", aside=True)
        results[f"Export as {format}, peak MB"] = [_peak_megabytes(home, format) for home in homes]
    echo_table(
        ["Entries", *(f"{size:,}" for size in sizes), "Ratio"],
        ([name, f"{few:.1f}", f"{many:.1f}", f"{many / few:.2f}"] for name, (few, many) in results.items()),
    )


def _grow_to(size: int) -> int:
    """Add runs until the ledger has this size, or a little more, since runs differ in length."""
    echo(f"Writing {size:,} entries…", aside=True)
    while (count := Entry.objects.count()) < size:
        runs_a_weekday = 1 + (size - count) / DAYS / ENTRIES_A_DAY_FOR_EACH_RUN
        SampleLedger(seed=count, last_day=days.today(), days=DAYS).write(runs_a_weekday)
    return count


def _copy_of_home() -> Path:
    home = settings.GEO_HOME / "smaller"
    (home / "demo").mkdir(parents=True)
    with closing(sqlite3.connect(home / "demo" / "geo.sqlite3")) as copy:
        connection.connection.backup(copy)
    return home / "demo"


def _time_holds() -> list[float]:
    target = current_policy().targets_by_alias["sonnet-5.5"][0]
    quote = Quote(target, Shape(prompt_bytes=20_000, typical_output=1500, cap=8000, lowest_cap=3000))
    labels, made = holds.Labels("acme", "task"), []

    def hold() -> None:
        known = conditions.read(labels.tenant)
        answer = holds.ask(quote, labels, known, "benchmark", timedelta(hours=1), must_look=True)
        if not isinstance(answer, holds.Admitted):
            raise Problem(f"The hold was refused: {answer}")
        with transaction.atomic():
            holds.write(answer, "benchmark")
        made.append(answer.hold)

    seconds = [_timed(hold) for _ in range(HOLDS_A_ROUND)]
    with transaction.atomic():
        for each in made:
            journal.close_at_commit(each, None)
    return seconds


def _open_dashboard(client: Client) -> None:
    status = client.get(reverse("dashboard")).status_code
    if status != 200:
        raise Problem(f"The dashboard answered with status {status}.")


def _timed(action: Callable[[], None]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def _peak_megabytes(home: Path, format: Format) -> float:
    return usage_of(["ledger", "export", "--format", format], GEO_HOME=str(home.parent)).peak_megabytes
