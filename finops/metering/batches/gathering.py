"""Holds money for a call, and puts it in its run's next batch."""

import json
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from functools import partial
from uuid import UUID

from django.db.models import F
from django.utils import timezone

from catalog.common.locks import RUN, locked
from catalog.wire.batch_terms import BATCH_TERMS
from finops.metering import door
from finops.metering.batches.stored_orders import stored
from finops.metering.holds import Admitted, OverCeiling, Waiting
from finops.metering.orders import Held, Order, Unavailable
from finops.models import Batch, BatchItem

# Such a hold never lapses: its batch settles it, however long no server was running.
FOR_GOOD = timedelta(days=36_500)


def add(
    order: Order, note: str, on_held: Callable[[Admitted], None]
) -> Held | Waiting | OverCeiling | Unavailable:
    """The hold, its place in a batch and `on_held` commit together. `note` comes back with the reply."""
    return door.hold(replace(order, lease=FOR_GOOD), on_held, partial(_join, note))


def cancel(run_id: UUID) -> None:
    """Have a run's batches cancelled. What the provider has answered by then is still entered."""
    with locked(RUN.of(run_id)):
        Batch.objects.filter(run=str(run_id)).update(is_cancelled=True, due_at=timezone.now())


def _join(note: str, held: Held) -> None:
    order, provider = door.as_held(held), held.order.target.provider
    terms, document = BATCH_TERMS[provider.name], stored(order)
    size = len(json.dumps(document["request"]))
    place = {
        "run": order.labels.run,
        "provider": provider.name,
        "key_id": held.account.key_id,
        "api_id": "" if terms.mixes_models else order.target.endpoint.api_id,
    }
    gathering = Batch.objects.filter(**place, stage=Batch.Stage.GATHERING, is_cancelled=False)
    with_room = gathering.filter(size__lt=terms.most_items, size_in_bytes__lte=terms.most_bytes - size)
    batch = with_room.first() or Batch.objects.create(
        **place, stored_provider=provider.model_dump(mode="json")
    )
    grown = {"size": F("size") + 1, "size_in_bytes": F("size_in_bytes") + size}
    Batch.objects.filter(pk=batch.pk).update(**grown, joined_at=timezone.now())
    BatchItem.objects.create(call=held.admitted.hold.call, batch=batch, stored_order=document, note=note)
