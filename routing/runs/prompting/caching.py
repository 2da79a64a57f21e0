"""Where a prompt gets cache breakpoints. A write costs extra, so it is paid only where reuse is promised."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.utils import timezone

from catalog.common.commits import at_commit
from catalog.common.digests import digest_of
from catalog.common.locks import MONEY
from catalog.specs import Target
from catalog.wire.vocabulary import Lifetime, Request, UserTurn
from finops.metering.media_tokens import BYTES_PER_TOKEN, media_tokens
from routing.models import Prefix, Task
from routing.router.policy import RulesSpec
from routing.runs.prompting.prompts import Prompt

MOST_BREAKPOINTS = 4
KEPT = timedelta(days=1)
# Runs share these rows, so they are written only as the reply commits.
FORGET = "DELETE FROM routing_prefix WHERE last_used_at < %s"
USE = """
    INSERT INTO routing_prefix (digest, uses, last_used_at, lifetime, cached_until)
    VALUES (%s, %s, %s, %s, %s) ON CONFLICT (digest) DO UPDATE SET uses = excluded.uses,
        last_used_at = excluded.last_used_at, lifetime = excluded.lifetime,
        cached_until = excluded.cached_until
"""


@dataclass(frozen=True)
class Point:
    """The end of a prefix: the instructions and this many turns."""

    turns: int
    digest: str
    lifetime: Lifetime | None = None


def choose_points(
    task: Task, target: Target, prompt: Prompt, request: Request, rules: RulesSpec
) -> list[Point]:
    """Every prefix that is long enough to cache, each with the lifetime to ask for, if any."""
    points = _long_enough(target, request)
    if not points:
        return []
    rows, now = Prefix.objects.in_bulk([point.digest for point in points]), timezone.now()
    peers = _peers(task, target)
    with_my_skills = [peer for peer in peers if peer.spec.resources.skills == task.spec.resources.skills]
    chosen, longest = [], "long"
    for point in points:
        sharing = peers if point.turns <= prompt.shared_turns else with_my_skills
        promised = _uses_promised(task, sharing if point.turns <= prompt.skill_turns else [])
        lifetime = _lifetime(rows.get(point.digest), promised, target, now, rules)
        if lifetime == "short" or (lifetime and longest == "short"):  # Lifetimes may only shorten.
            lifetime = longest = "short"
        chosen.append(replace(point, lifetime=lifetime))
    dropped = [point for point in chosen if point.lifetime][:-MOST_BREAKPOINTS]
    return [replace(point, lifetime=None) if point in dropped else point for point in chosen]


def with_breakpoints(request: Request, points: Sequence[Point]) -> Request:
    lifetimes = {point.turns: point.lifetime for point in points}
    turns = tuple(
        replace(turn, cache=lifetimes.get(count)) if isinstance(turn, UserTurn) else turn
        for count, turn in enumerate(request.turns, 1)
    )
    return replace(request, cache_instructions=lifetimes.get(0), turns=turns)


def note_use(points: Sequence[Point], target: Target, started_at: datetime, rules: RulesSpec) -> None:
    """Record a reply's use of the cache, whose lifetime runs from the start of the call."""
    if not points:
        return
    at_commit(FORGET, [started_at - KEPT], MONEY)
    kept = Prefix.objects.filter(last_used_at__gte=started_at - KEPT)
    rows = kept.in_bulk([point.digest for point in points])
    remembered = max(_break_even(rules).values())
    for point in points:
        row = rows.get(point.digest) or Prefix(digest=point.digest)
        row.uses, row.last_used_at = [*row.uses[-remembered:], started_at.timestamp()], started_at
        if point.lifetime:
            row.lifetime = point.lifetime
            row.cached_until = started_at + timedelta(seconds=_seconds(target, point.lifetime))
        at_commit(USE, [row.digest, json.dumps(row.uses), started_at, row.lifetime, row.cached_until], MONEY)


def _long_enough(target: Target, request: Request) -> list[Point]:
    least = target.endpoint.cache_min_tokens
    if least is None:
        return []
    # A change to any of these makes a provider start its cache afresh.
    settings = (target.key, request.tools, request.search, request.schema, request.effort)
    digest, size = digest_of(*settings, request.instructions), len(request.instructions.encode())
    points = [Point(0, digest)] if size >= least * BYTES_PER_TOKEN else []
    for count, turn in enumerate(request.turns, 1):
        if not isinstance(turn, UserTurn):
            break
        media = [part for part in turn.parts if not isinstance(part, str)]
        parts = (part if isinstance(part, str) else hashlib.sha256(part.data).digest() for part in turn.parts)
        digest = digest_of(digest, turn.text, *parts)
        size += len(turn.text.encode()) + media_tokens(target, media).likely * BYTES_PER_TOKEN
        if size >= least * BYTES_PER_TOKEN:
            points.append(Point(count, digest))
    return points


def _peers(task: Task, target: Target) -> list[Task]:
    """The run's unfinished tasks whose prompts start as this one's does, on the same endpoint."""

    def likeness(each: Task) -> tuple[object, ...]:
        return each.spec.type, each.spec.schema, each.spec.resources.tool_steps, each.choice.effort

    same_route = Task.objects.filter(
        run=task.run_id,
        kind=task.kind,
        status__in=[Task.Status.PENDING, Task.Status.RUNNING],
        stored_spec__type=task.spec.type,
        stored_choice__model=target.model.alias,
        stored_choice__provider=target.provider.name,
    )
    own = likeness(task)
    return [each for each in same_route.exclude(pk=task.pk).defer("output") if likeness(each) == own]


def _uses_promised(task: Task, sharing: Sequence[Task]) -> int:
    """How many calls will reuse a prefix. Calls that start together cannot read each other's write."""
    if any(peer.due_at and peer.position < task.position for peer in sharing):
        return 1
    return 1 + sum(peer.due_at is None for peer in sharing)


def _lifetime(
    row: Prefix | None, promised: int, target: Target, now: datetime, rules: RulesSpec
) -> Lifetime | None:
    if row and row.cached_until and row.cached_until > now:
        return "long" if row.lifetime == "long" else "short"
    for lifetime, needed in _break_even(rules).items():
        since = now.timestamp() - _seconds(target, lifetime)
        recent = sum(moment > since for moment in row.uses) if row else 0
        if max(promised, recent) >= needed:
            return lifetime
    return None


def _break_even(rules: RulesSpec) -> dict[Lifetime, int]:
    """The uses at which a write has paid for itself. The longer lifetime is preferred."""
    return {"long": rules.long_cache_uses, "short": rules.short_cache_uses}


def _seconds(target: Target, lifetime: Lifetime) -> int:
    return target.endpoint.cache_long_seconds if lifetime == "long" else target.endpoint.cache_short_seconds
