"""Each test gets a fresh install of its own, with real commits, that threads and commands can share."""

import os
import shutil
from contextlib import contextmanager

import psycopg
import pytest
from django.conf import settings as django_settings
from django.db import connection
from django.utils import timezone

from catalog.common import leases
from catalog.common.heartbeat import heartbeat
from geo_site import installation
from geo_site.bench import services
from geo_site.server.supervision import disconnect
from tests.support.refilling import Refillable


def _server_url():
    return f"postgresql://geo@127.0.0.1:{connection.settings_dict['PORT']}"


_spare = []


@contextmanager
def _postgresql_copy():
    copy = _spare.pop() if _spare else Refillable(_server_url())
    os.environ["DATABASE_URL"] = f"{_server_url()}/{copy.name}"
    yield copy.name
    if copy.refill():
        _spare.append(copy)


@contextmanager
def _sqlite_copy(fresh_home, home):
    yield shutil.copy(fresh_home / "geo.sqlite3", str(home / "geo.sqlite3"))


@pytest.fixture(scope="session")
def fresh_install(django_db_blocker):
    def install():
        with django_db_blocker.unblock():
            installation.prepare()
            disconnect()
        return django_settings.GEO_HOME

    if connection.vendor == "sqlite":
        yield install()
        return
    with services.postgresql(is_durable=False) as own:
        connection.settings_dict.update(PORT=own.port, NAME="fresh")
        with psycopg.connect(f"{_server_url()}/postgres", autocommit=True) as server:
            server.execute("CREATE DATABASE fresh")
        yield install()


@pytest.fixture
def database(fresh_install, django_db_blocker, tmp_path, settings, monkeypatch, _restore_environment):
    """Yields the data folder."""
    # Leases lapse with no grace here, so that no test waits for it.
    monkeypatch.setitem(vars(leases.clock), "cutoff", lambda _: timezone.now())
    home = tmp_path / "home"
    home.mkdir()
    shutil.copy(fresh_install / "secret_key", home)
    settings.GEO_HOME, os.environ["GEO_HOME"] = home, str(home)
    copy = _sqlite_copy(fresh_install, home) if connection.vendor == "sqlite" else _postgresql_copy()
    with copy as name, django_db_blocker.unblock():
        connection.settings_dict["NAME"] = name
        yield home
        is_quiet = heartbeat.drain(10)
        disconnect()
    shutil.rmtree(home, ignore_errors=True)  # Thousands of them would take gigabytes.
    assert is_quiet, "the test left a call in flight"


@pytest.fixture
def redis_url():
    with services.redis() as url:
        yield url
