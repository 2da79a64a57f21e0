"""The ids of tool calls. Each names the answer that made it, since every client sends ids back unchanged."""

import hmac
import json
import os
import re
import zlib
from base64 import urlsafe_b64decode
from dataclasses import replace
from hashlib import sha256
from typing import Any

from django.utils.crypto import salted_hmac

from catalog.wire.vocabulary import AssistantTurn, ToolCall
from routing.gateway.originals import Original

REF_BYTES = 12
REF = re.compile("[0-9a-f]{24}")
SHORT_ID = re.compile(rf"call_({REF.pattern})_\d+")
LONGEST_PROVIDER_ID = 64
# Version 0.1.0 sealed a whole turn into the id of its first call.
SEALED_MARK = "call_geo_"
SEAL_BYTES = 16


def new_ref() -> str:
    return os.urandom(REF_BYTES).hex()


def id_for(ref: str, number: int) -> str:
    return f"call_{ref}_{number}"


def ref_in(call_id: str) -> str:
    found = SHORT_ID.fullmatch(call_id)
    return found[1] if found else ""


def without_reasoning(calls: tuple[ToolCall, ...]) -> tuple[ToolCall, ...]:
    """The calls under ids that any provider takes. It expects reasoning with one that it made itself."""
    if all(len(call.id) <= LONGEST_PROVIDER_ID for call in calls):
        return calls
    return tuple(replace(call, id=f"call_{sha256(call.id.encode()).hexdigest()[:24]}") for call in calls)


def sealed_in(call_id: str, tenant: str) -> Original | None:
    """The turn in an id from 0.1.0. None unless we gave it to this tenant, as it would go unpriced."""
    if not call_id.startswith(SEALED_MARK):
        return None
    try:
        sealed = urlsafe_b64decode(call_id.removeprefix(SEALED_MARK) + "==")
    except ValueError:
        return None
    seal, packed = sealed[:SEAL_BYTES], sealed[SEAL_BYTES:]
    true_seal = salted_hmac(f"gateway turn of {tenant}", packed, algorithm="sha256").digest()[:SEAL_BYTES]
    if not hmac.compare_digest(seal, true_seal):
        return None
    parts: list[Any] = json.loads(zlib.decompress(packed))
    endpoint, prefix, dialect, native, calls = parts
    turn = AssistantTurn("", tuple(ToolCall(*call) for call in calls), tuple(native), dialect)
    return Original(endpoint, prefix, turn)
