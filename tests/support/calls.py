"""Metered calls made directly, with no run around them."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from django.db import connection
from django.db.models import Sum

from catalog.common import resumable
from catalog.wire.vocabulary import Request, Search, UserTurn
from finops.metering import door
from finops.metering.holds import Labels
from finops.metering.orders import Order
from finops.models import Entry
from geo_site.bench.services import wait_until
from geo_site.demo.providers import Answer
from routing.policy.versions import current_policy


def order(alias="sonnet-5.5", *, cap=10_000, lowest_cap=None, via=0, searches=0, labels=None, **options):
    """Sonnet's output costs US$ 10 a million, so by default this holds about US$ 0.10."""
    target = current_policy().targets_by_alias[alias][via]
    request = Request("Be brief.", (UserTurn("Hello"),), cap, search=Search(searches) if searches else None)
    return Order(target, request, labels or Labels("default", "task"), 1500, lowest_cap or cap, **options)


def metered_call(an_order, **callbacks):
    return resumable.run(door.metered_call(an_order, **callbacks))


def writing(tokens):
    return lambda prompt: Answer("An answer.", output_tokens=tokens)


def ledger_total(**filters):
    return Entry.objects.filter(**filters).aggregate(sum=Sum("amount"))["sum"] or 0


@contextmanager
def in_the_background(function, *arguments):
    def call():
        try:
            return function(*arguments)
        finally:
            connection.close()

    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(call)


class Gate:
    """An author that keeps the chosen calls in flight until it is opened."""

    def __init__(self, author, stops=lambda prompt: True):
        self.author, self.stops, self.opened, self.waiting = author, stops, threading.Event(), []

    def __call__(self, prompt):
        if self.stops(prompt):
            self.waiting.append(prompt)
            assert self.opened.wait(60)
        return self.author(prompt)


@contextmanager
def call_in_flight(providers, an_order):
    author = providers.author
    providers.author = gate = Gate(author)
    with in_the_background(metered_call, an_order) as future:
        wait_until(lambda: gate.waiting)
        providers.author = author
        try:
            yield future
        finally:
            gate.opened.set()
    future.result()
