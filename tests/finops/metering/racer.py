"""One of the processes of a race. Each line that it reads starts a round, in which a call waits its turn."""

import json
import os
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


PAUSE_SECONDS = 0.02
pause_between_check_and_hold()
if "unchecked" in sys.argv:
    holds.UNDER_CEILINGS = f"({holds.UNDER_CEILINGS} OR TRUE)"
sys.stdout.write("ready\n")
sys.stdout.flush()
for line in sys.stdin:
    start = json.loads(line)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(call_until_answered, [order(labels=Labels(**each)) for each in start["calls"]]))
        passed = sum(pool.map(is_within_rate, start["keys"]))
    sys.stdout.write(f"{passed}\n")
    sys.stdout.flush()
