import os
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import httpx
import psycopg
import pytest
from django.db import connection
from django.db.backends.signals import connection_created

from catalog.common.locks import MONEY, locked
from geo_site.bench import services
from geo_site.server import health
from tests.support.commands import serving, spawn

pytestmark = pytest.mark.usefixtures("database")
on_sqlite = pytest.mark.skipif(connection.vendor != "sqlite", reason="It sets SQLite's own limits.")


@pytest.fixture(autouse=True)
def _ask_anew(monkeypatch):
    monkeypatch.setattr(health, "FRESH_SECONDS", 0)


@contextmanager
def every_connection(statement):
    def run(connection, **_):
        connection.connection.execute(statement)

    connection.close()
    connection_created.connect(run)
    try:
        yield
    finally:
        connection_created.disconnect(run)
        connection.close()


def probe(client):
    reply = client.get("/healthz")
    return reply.status_code, reply.text.strip()


@on_sqlite
@pytest.mark.parametrize(
    "limit, cause", [("max_page_count=1", "the disk is full"), ("query_only=ON", "the database is read-only")]
)
def test_a_database_that_reads_but_takes_no_write_is_named_until_it_does(client, geo, limit, cause):
    connection.cursor().execute("VACUUM")
    with every_connection(f"PRAGMA {limit}"):
        assert probe(client) == (503, cause)
        assert (doctor := geo("doctor")).status == 1 and cause in doctor.err
    assert probe(client) == (200, "ok")


@on_sqlite
def test_a_page_names_the_cause_in_the_readers_language(client):
    client.raise_request_exception = False
    with every_connection("PRAGMA query_only=ON"):
        page = client.post("/sign-in/", {"username": "a", "password": "b"}, HTTP_ACCEPT_LANGUAGE="pt-br")
    assert (page.status_code, page["Retry-After"]) == (503, "2")
    assert "somente leitura" in page.text


def test_a_lock_that_is_kept_fails_the_probe_until_it_goes(client, monkeypatch):
    monkeypatch.setattr(health, "ANSWER_SECONDS", 0.05)
    monkeypatch.setattr(health, "STILL_SECONDS", 0)
    with locked(MONEY):
        assert probe(client) == (503, "the database is kept locked")
    monkeypatch.setattr(health, "ANSWER_SECONDS", 30)
    assert probe(client) == (200, "ok")


@on_sqlite
def test_a_write_that_only_waits_behind_others_is_healthy(client, monkeypatch):
    assert probe(client) == (200, "ok")
    monkeypatch.setattr(health, "ANSWER_SECONDS", 0.05)
    monkeypatch.setattr(health, "STILL_SECONDS", 30)
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as writer:
        writer.execute("CREATE TABLE progress (a)")
        writer.execute("BEGIN IMMEDIATE")
        assert probe(client) == (200, "ok")
    monkeypatch.setattr(health, "ANSWER_SECONDS", 30)
    assert probe(client) == (200, "ok")


def test_a_flood_of_probes_makes_one_write(monkeypatch):
    writers, write = [], health._write
    monkeypatch.setattr(health, "FRESH_SECONDS", 60)
    monkeypatch.setattr(health, "_write", lambda: (writers.append(threading.current_thread()), write()))
    fresh = health.Health()
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: fresh.outage(), range(100))) == {None}
    assert len(writers) == 1


@pytest.mark.service
@pytest.mark.long
def test_a_server_refuses_while_postgresql_is_away_and_recovers(tmp_path):
    @contextmanager
    def stopped():
        server.control("stop", "-m", "immediate")
        yield
        server.control("restart")

    def set_read_only(value):
        with psycopg.connect(server.url(), autocommit=True) as own:
            own.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
            own.execute("SELECT pg_reload_conf()")

    def says(text):
        return services.wait_until(lambda: web.get("/healthz").text == f"{text}\n", 30)

    with services.postgresql(is_durable=False) as server:
        os.environ["DATABASE_URL"] = server.url()
        key = spawn(tmp_path, "key", "create", "--tenant", "default").out.strip()
        headers = {"Authorization": f"Bearer {key}", "Cookie": f"geo_session={'a' * 32}"}
        # The pool alone would wait for 30 seconds, and a silent server for ever.
        with (
            serving(tmp_path, "web") as site,
            httpx.Client(base_url=site.url, headers=headers, timeout=15) as web,
        ):
            for outage in (server.frozen, stopped):
                with outage():
                    for path in ("/v1/models", "/api/v1/runs", "/runs/"):
                        reply = web.get(path)
                        assert (reply.status_code, reply.headers["Retry-After"]) == (503, "2")
                        assert "the database does not answer" in reply.text
                        assert ("json" in reply.headers["Content-Type"]) == ("v1" in path)
                    says("the database does not answer")
                says("ok")
                assert web.get("/api/v1/runs").status_code == 200
            set_read_only("on")
            says("the database is read-only")
            set_read_only("off")
            says("ok")
