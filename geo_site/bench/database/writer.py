"""One process that holds and settles calls through the door, with no provider."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait

from catalog.common.errors import Problem
from catalog.common.heartbeat import heartbeat
from catalog.common.locks import release_connection
from catalog.common.terminal import echo
from catalog.specs import Target
from catalog.wire.vocabulary import AssistantTurn, Bill, Reply, Request, Usage, UserTurn
from finops.alerts.sender import INTERVAL_SECONDS
from finops.alerts.triggers import review_ceilings
from finops.metering import door
from finops.metering.flight import Flight
from finops.metering.holds import Labels
from finops.metering.orders import Held, Order, Settled
from routing.policy.versions import current_policy

THREADS = 4
# The door holds money only for a provider that has a key. Nothing is sent to it.
ACCOUNT = {"ANTHROPIC_API_KEY": "bench"}
REQUEST = Request("", (UserTurn("Hello"),), 100)
REPLY = Reply(AssistantTurn("An answer."), "end", Bill((Usage(input=10, output=5),)))


def write() -> None:
    """Make one call, then as many as fit in each line's seconds, and answer each time with their number.

    Where the line says so, this process also keeps the sums and the alerts, as a worker would.
    """
    target = current_policy().targets_by_alias["sonnet-5.5"][0]
    _call(target)
    echo("1")
    with ThreadPoolExecutor(THREADS) as threads:
        for line in sys.stdin:
            seconds, keeps_sums = line.split()
            deadline = time.monotonic() + float(seconds)
            callers = [threads.submit(_calls_until, deadline, target) for _ in range(THREADS)]
            is_calling = keeps_sums == "True"
            while is_calling:
                is_calling = bool(wait(callers, INTERVAL_SECONDS).not_done)
                review_ceilings()
                release_connection()
            echo(str(sum(each.result() for each in callers)))


def _calls_until(deadline: float, target: Target) -> int:
    calls = 0
    while time.monotonic() < deadline:
        _call(target)
        calls += 1
    return calls


def _call(target: Target) -> None:
    """What `door.metered_call` does before and after the wire."""
    order = Order(target, REQUEST, Labels("default", "gateway"), typical_output=5, lowest_cap=100)
    if not isinstance(held := door.hold(order), Held):
        raise Problem(f"The hold was refused: {held}")
    release_connection()
    flight = Flight(held, lambda event: None)
    heartbeat.add(flight)
    settled = Settled(flight.hold.call, REPLY, target, flight.cost(target, REPLY))
    flight.land(order.locks, settled, lambda: None)
    release_connection()
