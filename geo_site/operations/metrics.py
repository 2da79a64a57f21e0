"""Prometheus metrics. They are read from the database, so any web process speaks for all the workers."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.db.models import Avg, Min, Sum
from django.http import Http404, HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from catalog import health
from finops.ceilings.spending import spending_under
from finops.ledger.catching_up import reading
from finops.ledger.days import today
from finops.ledger.scopes import shown
from finops.models import Ceiling, Entry, Hold, Waiter
from finops.models.rollups import DailySum
from geo_site.environment import setting
from routing.models import Task
from routing.policy.versions import current_policy

RECENT = timedelta(minutes=5)
Rows = Iterable[tuple]


@login_not_required
def metrics(request: HttpRequest) -> HttpResponse:
    """Serve the metrics. They hold amounts and tenants' names, so they are off until there is a token."""
    token = setting("GEO_METRICS_TOKEN")
    if not token:
        raise Http404
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {token}"):
        return HttpResponse("Send GEO_METRICS_TOKEN as a bearer token.", "text/plain", 401)
    with reading():
        return HttpResponse(generate_latest(_Database()), CONTENT_TYPE_LATEST)


class _Database(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _money()
        yield from _work()


def _money() -> Iterator[Metric]:
    by_endpoint = DailySum.objects.values_list("provider", "model")
    labels = ["provider", "model"]
    calls = DailySum.objects.values_list(*labels, "ending").annotate(n=Sum("calls"))
    yield _family("geo_calls", "Calls in the ledger", [*labels, "ending"], calls, CounterMetricFamily)
    spent = by_endpoint.annotate(n=Sum("amount"))
    yield _family("geo_spent_usd", "All spend; corrections can lower it", labels, spent)
    kinds = [name for name in DailySum.USAGE if name.endswith("_tokens")]
    sums = by_endpoint.annotate(**{f"all_{name}": Sum(name) for name in kinds})
    tokens = (
        (*row[:2], kind.removesuffix("_tokens"), n)
        for row in sums
        for kind, n in zip(kinds, row[2:], strict=True)
    )
    yield _family("geo_tokens", "Tokens in the ledger", [*labels, "kind"], tokens, CounterMetricFamily)
    spending = {shown(each.ceiling.scope): each for each in spending_under(Ceiling.objects.all())}
    limits = ((scope, each.ceiling.amount) for scope, each in spending.items())
    yield _family("geo_ceiling_usd", "Each ceiling", ["scope"], limits)
    by_scope = ((scope, each.spent) for scope, each in spending.items())
    yield _family("geo_ceiling_spent_usd", "Spend in its period", ["scope"], by_scope)
    held = Hold.objects.aggregate(n=Sum("held"))["n"]
    yield GaugeMetricFamily("geo_held_usd", "Held by calls in flight", float(held or 0))


def _work() -> Iterator[Metric]:
    now = timezone.now()
    recent = Entry.objects.filter(
        day__gte=today() - timedelta(days=1), entered_at__gt=now - RECENT, outcome="ok"
    )
    latency = recent.values_list("provider", "model").annotate(seconds=Avg("latency_ms") / 1000)
    yield _family("geo_call_seconds", "Mean latency over five minutes", ["provider", "model"], latency)
    yield GaugeMetricFamily("geo_calls_in_flight", "Open holds", Hold.objects.count())
    waiting, due = Waiter.objects.filter(expires_at__gt=now), Task.objects.filter(due_at__lte=now)
    yield GaugeMetricFamily("geo_calls_waiting", "Calls in line for headroom", waiting.count())
    waited = now - (due.aggregate(oldest=Min("due_at"))["oldest"] or now)
    yield GaugeMetricFamily("geo_tasks_due", "Tasks that wait for a worker", due.count())
    yield GaugeMetricFamily("geo_oldest_due_task_seconds", "How long it has waited", waited.total_seconds())
    providers = current_policy().providers
    state = health.snapshot(providers)
    out = ((each.name, each.name in state.out_of_route) for each in providers)
    yield _family("geo_provider_out_of_route", "After an account failure", ["provider"], out)
    yield _family("geo_breaker_open", "Open breakers", ["endpoint"], ((k, 1) for k in state.open_breakers))


def _family(name: str, meaning: str, labels: list[str], rows: Rows, kind: Any = GaugeMetricFamily) -> Metric:
    family = kind(name, meaning, labels=labels)
    for *values, number in rows:
        family.add_metric(values, float(number or 0))
    return family
