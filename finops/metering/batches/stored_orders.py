"""An order as JSON, so that any process can send it and read its reply, a day later."""

from typing import Any

from pydantic import TypeAdapter

from catalog.specs import Target
from catalog.wire.tagging import tagged, untagged
from finops.metering.holds import Labels
from finops.metering.orders import Order
from finops.privacy.screening import Screening

TARGET = TypeAdapter(Target)
LABELS = TypeAdapter(Labels)


def stored(order: Order) -> dict[str, Any]:
    """It keeps the list price, from which the batch's follows."""
    model, provider = order.target.model, order.target.provider
    listed = next(each for each in model.endpoints if each.provider == provider.name)
    target = Target(model.model_copy(update={"endpoints": ()}), listed, provider)
    return {
        "target": TARGET.dump_python(target, mode="json"),
        "request": tagged(order.request),
        "labels": LABELS.dump_python(order.labels, mode="json"),
        "typical_output": order.typical_output,
        "lowest_cap": order.lowest_cap,
        # The placeholders follow from it, whatever becomes of the tenant's setting or the site's secret.
        "mask_key": order.mask and order.mask.placeholders.key,
    }


def restored(document: dict[str, Any]) -> Order:
    target = TARGET.validate_python(document["target"]).in_a_batch()
    request, labels = untagged(document["request"]), LABELS.validate_python(document["labels"])
    key = document.get("mask_key")
    screening = Screening.masking(request, key) if key else None
    return Order(
        target, request, labels, document["typical_output"], document["lowest_cap"], screening=screening
    )
