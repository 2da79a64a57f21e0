"""Stores responses, so that a later request can continue from one or refer to its items.

A row holds only the items that its base row lacks, so a conversation's rows grow with its length.
"""

import json
import logging
import zlib
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from django.db import DatabaseError, transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from catalog.common import sql
from catalog.common.commits import at_commit
from catalog.common.steps import ROWS_PER_STEP
from catalog.wire.shapes import dig_list, dig_text
from catalog.wire.vocabulary import Json
from routing.gateway import tool_ids
from routing.gateway.errors import Refusal, bad_field
from routing.gateway.responses.fields import MOST_ITEMS, Body, Unread
from routing.gateway.responses.output import PREFIXES
from routing.gateway.responses.reading import ITEM_ID, Placed
from routing.models.gateway import KeptTurn, StoredResponse

MOST_MB = 32
# How many of a conversation's latest answers are looked up as its base.
ANSWERS_SOUGHT = 20
PREVIOUS = "previous_response_id"
STORE = """
INSERT INTO routing_storedresponse (ref, tenant_id, created_at, base, digest, size, items, pieces, response)
VALUES (%s, (SELECT id FROM finops_tenant WHERE name = %s), %s, %s, %s, %s, %s, %s, %s)
"""
LINEAGE = """
WITH RECURSIVE lineage (ref, base, size, depth) AS (
    SELECT ref, base, size, 0 FROM routing_storedresponse WHERE ref = %s
    UNION ALL
    SELECT earlier.ref, earlier.base, earlier.size, depth + 1
    FROM routing_storedresponse earlier JOIN lineage ON earlier.ref = lineage.base
) SELECT ref, base, size FROM lineage ORDER BY depth DESC
"""

log = logging.getLogger(__name__)


class History:
    """One request's conversation: `items_of` recalls it, and `store` adds the response."""

    def __init__(self, tenant: str) -> None:
        self._tenant = tenant
        self._items: list[Unread] = []
        # The response that is continued, and how many of the items it and its bases hold.
        self._base, self._inherited = "", 0
        self._recalled_bytes = 0
        self._outputs: dict[str, dict[str, Unread]] = {}

    def items_of(self, body: Body) -> list[Placed]:
        placed = [(PREVIOUS, item) for item in self._recall(body.previous_response_id)]
        for number, item in enumerate(body.input):
            is_reference = item.get("type") == "item_reference" or item.keys() == {"id"}
            place = f"input[{number}]"
            placed += [(place, each) for each in (self._referred_to(item, place) if is_reference else [item])]
        if len(placed) > MOST_ITEMS:
            raise _too_long(PREVIOUS)
        self._items = [item for _place, item in placed]
        return placed

    def store(self, response: Json) -> None:
        """The answer is paid for, so it is sent even if it cannot be stored."""
        try:
            self._store(response)
        except DatabaseError:
            log.exception("A response could not be stored")

    def _store(self, response: Json) -> None:
        *resent, (digest, _length) = _digests(self._items, response["output"])
        base, inherited = (self._base, self._inherited) if self._base else self._base_among(resent)
        items = json.dumps(self._items[inherited:]).encode()
        row = StoredResponse(ref=response["id"].removeprefix("resp_"))
        kept = b"" if row.store_if_large(items) else items
        packed = zlib.compress(json.dumps(response).encode(), 1)
        facts = row.ref, self._tenant, row.created_at, base, digest, len(items)
        at_commit(STORE, [*facts, kept, row.pieces, packed])

    def _base_among(self, digests: list[tuple[str, int]]) -> tuple[str, int]:
        """The latest stored response that a caller has sent back with all that came before it."""
        lengths = dict(digests[-ANSWERS_SOUGHT:])
        found = _of(self._tenant).filter(digest__in=lengths).values_list("digest", "ref") if lengths else ()
        length, ref = max(((lengths[digest], ref) for digest, ref in found), default=(0, ""))
        return (ref, length) if ref and _lineage(ref) else ("", 0)

    def _recall(self, response_id: str) -> list[Unread]:
        if not response_id:
            return []
        if (previous := find(response_id, self._tenant)) is None:
            raise bad_field(PREVIOUS, _not_stored(), "previous_response_not_found")
        self._base = response_id.removeprefix("resp_")
        sizes = _lineage(self._base)
        self._count(sum(sizes.values()), PREVIOUS)
        if (items := _items_in(list(sizes))) is None:
            why = _("An earlier response of this conversation was deleted, or is past its retention.")
            raise bad_field(PREVIOUS, why, "previous_response_not_found")
        self._inherited = len(items)
        return items + previous["output"]

    def _referred_to(self, reference: Unread, place: str) -> list[Unread]:
        ours = ITEM_ID.fullmatch(dig_text(reference, "id"))
        if ours and ours[1] not in self._outputs and (response := find(f"resp_{ours[1]}", self._tenant)):
            self._outputs[ours[1]] = {item["id"]: item for item in response["output"]}
        if not ours or ours[1] not in self._outputs:
            raise bad_field(f"{place}.id", _not_stored(), "item_not_found")
        # A stream may split a message or its reasoning in several. The first is stored with the whole.
        item = self._outputs[ours[1]].get(ours[0])
        self._count(len(json.dumps(item)), place)
        return [item] if item else []

    def _count(self, size: int, place: str) -> None:
        self._recalled_bytes += size
        if self._recalled_bytes > MOST_MB * 2**20:
            raise _too_long(place)


def find(response_id: str, tenant: str) -> dict[str, Any] | None:
    stored = _named(response_id, tenant).values_list("response", flat=True).first()
    return None if stored is None else json.loads(zlib.decompress(stored))


def delete(response_id: str, tenant: str) -> bool:
    """Delete a response, with the reasoning that was kept for it."""
    with transaction.atomic():
        is_deleted = bool(_named(response_id, tenant).delete()[0])
        if is_deleted:
            KeptTurn.objects.filter(pk=response_id.removeprefix("resp_")).delete()
    return is_deleted


def not_found() -> Refusal:
    return Refusal(404, "response_not_found", _not_stored())


def _not_stored() -> str:
    return _("No such response is stored. It may have been sent with store set to false, or have expired.")


def _too_long(place: str) -> Refusal:
    why = _("A stored conversation may have at most %(items)d items and %(size)d MB.")
    return bad_field(place, why % {"items": MOST_ITEMS, "size": MOST_MB}, "context_length_exceeded")


def _of(tenant: str) -> QuerySet[StoredResponse]:
    return StoredResponse.objects.filter(tenant__name=tenant)


def _named(response_id: str, tenant: str) -> QuerySet[StoredResponse]:
    kind, _separator, ref = response_id.partition("_")
    return _of(tenant).filter(ref=ref if kind == "resp" and tool_ids.REF.fullmatch(ref) else "")


def _lineage(ref: str) -> dict[str, int]:
    """The sizes of a row's bases and its own, oldest first. Empty if any is gone."""
    rows = sql.rows(LINEAGE, [ref])
    return {ref: size for ref, _base, size in rows} if rows and not rows[0][1] else {}


def _items_in(refs: list[str]) -> list[Unread] | None:
    items: list[Unread] = []
    for start in range(0, len(refs), ROWS_PER_STEP):
        some = refs[start : start + ROWS_PER_STEP]
        rows = StoredResponse.objects.only("items", "pieces").in_bulk(some)
        try:
            for row in map(rows.__getitem__, some):
                items += json.loads(row.joined_pieces() if row.pieces else bytes(row.items))
        except (KeyError, StoredResponse.DoesNotExist):  # It was deleted just now.
            return None
    return items if refs else None


def _digests(items: list[Unread], output: list[Unread]) -> Iterator[tuple[str, int]]:
    """For each item that a model wrote, a digest of it and of its request's items, and their number.

    The last is for the end of `output`. A caller that sends the conversation again gives the same ones,
    however it has reshaped that answer.
    """
    so_far = sha256()
    asked, length = so_far.hexdigest(), 0
    for number, item in enumerate(items, 1):
        so_far.update(json.dumps(item, sort_keys=True).encode())
        if item.get("role") == "assistant" or item.get("type") in PREFIXES.keys() - {"message"}:
            yield _digest(asked, item), length
        else:
            asked, length = so_far.hexdigest(), number
    yield _digest(so_far.hexdigest(), output[-1] if output else {}), len(items)


def _digest(asked: str, item: Unread) -> str:
    text = dig_text(item, "content") or "".join(dig_text(part, "text") for part in dig_list(item, "content"))
    return sha256(json.dumps([asked, item.get("call_id") or text.strip()]).encode()).hexdigest()
