"""A worker that is back on PostgreSQL later than another process would lose its leases."""

import psycopg
import pytest
from psycopg_pool import ConnectionPool
from psycopg_pool.base import AttemptWithBackoff

from catalog.common.heartbeat import INTERVAL_SECONDS
from catalog.common.leases import GRACE_BEATS
from geo_site import environment
from geo_site.bench.services import wait_until


@pytest.fixture
def options(tmp_path):
    return environment.database("postgresql://geo@127.0.0.1/geo", tmp_path)["OPTIONS"]["pool"]


def test_a_pool_full_of_broken_connections_is_gone_through_within_a_leases_grace(options):
    attempt, paused = AttemptWithBackoff(timeout=30), 0
    for _ in range(options["max_size"]):
        attempt.update_delay(paused)
        paused += attempt.delay
    assert paused < GRACE_BEATS * INTERVAL_SECONDS


def test_the_pool_never_gives_up_reconnecting(options):
    tries = []

    class Down(psycopg.Connection):
        @classmethod
        def connect(cls, *_, **__):
            tries.append(True)
            raise psycopg.OperationalError("the database is shut down")

    with ConnectionPool(open=False, **options | {"connection_class": Down, "reconnect_timeout": 0.001}):
        wait_until(lambda: len(tries) > 10)
