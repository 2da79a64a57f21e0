"""Writes the log of gateway calls. An answered call's row commits with its ledger entry."""

import json
import logging
import time
import zlib
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db import Error as DatabaseFault
from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from catalog.accounts import without_keys
from catalog.common import sql
from catalog.common.commits import at_commit
from catalog.common.heartbeat import heartbeat
from catalog.common.locks import Lock
from catalog.common.money import ZERO, plain, to_ticks
from catalog.common.resumable import Resumable
from catalog.common.text import storable
from catalog.wire.shapes import dig_text
from catalog.wire.vocabulary import Failure, Reply
from finops.metering import sending
from finops.metering.callers import GATEWAY
from finops.metering.holds import Labels, Waiting
from finops.metering.orders import Answer, Order, Settled
from finops.metering.settlement import outcome_of
from finops.metering.walk import Send, Walk
from finops.privacy.screening import summary
from routing.gateway.errors import Refusal
from routing.gateway.tags import labels_for
from routing.models.calls import LONGEST_MODEL, LoggedCall, new_request_id
from routing.runs.transcripts.recording import reply_as_json

Outcome = LoggedCall.Outcome

# A body is written with the call's entry, for which its caller waits.
MOST_BODY_MB = 2
MOST_ATTEMPTS = 100
# For each key and process. A program that ignores its rate limit must not fill the disk.
MOST_KEY_REFUSALS_A_MINUTE = 600
# The errors whose message is ours alone. Any other may quote the prompt, and so counts as text.
OUTCOME_BY_CODE = {
    **dict.fromkeys(("ceiling_reached", "headroom_held"), Outcome.CEILING),
    **dict.fromkeys(("no_model_available", "model_not_found"), Outcome.NO_MODEL),
    **dict.fromkeys(("invalid_api_key", "out_of_scope", "personal_data_refused"), Outcome.DENIED),
    **dict.fromkeys(("model_barred", "model_not_allowed"), Outcome.DENIED),
    "rate_limit_exceeded": Outcome.RATE_LIMITED,
    "internal_error": Outcome.FAILED,
}
ROW = f"""
    INSERT INTO routing_loggedcall (id, started_at, tenant, "user", end_user, job_code, format, is_streamed,
        asked_model, replay_of, milliseconds, model, outcome, cost, details) VALUES ({sql.slots(15)})
    ON CONFLICT (id) DO UPDATE SET milliseconds = excluded.milliseconds, model = excluded.model,
        outcome = excluded.outcome, cost = excluded.cost, details = excluded.details
"""
# The tenant may have turned it off since the call began.
TEXT = """
    INSERT INTO routing_calltext (id, tenant, asked_at, body, ending)
    SELECT %s, name, %s, %s, %s FROM finops_tenant WHERE name = %s AND keep_calls_days > 0
    ON CONFLICT (id) DO UPDATE SET ending = excluded.ending
"""

log = logging.getLogger(__name__)
_key_refusals: dict[int, Counter[str]] = {}


@dataclass(eq=False)
class Record:
    """What is known of one request so far. It can be written again as more becomes known."""

    format: str
    labels: Labels
    keeps_text: bool
    id: str = field(default_factory=new_request_id)
    started_at: datetime = field(default_factory=timezone.now)
    asked_model: str = ""
    is_streamed: bool = False
    replay_of: LoggedCall | None = None
    # The body, once it has been read.
    document: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        self.outcome, self.model, self.cost = str(Outcome.UNFINISHED), "", ZERO
        self.attempts: list[dict[str, Any]] = []
        self.details: dict[str, Any] = {}
        self._results: list[Reply | Failure | None] = []
        self._text: dict[str, Any] = {}
        self._body, self._is_written = b"", False
        self._latest_call: UUID | None = None
        self._started = time.monotonic()

    def note_body(self, body: bytes) -> None:
        # Enough to count a key's repeats within a day, and too short to stand for a text.
        salt = f"repeats {self.labels.user} {self.started_at.date()}"
        self.details["mark"] = salted_hmac(salt, body, algorithm="sha256").hexdigest()[:8]
        if self.keeps_text and len(body) <= MOST_BODY_MB * 2**20:
            self._body = _packed(body.decode(errors="replace"))

    def send(
        self,
        walk: Walk,
        move: Send,
        order: Order,
        check: Callable[[Reply], Reply] | None = None,
        on_settled: Callable[[Settled], None] | None = None,
        **callbacks: Any,
    ) -> Resumable[Answer]:
        """Make an attempt as `sending.send` does, and note it."""

        def note(settled: Settled) -> None:
            if on_settled:
                on_settled(settled)
            self._note_settled(settled)
            if found := summary([order.screening]):
                self.details["personal_data"] = found
            if self.outcome in GATEWAY.accepts:
                self.write()

        answer = yield from sending.send(walk, move, order, check, on_settled=note, **callbacks)
        if isinstance(answer, Settled):
            if answer.call != self._latest_call or answer.result is not self._results[-1]:
                self._note_settled(answer)  # `check` has found the reply invalid.
        elif not isinstance(answer, Waiting):
            where = {"model": move.target.model.alias, "provider": move.target.provider.name}
            self.attempts.append({**where, "outcome": "skipped", "why": sending.cause_of(answer)})
            self._results.append(None)
        return answer

    def note_reuse(self, first_request: str, model: str, saved: Decimal, reply: Reply | None) -> None:
        self.outcome, self.model = Outcome.REUSED.value, model
        self.details |= {"reused_from": first_request, "saved_usd": plain(saved)}
        if self.keeps_text and reply:
            self._text["reply"] = reply_as_json(reply)

    def fail(self, refusal: Refusal, headers: Mapping[str, str] | None = None) -> None:
        """End with an error. With `headers`, the labels are taken from whatever of the request is sound."""
        if "error" in self.details or refusal.code == "database_unavailable":
            return
        if headers is not None and not self.asked_model:
            self._salvage(headers)
        was_sent, known = self._latest_call is not None, OUTCOME_BY_CODE.get(refusal.code)
        self.outcome = (known or (Outcome.FAILED if was_sent else Outcome.BAD_REQUEST)).value
        error = {"status": refusal.status, "code": refusal.code, "param": refusal.param}
        self.details["error"] = error | {"message": str(refusal) if known else None}
        self._text["error"], self._is_written = str(refusal), False
        self.close()

    def close(self) -> None:
        """Write what no settlement has. The caller gets its answer even if that fails."""
        if not self._is_written:
            try:
                with transaction.atomic():
                    self.write()
            except DatabaseFault:
                log.exception("Call %s could not be logged", self.id)

    def close_soon(self, model: str) -> None:
        """End an answered call that had no transaction. The next heartbeat writes it."""
        self.outcome, self.model = Outcome.OK.value, model
        heartbeat.add(_Unwritten(self, self._elapsed()))

    def write(self, milliseconds: int | None = None) -> None:
        """Write the row, and any text, as the open transaction commits."""
        labels, first, started_at = self.labels, self.replay_of, self.started_at
        details = json.dumps({**self.details, "attempts": self.attempts[-MOST_ATTEMPTS:]})
        who = labels.tenant, labels.user, labels.end_user, labels.job_code
        what = self.format, self.is_streamed, storable(self.asked_model[:LONGEST_MODEL])
        ending = milliseconds or self._elapsed(), self.model, self.outcome, to_ticks(self.cost), details
        at_commit(ROW, [self.id, started_at, *who, *what, first.pk if first else "", *ending])
        if self.keeps_text:
            said = [each and reply_as_json(each) for each in self._results[-MOST_ATTEMPTS:]]
            text = _packed(json.dumps({**self._text, "attempts": said}))
            asked_at = first.started_at if first else started_at
            at_commit(TEXT, [self.id, asked_at, self._body, text, labels.tenant])
        transaction.on_commit(self._note_written)

    def _note_written(self) -> None:
        self._is_written, self._body = True, b""

    def _note_settled(self, settled: Settled) -> None:
        if settled.call == self._latest_call:
            del self.attempts[-1], self._results[-1]
        else:
            self._latest_call, self.cost = settled.call, self.cost + settled.cost
        result, took = settled.result, round(settled.seconds * 1000)
        self.model, outcome, self._is_written = settled.target.model.alias, outcome_of(result), False
        self.outcome = outcome if outcome in GATEWAY.accepts else Outcome.FAILED.value
        attempt: dict[str, Any] = {
            "model": self.model,
            "provider": settled.target.provider.name,
            "outcome": outcome,
            "http_status": result.status if isinstance(result, Failure) else None,
            "started_ms": max(0, self._elapsed() - took),
            "milliseconds": took,
            "cost_usd": plain(settled.cost),
            "input_tokens": 0,
            "output_tokens": 0,
            "call": settled.call.hex,
        }
        for usage in result.bill.usages:
            attempt["input_tokens"] += usage.prompt
            attempt["output_tokens"] += usage.output
        self.attempts.append(attempt)
        self._results.append(result)

    def _salvage(self, headers: Mapping[str, str]) -> None:
        document, labels = self.document or {}, self.labels
        self.asked_model, self.is_streamed = dig_text(document, "model"), document.get("stream") is True
        places = [("safety_identifier",), ("user",), ("metadata", "user_id")]
        end_users = {place[-1]: dig_text(document, *place) for place in places}
        with suppress(Refusal):
            job_code = dig_text(document, "metadata", "job_code")
            self.labels = labels_for(labels.tenant, labels.user, headers, end_users, job_code)

    def _elapsed(self) -> int:
        return round((time.monotonic() - self._started) * 1000)


class _Unwritten:
    locks: tuple[Lock, ...] = ()

    def __init__(self, record: Record, milliseconds: int) -> None:
        self._record, self._milliseconds = record, milliseconds

    def is_due(self) -> bool:
        return True

    def write(self) -> None:
        self._record.write(self._milliseconds)
        transaction.on_commit(lambda: heartbeat.remove(self))


def _packed(text: str) -> bytes:
    return zlib.compress(without_keys(text).encode(), 1)


def has_room_for_refusal_of(key: str) -> bool:
    """Count a call that its key's own limits turned away, and say whether it is to be logged."""
    minute = int(time.time() // 60)
    if (counts := _key_refusals.get(minute)) is None:
        _key_refusals.clear()
        counts = _key_refusals.setdefault(minute, Counter())
    counts[key] += 1
    return counts[key] <= MOST_KEY_REFUSALS_A_MINUTE
