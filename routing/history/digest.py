"""The history that routing reads: summed every few minutes, and parsed once in each process."""

from datetime import datetime, timedelta
from functools import lru_cache

from django.db import transaction
from django.utils import timezone
from pydantic import TypeAdapter

from catalog.common import sql
from routing.history.calibration import typical_outputs
from routing.history.records import records
from routing.models.scores import HistoryDigest
from routing.router.policy import RulesSpec
from routing.router.records import History, Record

FRESH_FOR = timedelta(minutes=5)
NO_HISTORY = History()
DOCUMENT = TypeAdapter(tuple[list[tuple[tuple[str, str], Record]], dict[str, int]])


def history(rules: RulesSpec) -> History:
    return summed_at(if_recent(_made_at(), rules))


def if_recent(made_at: datetime | None, rules: RulesSpec) -> datetime | None:
    """None if the sums are older than all that the rules would count."""
    return made_at if made_at and made_at > timezone.now() - timedelta(days=rules.history_days) else None


def summed_at(made_at: datetime | None) -> History:
    return _parsed(made_at) if made_at else NO_HISTORY


def refresh() -> None:
    """Sum the history again and store it. The scan takes no lock."""
    document = DOCUMENT.dump_python((list(records().items()), typical_outputs()), mode="json")
    with transaction.atomic():
        HistoryDigest.objects.update_or_create(
            pk=1, defaults={"document": document, "made_at": timezone.now()}
        )
    _parsed.cache_clear()


def refresh_if_stale() -> None:
    made_at = _made_at()
    if made_at is None or made_at <= timezone.now() - FRESH_FOR:
        refresh()


def _made_at() -> datetime | None:
    found = sql.load(HistoryDigest, "SELECT {} FROM routing_historydigest", only=("made_at",))
    return found[0].made_at if found else None


@lru_cache(maxsize=1)
def _parsed(made_at: datetime) -> History:
    pairs, typical_output = DOCUMENT.validate_python(HistoryDigest.objects.get().document)
    return History(dict(pairs), typical_output)
