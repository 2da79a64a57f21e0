"""Every change to the catalog or the policy is checked here and kept as a numbered version."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from django.db import transaction
from django.utils.translation import gettext as _

from catalog.common import sql
from catalog.common.errors import BadInput
from catalog.common.locks import POLICY, TEMPLATES, locked
from routing.models import PolicyVersion
from routing.policy import pins, rows
from routing.policy.activation import check_activations
from routing.policy.changes import Change, changes, without
from routing.policy.checks import BrokenPolicy, checked
from routing.router.policy import Policy

NEWEST = "SELECT {} FROM routing_policyversion ORDER BY number DESC LIMIT 1"


class Stamp(NamedTuple):
    """Names a version. The time is part of it, since a rollback frees the version's number."""

    number: int
    created_at: datetime


@contextmanager
def editing(author: str, summary: str, moved_pins: Sequence[pins.Move] = ()) -> Iterator[None]:
    """Change rows inside this. If the result breaks a rule, nothing is kept and `BrokenPolicy` is raised."""
    with transaction.atomic(), locked(POLICY, TEMPLATES):
        yield
        policy = checked(rows.read_document())
        latest = PolicyVersion.objects.first()
        before = Policy.model_validate(latest.document) if latest else None
        moved = pins.make_moves(moved_pins, policy, author)
        if before:
            check_activations(before, policy)
            pins.check_retirements(before, policy)
        if before != policy:
            PolicyVersion.objects.create(
                number=latest.number + 1 if latest else 1,
                document=policy.model_dump(mode="json"),
                author=author,
                summary=summary,
                moved_pins=moved,
            )


def replace_policy(policy: Policy, author: str, summary: str, moved_pins: Sequence[pins.Move] = ()) -> None:
    with editing(author, summary, moved_pins):
        rows.write(checked(policy))


def revert(number: int, author: str) -> None:
    """Take back one version's changes, keeping everything that was changed since."""
    with locked(POLICY):
        if number == 1:
            raise BadInput(_("The first version has no change to revert."))
        made, today = changes_in(number), current_policy()
        if not _overlapping(made, changes(policy_at(number - 1), today)):
            raise BadInput(_("Nothing is left to revert of version %(number)s.") % {"number": number})
        if later := _overlapping(made, changes(policy_at(number), today)):
            message = _("Changed again since version %(number)s: %(place)s. Revert that change first.")
            raise BrokenPolicy([message % {"number": number, "place": change.place} for change in later])
        summary = _("Reverted version %(number)s") % {"number": number}
        replace_policy(checked(without(today, made)), author, summary, _pins_back(number=number))


def _overlapping(made: list[Change], others: list[Change]) -> list[Change]:
    return [other for other in others if any(map(other.overlaps, made))]


def go_back_to(number: int, author: str) -> None:
    with locked(POLICY):
        wanted = policy_at(number)
        if not changes(current_policy(), wanted):
            raise BadInput(_("The policy already is as in version %(number)s.") % {"number": number})
        summary = _("Went back to version %(number)s") % {"number": number}
        replace_policy(wanted, author, summary, _pins_back(number__gt=number))


def _pins_back(**which: int) -> list[pins.Move]:
    newest_first = PolicyVersion.objects.filter(**which).values_list("moved_pins", flat=True)
    return [move for stored in newest_first for move in pins.undoing(stored)]


def changes_in(number: int) -> list[Change]:
    return changes(policy_at(number - 1), policy_at(number)) if number > 1 else []


def policy_at(number: int) -> Policy:
    return policy_of(Stamp(*PolicyVersion.objects.values_list("number", "created_at").get(number=number)))


def current_version() -> tuple[int, Policy]:
    (newest,) = sql.load(PolicyVersion, NEWEST, only=("number", "created_at"))
    return newest.number, policy_of(Stamp(newest.number, newest.created_at))


def current_policy() -> Policy:
    return current_version()[1]


@lru_cache(maxsize=8)
def policy_of(version: Stamp) -> Policy:
    """Parse a version once."""
    return Policy.model_validate(PolicyVersion.objects.get(number=version.number).document)
