"""The 8 processes of a race. Each line that is read starts a round, in which a call waits its turn."""

import json
import multiprocessing
import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "geo_site.settings"
django.setup()

from django.db import connection  # noqa: E402

from finops.identity import keys  # noqa: E402
from finops.metering import holds  # noqa: E402
from finops.metering.holds import Labels, Waiting  # noqa: E402
from tests.support.calls import metered_call, order  # noqa: E402


def pause_between_check_and_hold():
    ask = holds.ask

    def ask_then_pause(*arguments, **options):
        answer = ask(*arguments, **options)
        time.sleep(PAUSE_SECONDS if isinstance(answer, holds.Admitted) else 0)
        return answer

    holds.ask = ask_then_pause


def call_until_answered(an_order):
    while isinstance(metered_call(an_order), Waiting):
        connection.close()
        time.sleep(0.5)
    connection.close()


def is_within_rate(key):
    try:
        return bool(keys.authenticate(f"Bearer {key}", "runs"))
    except keys.RateLimited:
        return False
    finally:
        connection.close()


def race(pipe):
    pipe.send("ready")
    while True:
        start = pipe.recv()
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(call_until_answered, [order(labels=Labels(**each)) for each in start["calls"]]))
            pipe.send(sum(pool.map(is_within_rate, start["keys"])))


def lead_the_race():
    # Forks spare each process its imports.
    context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    pipes = []
    for _ in range(8):
        ours, theirs = context.Pipe()
        context.Process(target=race, args=[theirs], daemon=True).start()
        theirs.close()
        ours.recv()
        pipes.append(ours)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # An orderly exit ends the others too.
    for line in sys.stdin:
        for pipe in pipes:
            pipe.send(json.loads(line))
        sys.stdout.write(f"{sum(pipe.recv() for pipe in pipes)}\n")
        sys.stdout.flush()


PAUSE_SECONDS = 0.02
pause_between_check_and_hold()
if "unchecked" in sys.argv:
    holds.UNDER_CEILINGS = f"({holds.UNDER_CEILINGS} OR TRUE)"
if __name__ == "__main__":
    lead_the_race()
