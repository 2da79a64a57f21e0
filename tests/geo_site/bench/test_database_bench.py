import socket
import time

import pytest

from catalog.common.errors import Problem
from finops.ledger import audit
from finops.models import Entry, Hold
from geo_site.bench.database import rates, writer
from geo_site.bench.earlier import EarlierRelease
from geo_site.bench.relay import relay
from routing.policy.versions import current_policy


def test_the_relay_delays_each_way_and_passes_on_the_end():
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        relay(server.getsockname()[1], 0.02) as port,
        socket.create_connection(("127.0.0.1", port), 30) as near,
        server.accept()[0] as far,
    ):
        started = time.monotonic()
        near.sendall(b"there")
        far.sendall(far.recv(9) + b" and back")
        far.close()
        assert near.makefile("rb").read() == b"there and back"
        assert time.monotonic() - started >= 0.04


def test_a_writers_call_is_entered_and_sends_nothing(providers):
    writer._call(current_policy().targets_by_alias["sonnet-5.5"][0])
    assert Entry.objects.get().amount > 0
    assert (Hold.objects.count(), audit.find_faults(), providers.calls) == (0, [], [])


def test_an_earlier_release_gets_none_of_our_settings_and_must_print_rates(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", "ours")
    monkeypatch.setenv("DATABASE_URL", "ours")
    geo = tmp_path / "geo"
    geo.write_text('#!/bin/sh\necho "0.1.0$PYTHONPATH$DATABASE_URL"\n[ -z "$3" ] || echo "8   138  "')
    with pytest.raises(Problem, match="cannot be run"):
        EarlierRelease(geo)
    geo.chmod(0o700)
    earlier = EarlierRelease(geo)
    assert (earlier.version, rates._rates_of(earlier, on_postgresql=True)) == ("0.1.0", [(8, 138)])
    with pytest.raises(Problem, match="printed no rates"):
        rates._rates_of(earlier, on_postgresql=False)
