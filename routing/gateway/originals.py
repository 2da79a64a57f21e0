"""Keeps answers as their providers wrote them, so that signed reasoning can go back with the next turn."""

import json
import zlib
from base64 import urlsafe_b64encode
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta

from cryptography.fernet import Fernet, InvalidToken
from django.utils import timezone
from django.utils.crypto import salted_hmac

from catalog.common import sql
from catalog.common.commits import at_commit
from catalog.common.steps import delete_in_steps
from catalog.wire.vocabulary import AssistantTurn, ToolCall
from finops.models import Tenant
from routing.models.gateway import KeptTurn, StoredResponse

# A tenant's retention may shorten it.
MOST_DAYS_KEPT = 30
REFS_PER_QUERY = 500
KEEP = (
    "INSERT INTO routing_keptturn (ref, tenant_id, created_at, content)"
    " SELECT %s, id, %s, %s FROM finops_tenant WHERE name = %s"
)
FIND = (
    "SELECT ref, content FROM routing_keptturn JOIN finops_tenant ON finops_tenant.id = tenant_id"
    " WHERE name = %s AND ref IN ({})"
)


@dataclass(frozen=True)
class Original:
    """A turn as its provider wrote it."""

    endpoint: str
    # A digest of the conversation before it.
    prefix: str
    turn: AssistantTurn

    def is_repeated_by(self, turn: AssistantTurn) -> bool:
        """A caller that changed the turn gets its own version, without the reasoning behind ours."""
        return meaning_of(turn) == meaning_of(self.turn)


def meaning_of(turn: AssistantTurn) -> object:
    """Its calls, or else its text. Clients change white space and ids."""
    return [(call.name, call.arguments) for call in turn.tool_calls] or "".join(turn.text.split())


def keep(ref: str, original: Original, tenant: str) -> None:
    at_commit(KEEP, [ref, timezone.now(), _packed(original), tenant])


def seal(original: Original, tenant: str) -> str:
    """Encrypt an original, for a caller that keeps it in our place."""
    return _cipher(tenant).encrypt(_packed(original)).decode()


def unseal(sealed: str, tenant: str) -> Original | None:
    """None unless it was sealed for this tenant, and is unchanged."""
    try:
        return _unpacked(_cipher(tenant).decrypt(sealed.encode(errors="replace"))) if sealed else None
    except InvalidToken:
        return None


def find(refs: Collection[str], tenant: str) -> dict[str, Original]:
    """By ref, the originals that are still kept for this tenant."""
    found, wanted = {}, list(refs)
    for start in range(0, len(wanted), REFS_PER_QUERY):
        some = wanted[start : start + REFS_PER_QUERY]
        for ref, content in sql.rows(FIND.format(sql.slots(len(some))), [tenant, *some]):
            found[ref] = _unpacked(content)
    return found


def forget_expired() -> None:
    """Delete the kept turns and stored responses that are past their time."""
    for tenant in Tenant.objects.all():
        days = min(tenant.retention_days or MOST_DAYS_KEPT, MOST_DAYS_KEPT)
        cutoff = timezone.now() - timedelta(days=days)
        for table in (KeptTurn, StoredResponse):
            delete_in_steps(table.objects.filter(tenant=tenant, created_at__lt=cutoff))


def _packed(original: Original) -> bytes:
    turn = original.turn
    calls = [[call.id, call.name, call.arguments] for call in turn.tool_calls]
    parts = [original.endpoint, original.prefix, turn.text, calls, turn.native, turn.native_dialect]
    return zlib.compress(json.dumps(parts).encode(), 1)


def _unpacked(content: bytes) -> Original:
    endpoint, prefix, text, calls, native, dialect = json.loads(zlib.decompress(content))
    turn = AssistantTurn(text, tuple(ToolCall(*call) for call in calls), tuple(native), dialect)
    return Original(endpoint, prefix, turn)


def _cipher(tenant: str) -> Fernet:
    return Fernet(urlsafe_b64encode(salted_hmac("gateway reasoning", tenant, algorithm="sha256").digest()))
