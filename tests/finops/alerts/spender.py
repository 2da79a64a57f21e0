"""One of four processes that wait for a signal, make three paid calls, and end as a command does."""

import os
import sys

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "geo_site.settings"
django.setup()

from finops.cli.alerts import sending_alerts_afterwards  # noqa: E402
from tests.support.calls import metered_call, order  # noqa: E402

orders = [order(cap=5000) for _ in range(3)]
sys.stdout.write("ready\n")
sys.stdout.flush()
sys.stdin.readline()
with sending_alerts_afterwards():
    for each in orders:
        metered_call(each)
