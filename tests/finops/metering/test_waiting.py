"""Calls that the caller stops waiting for."""

from contextvars import copy_context
from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from catalog.common import resumable
from catalog.models import Breaker
from catalog.wire.events import TextDelta
from catalog.wire.waiting import HangUp
from finops.metering.callers import TASK
from finops.metering.cancelling import current_hang_up
from finops.metering.sending import send, send_in_turn
from finops.metering.walk import Stop, Walk
from finops.models import Entry, Hold
from geo_site.demo.providers import Answer
from tests.support.calls import ledger_total, order
from tests.support.providers import set_up


@pytest.fixture(autouse=True)
def _providers(simulator, database):
    set_up(simulator, "anthropic", "openai")


def test_a_call_that_never_starts_is_entered_as_unconfirmed_and_not_made_again(simulator):
    simulator.author = lambda prompt: Answer("Hi", silent_seconds=60)
    plain = order()
    hasty = replace(plain, request=replace(plain.request, first_event_seconds=0.05))
    walk = Walk(TASK, [plain.target])

    settled = resumable.run(send(walk, walk.next_move(timezone.now()), hasty))

    assert (settled.result.never_started, Entry.objects.get().basis) == (True, "unconfirmed")
    assert settled.cost == ledger_total() > 0
    assert walk.next_move(timezone.now() + timedelta(seconds=10)) == Stop()


def test_a_call_that_is_hung_up_is_settled_with_no_fallback_and_no_blame(simulator):
    simulator.author = lambda prompt: Answer("word " * 400, seconds=20)
    hang_up = HangUp()

    def leave_at_the_first_word(event):
        if isinstance(event, TextDelta):
            hang_up()

    orders = [order(), order("gpt-5.5")]
    (context := copy_context()).run(current_hang_up.set, hang_up)
    [(_, settled)] = context.run(send_in_turn, TASK, orders, on_event=leave_at_the_first_word)

    assert (settled.result.hung_up, Entry.objects.get().basis) == (True, "unconfirmed")
    assert (Hold.objects.count(), Breaker.objects.count()) == (0, 0)
