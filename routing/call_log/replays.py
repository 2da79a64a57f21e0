"""Sending a logged call again, to another model, at the cost of the person who asks."""

from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from decimal import Decimal

from django.db import IntegrityError, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from catalog.common import resumable
from catalog.common.errors import BadInput
from finops.identity.actors import Actor
from finops.metering.holds import Labels
from routing.call_log.report import CallReport
from routing.gateway import names, snapshots
from routing.gateway.calling import GatewayCall
from routing.gateway.choosing import route_for
from routing.gateway.conversation import Conversation
from routing.gateway.errors import Refusal
from routing.gateway.recording import Record
from routing.models.calls import LoggedCall, new_request_id
from routing.policy.versions import current_policy


@dataclass(frozen=True)
class Offer:
    model: str
    estimate: Decimal
    # The most that one attempt can cost. None where nothing bounds that, as with a web search.
    most: Decimal | None
    # The id that the replay will have, so that an offer that is taken twice is paid for once.
    request_id: str = field(default_factory=new_request_id, compare=False)


def may_replay(actor: Actor, call: CallReport) -> bool:
    return call.row.tenant in actor.spendable_tenants and call.conversation is not None


def offers(call: CallReport) -> list[Offer]:
    """The models that could take the call now, cheapest first."""
    policy, found = current_policy(), []
    for name in names.names_on_offer(policy, call.row.tenant):
        if name in policy.model_by_alias:
            with suppress(BadInput):
                found.append(offer(call, name))
    return sorted(found, key=lambda each: (each.estimate, each.model))


def offer(call: CallReport, model: str) -> Offer:
    try:
        options = route_for(_asking(call, model), snapshots.read(call.row.tenant)).options
    except Refusal as refusal:
        raise BadInput(str(refusal)) from None
    if not (quotes := [option.quote for option in options if not option.unfit]):
        raise BadInput(_("%(model)s cannot take this call now.") % {"model": model})
    is_bounded = all(quote.is_bounded for quote in quotes)
    return Offer(model, quotes[0].estimate, max(quote.full_hold for quote in quotes) if is_bounded else None)


def replay(actor: Actor, call: CallReport, agreed: Offer) -> LoggedCall:
    """Make the call, and give its row in the log, however it ended."""
    if made := LoggedCall.objects.filter(pk=agreed.request_id).first():
        return made
    if not may_replay(actor, call):
        raise cannot_replay()
    if offer(call, agreed.model) != agreed:
        raise BadInput(_("Nothing was sent, because the price has changed. Look at it again."))
    labels, first = Labels(call.row.tenant, "gateway", actor.name), call.row
    record = Record(first.format, labels, True, agreed.request_id, asked_model=agreed.model, replay_of=first)
    if _claim(record):
        try:
            snapshot = snapshots.read(labels.tenant, labels.user)
            resumable.run(GatewayCall(_asking(call, agreed.model), record, snapshot).answer())
        except Exception as error:
            record.fail(Refusal.of(error))
    return LoggedCall.objects.get(pk=record.id)


def cannot_replay() -> BadInput:
    return BadInput(
        _("Only a call whose prompt is kept can be replayed, and only by an analyst of its tenant.")
    )


def _claim(record: Record) -> bool:
    """False if a second click has got there first."""
    labels = record.labels
    row = {"tenant": labels.tenant, "user": labels.user, "format": record.format, "is_streamed": False}
    row |= {"asked_model": record.asked_model, "replay_of": record.replay_of and record.replay_of.pk}
    unfinished = {"outcome": record.outcome, "milliseconds": 0, "cost": 0, "details": '{"attempts": []}'}
    try:
        with transaction.atomic():
            LoggedCall.objects.create(pk=record.id, started_at=timezone.now(), **row, **unfinished)
    except IntegrityError:
        return False
    return True


def _asking(call: CallReport, model: str) -> Conversation:
    if call.conversation is None:
        raise cannot_replay()
    conversation = copy(call.conversation)
    conversation.call = replace(conversation.call, model=model, stream=False, stores_nothing=True)
    return conversation
