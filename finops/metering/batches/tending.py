"""Takes a batch through its stages. Each step is stored before the next, so any process can carry on.

The intent to create a batch is stored before the provider is asked. Whoever finds that intent with no id
looks for the batch there, and asks again only once it is sure that there is none.
"""

import logging
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.db import DatabaseError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from catalog import accounts, health
from catalog.common.leases import Lease, LeaseLostError
from catalog.common.locks import RUN, locked
from catalog.specs import ProviderSpec
from catalog.wire.batch_terms import BATCH_TERMS
from catalog.wire.batches import batch_api
from catalog.wire.batches.base import BatchApi, BatchError, CannotTellYet, Sought
from catalog.wire.vocabulary import Connection, Failure
from finops.ledger import events
from finops.metering import door
from finops.metering.batches import settling
from finops.metering.batches.settling import OnReturned
from finops.metering.batches.stored_orders import restored
from finops.models import Batch

Stage = Batch.Stage

# Between two looks, a quarter of the batch's age within these bounds.
SHORTEST_PAUSE = timedelta(seconds=0.2)
LONGEST_PAUSE = timedelta(minutes=1)
WHILE_CANCELLING = timedelta(seconds=2)
# How long after an unconfirmed creation the batch may still appear.
IN_DOUBT = timedelta(seconds=15)
# After a failure. It doubles each time, up to the longest.
FIRST_BACKOFF = timedelta(seconds=1)
LONGEST_BACKOFF = timedelta(minutes=5)
# Failures in a row before giving up: on sending it, on a batch that is not found, and on anything (a day).
MOST_SENDINGS, MOST_NOT_FOUND, MOST_FAILURES = 7, 3, 300
# A batch that has not ended this long after its provider's own limit is taken for lost.
OVERDUE = timedelta(days=1)
NEVER_ENDED = "The batch had not ended a day after the provider's limit."

log = logging.getLogger(__name__)


class BatchLease(Lease):
    """The right to take a batch a step further."""


def due_batches() -> QuerySet[Batch]:
    return Batch.objects.filter(BatchLease.free(Batch), due_at__lte=timezone.now())


def claim_next(among: QuerySet[Batch], length: timedelta) -> BatchLease | None:
    claims = (BatchLease.claim(Batch.objects.all(), batch, length) for batch in among.order_by("due_at"))
    return next(filter(None, claims), None)


def tend(lease: BatchLease, is_complete: Callable[[Batch], bool], on_returned: OnReturned) -> None:
    """Take a claimed batch as far as it can go now. `is_complete` says whether no more calls will join."""
    try:
        with lease:
            _Tending(lease, on_returned).run(is_complete)
    except LeaseLostError:
        pass
    except DatabaseError:
        log.exception("Batch %s lost the database, and will be claimed again after its lease", lease.subject)


class _Tending:
    """A step gives the pause before the batch is next due, or None to go straight on."""

    def __init__(self, lease: BatchLease, on_returned: OnReturned) -> None:
        self.lease, self.on_returned = lease, on_returned
        self.batch: Batch = lease.subject

    def run(self, is_complete: Callable[[Batch], bool]) -> None:
        batch = self.batch
        steps = {Stage.SENDING: self._send, Stage.SENT: self._collect, Stage.SETTLED: self._erase}
        is_gathering = batch.stage == Stage.GATHERING and not batch.is_cancelled
        pause = SHORTEST_PAUSE if is_gathering and not is_complete(batch) else None
        while pause is None:
            try:
                pause = steps.get(Stage(batch.stage), self._close)()
            except BatchError as error:
                pause = self._after(error.failure)
            except (DatabaseError, LeaseLostError):
                raise
            except Exception as error:
                log.exception("Batch %s broke", batch)
                pause = self._after(Failure("request", f"internal error: {type(error).__name__}"))
        with locked(RUN.of(batch.run)):
            is_just_cancelled = not batch.is_cancelled and self.lease.row().filter(is_cancelled=True).exists()
            self.lease.release(due_at=timezone.now() + (timedelta() if is_just_cancelled else pause))

    def _close(self) -> timedelta | None:
        with locked(RUN.of(self.batch.run)):  # Under which calls join it.
            self._store(stage=Stage.SENDING)
        return None

    def _send(self) -> timedelta | None:
        batch = self.batch
        if batch.tried_at:
            return self._find()
        batch.refresh_from_db(fields=["is_cancelled"])
        if batch.is_cancelled:
            return self._end_unsent("The batch was cancelled before it was sent.")
        if batch.failures >= MOST_SENDINGS:
            return self._end_unsent(batch.problem)
        api = self._api()
        orders = ((item.call.hex, restored(item.stored_order)) for item in batch.items.iterator(100))
        bodies = {id: door.batch_body(api, order) for id, order in orders}
        file_id = batch.file_id or api.upload(str(batch), bodies)
        self._store(file_id=file_id, tried_at=timezone.now())
        try:
            remote_id = door.submit_batch(api, batch, bodies)
        except BatchError as error:
            if error.failure.status in range(300, 500) and error.failure.status != 408:
                self._store(tried_at=None)  # It was turned down, so there is no doubt.
            raise
        self._store(stage=Stage.SENT, remote_id=remote_id, failures=0, problem="")
        return SHORTEST_PAUSE

    def _find(self) -> timedelta | None:
        batch, asked_at = self.batch, timezone.now()
        others = set(Batch.objects.filter(provider=batch.provider).values_list("remote_id", flat=True))
        since = batch.tried_at or asked_at
        sought = Sought(str(batch), batch.file_id, settling.open_calls(batch), since, others)
        try:
            remote_id = self._api().find(sought)
        except CannotTellYet:
            return self._end_lost(NEVER_ENDED) if self._is_overdue() else self._pause_for_its_age()
        if remote_id:
            self._store(stage=Stage.SENT, remote_id=remote_id, failures=0, problem="")
        elif asked_at < since + IN_DOUBT:
            return self._pause_for_its_age()
        else:
            self._store(tried_at=None)
        return None

    def _collect(self) -> timedelta | None:
        batch, api = self.batch, self._api()
        standing = api.look(batch.remote_id)
        is_overdue = self._is_overdue()
        if (batch.is_cancelled or is_overdue) and not (standing.has_ended or standing.is_cancelling):
            api.cancel(batch.remote_id)
            standing = api.look(batch.remote_id)
        if not standing.has_ended:
            if is_overdue:
                return self._end_lost(NEVER_ENDED)
            self._store(answered=min(standing.answered, batch.size), failures=0, problem="")
            return WHILE_CANCELLING if batch.is_cancelled else self._pause_for_its_age()
        settling.settle_results(batch, api, standing, self.on_returned)
        return self._settled()

    def _erase(self) -> timedelta | None:
        self._api().erase(str(self.batch), self.batch.remote_id, self.batch.file_id)
        return self._forget()

    def _after(self, failure: Failure) -> timedelta | None:
        batch = self.batch
        self._store(failures=batch.failures + 1, problem=failure.message)
        # A provider's words may quote a prompt, so only the run's page has them.
        cause = f"HTTP {failure.status}" if failure.status else failure.message
        log.warning("Batch %s at %s, %s: %s", batch, batch.provider, batch.stage, cause)
        # Earlier, the key may only lack the right to batches. The direct call that follows will tell.
        if failure.kind == "account" and batch.stage == Stage.SENT:
            self._mark_the_key(failure)
        is_gone, is_hopeless = failure.status == 404, batch.failures >= MOST_FAILURES
        if batch.stage == Stage.SETTLED:
            if is_gone or is_hopeless:
                return self._forget()
        elif batch.stage == Stage.SENDING and not batch.tried_at:
            if failure.kind != "transient":
                return self._end_unsent(failure.message)
        elif is_hopeless or (is_gone and batch.failures >= MOST_NOT_FOUND):
            return self._end_lost(failure.message)
        backoff = FIRST_BACKOFF * 2 ** min(batch.failures - 1, 20)
        return min(max(backoff, timedelta(seconds=min(failure.retry_after or 0, 3600))), LONGEST_BACKOFF)

    def _mark_the_key(self, failure: Failure) -> None:
        """As after a direct call, so that other calls pass it over and someone is told."""
        if account := self._account():
            with transaction.atomic():
                facts = {"provider": self.batch.provider, "key_id": account.key_id, "cause": failure.message}
                events.account_failed.send(Batch, **facts)
                health.take_out_of_route(self._provider(), account, failure)

    def _end_unsent(self, why: str) -> timedelta | None:
        settling.settle_unsent(self.batch, why, self.on_returned)
        return self._settled()

    def _end_lost(self, why: str) -> timedelta | None:
        settling.settle_lost(self.batch, why, self.on_returned)
        return self._settled()

    def _settled(self) -> timedelta | None:
        self._store(stage=Stage.SETTLED, failures=0, problem="")
        return None

    def _forget(self) -> timedelta:
        with locked(RUN.of(self.batch.run)):
            self.lease.row().delete()
        return timedelta()

    def _age(self) -> timedelta:
        return timezone.now() - (self.batch.tried_at or self.batch.joined_at)

    def _is_overdue(self) -> bool:
        return self._age() > timedelta(hours=BATCH_TERMS[self.batch.provider].hours) + OVERDUE

    def _pause_for_its_age(self) -> timedelta:
        return min(max(self._age() / 4, SHORTEST_PAUSE), LONGEST_PAUSE)

    def _provider(self) -> ProviderSpec:
        return ProviderSpec.model_validate(self.batch.stored_provider)

    def _account(self) -> Connection | None:
        return accounts.connection_by_id(self._provider(), self.batch.key_id)

    def _api(self) -> BatchApi:
        if (account := self._account()) is None:
            raise BatchError(Failure("transient", "The key that this batch belongs to is not set up."))
        return batch_api(account)

    def _store(self, **changes: Any) -> None:
        with self.lease.step(**changes):
            vars(self.batch).update(changes)
