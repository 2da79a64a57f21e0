"""Keeps a digest of each part of a cached prompt, so that a miss can be explained without its text."""

import re
from datetime import UTC, datetime
from decimal import Decimal

from django.db import transaction
from django.dispatch import receiver
from django.utils.crypto import salted_hmac

from catalog.common import sql
from catalog.common.money import ZERO
from catalog.pricing import cost_of
from catalog.wire.vocabulary import Reply, Request, Usage
from finops.ledger import events
from finops.metering.orders import Order, Settled
from routing.models.findings import CacheTrace

OUR_TAG = re.compile(r"<(skill|file|request)[ >]")
LEADING_PARTS = ("tools", "settings", "instructions")
# A long conversation leaves a trace of its start only.
MOST_TURNS = 40
ANY_WRITE = """
    SELECT 1 FROM routing_cachetrace
    WHERE endpoint = %s AND tenant = %s AND work = %s AND written_tokens > 0 LIMIT 1
"""


@receiver(events.call_ended)
def trace_call(order: Order, settled: Settled, started_ns: int, ended_ns: int, **_: object) -> None:
    request, endpoint, labels = order.request, settled.target.endpoint, order.labels
    if settled.target.is_batch or not (isinstance(request, Request) and isinstance(settled.result, Reply)):
        return
    usages, price, least = settled.result.bill.usages, endpoint.price, endpoint.cache_min_tokens
    if price is None or least is None or sum(usage.prompt for usage in usages) < least:
        return
    if not request.lifetimes and price.cache_write_short is None and price.cache_write_long is None:
        return  # Where writes cost nothing extra, a miss wastes nothing.
    work = labels.task_type or labels.purpose
    line = {"endpoint": settled.target.key, "tenant": labels.tenant, "work": work}
    # A call with no breakpoint matters only as the one that was meant to read a write.
    if not request.lifetimes and not sql.rows(ANY_WRITE, list(line.values())):
        return

    def extra_cost(usage: Usage) -> Decimal:
        uncached = Usage(input=usage.prompt, output=usage.output, searches=usage.searches)
        return (cost_of(price, usage) or ZERO) - (cost_of(price, uncached) or ZERO)

    is_long = "long" in request.lifetimes
    trace = CacheTrace(
        **line,
        run=labels.run,
        started_at=datetime.fromtimestamp(started_ns / 1e9, UTC),
        ended_at=datetime.fromtimestamp(ended_ns / 1e9, UTC),
        parts=_parts(request),
        marked_parts=_marked_parts(request),
        lifetime_seconds=endpoint.cache_long_seconds if is_long else endpoint.cache_short_seconds,
        written_tokens=sum(usage.cache_write_short + usage.cache_write_long for usage in usages),
        read_tokens=sum(usage.cache_read for usage in usages),
        extra_cost=sum(map(extra_cost, usages), ZERO),
    )
    with transaction.atomic():
        sql.insert(trace)


def _parts(request: Request) -> list[list[str]]:
    leading = (request.tools, (request.search, request.schema, request.effort), request.instructions)
    parts: list[tuple[str, object]] = list(zip(LEADING_PARTS, leading, strict=True))
    for turn in request.turns[:MOST_TURNS]:
        tag = OUR_TAG.match(turn.text)
        parts.append((tag[1] if tag else "messages", turn.text))
    # Keyed, so that a short part cannot be guessed from a copy of the database.
    return [[name, salted_hmac("prompt part", ascii(part)).hexdigest()[:16]] for name, part in parts]


def _marked_parts(request: Request) -> int:
    marked = [count for count, turn in enumerate(request.turns, 1) if getattr(turn, "cache", None)]
    return len(LEADING_PARTS) + max(marked, default=0) if request.lifetimes else 0
