"""Real `geo serve` and `geo demo` processes."""

import os
import re
import signal
import socket
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from subprocess import Popen, TimeoutExpired

import httpx
import psutil
import pytest

from finops.identity import keys
from finops.ledger import audit
from finops.models import Entry, Hold, Tenant
from geo_site.bench.services import is_listening, running, wait_until
from geo_site.demo.providers import default_author
from geo_site.server.supervision import ECHO_SECONDS
from retrieval.ingestion.collections import open_collection
from retrieval.ingestion.intake import accept
from retrieval.models import Vector
from routing.models import Run
from routing.runs.lifecycle import control
from tests.retrieval.files import arrival
from tests.support.calls import Gate, ledger_total
from tests.support.commands import COMMAND, child_options, serving, spawn
from tests.support.runs import change_policy, planned, task
from tests.support.web_server import start_stream


def approve_without_a_message(actor):
    """This process's queue is not the server's, so only the sweeper can find the run."""
    control.approve(actor, planned(actor, task("a"), task("b", "code"), task("c", "writing", "a", "b")))


def upload_without_a_message(actor):
    collection = open_collection(actor, "default", "Papers", "text-embedding-3-small")
    accept(actor, collection, arrival("a.txt", "Turbines spin."))


def is_done():
    return Run.objects.filter(status="done").exists()


def worker_of(server):
    children = Path(f"/proc/{server.process.pid}/task/{server.process.pid}/children").read_text().split()
    _web, worker, _ingestion = map(int, children)
    return worker


def test_the_first_start_prints_a_link_and_the_server_never_outlives_its_parent(database, tmp_path):
    with serving(tmp_path) as server:
        link = wait_until(lambda: re.search(r"  (http\S+)", server.log.read_text()))[1]
        assert "new_password1" in httpx.Client(follow_redirects=True).get(link).text
        assert "No provider is set up" in server.log.read_text()
        server.process.kill()
        wait_until(lambda: not is_listening(httpx.URL(server.url).port))


@pytest.mark.service
def test_a_killed_worker_is_replaced_and_its_run_finishes(analyst, providers, tmp_path):
    change_policy("rules", lease_seconds=4)
    providers.author = gate = Gate(default_author, lambda prompt: "Do c" in prompt.text)
    with serving(tmp_path) as server:
        approve_without_a_message(analyst)
        wait_until(lambda: gate.waiting)
        os.kill(worker_of(server), signal.SIGKILL)
        gate.opened.set()
        wait_until(is_done)
    assert sorted(Entry.objects.values_list("task", flat=True)) == ["1", "2", "3", "3"]
    assert Entry.objects.get(basis="unconfirmed").task == "3"
    assert not Hold.objects.exists()
    assert audit.find_faults() == []


def press_ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)


@pytest.mark.parametrize("stop", [Popen.terminate, pytest.param(press_ctrl_c, marks=pytest.mark.service)])
def test_stopping_lets_calls_in_flight_finish_and_starts_no_more(analyst, providers, tmp_path, stop):
    providers.author = gate = Gate(default_author)
    with serving(tmp_path) as server:
        approve_without_a_message(analyst)
        wait_until(lambda: len(gate.waiting) == 2)
        stop(server.process)
        wait_until(lambda: not is_listening(httpx.URL(server.url).port))
        gate.opened.set()
        assert server.process.wait(60) == 0
    assert ledger_total(basis="computed") == providers.bill()
    assert len(providers.calls) == 2


def are_gone(processes):
    with suppress(psutil.NoSuchProcess):
        return not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in processes)


@pytest.mark.service
def test_a_second_stop_signal_leaves_no_process_behind(analyst, providers, tmp_path):
    providers.author = gate = Gate(default_author)
    with serving(tmp_path) as server:
        approve_without_a_message(analyst)
        wait_until(lambda: gate.waiting)
        family = psutil.Process(server.process.pid).children(recursive=True)
        press_ctrl_c(server.process)
        wait_until(lambda: "Ctrl-C again" in server.log.read_text())
        time.sleep(2 * ECHO_SECONDS)
        server.process.terminate()
        server.process.wait(30)
        wait_until(lambda: are_gone(family))
    gate.opened.set()


@pytest.mark.service
@pytest.mark.long
@pytest.mark.parametrize("signals", [1, 2])
def test_a_stopping_web_server_settles_a_call_whose_client_left(database, providers, tmp_path, signals):
    providers.author = gate = Gate(default_author)
    with serving(tmp_path, "web") as server:
        with start_stream(server.url, keys.create_key(Tenant.objects.get()), "Hello"):
            wait_until(lambda: gate.waiting)
        server.process.terminate()
        wait_until(lambda: not is_listening(httpx.URL(server.url).port))
        if signals == 1:
            gate.opened.set()
        else:
            time.sleep(2 * ECHO_SECONDS)
            press_ctrl_c(server.process)
        assert server.process.wait(30) == 0
    gate.opened.set()
    assert (Entry.objects.count(), Hold.objects.count()) == ((1, 0) if signals == 1 else (0, 1))


@pytest.mark.service
@pytest.mark.long
def test_a_worker_with_no_supervisor_waits_for_its_calls_until_a_second_signal(analyst, providers, tmp_path):
    providers.author = gate = Gate(default_author)
    approve_without_a_message(analyst)
    with (
        running([*COMMAND, "beat"], **child_options(tmp_path)),
        running([*COMMAND, "worker", "--no-ingestion"], **child_options(tmp_path)) as worker,
    ):
        wait_until(lambda: gate.waiting, 120)
        worker.send_signal(signal.SIGINT)
        with pytest.raises(TimeoutExpired):
            worker.wait(2)
        worker.terminate()
        assert worker.wait(20) == 1
    gate.opened.set()


@pytest.mark.service
def test_the_ingestion_process_reads_and_embeds_what_waits(analyst, providers, tmp_path):
    upload_without_a_message(analyst)
    with serving(tmp_path):
        wait_until(Vector.objects.exists)
    assert ledger_total(purpose="embedding") == providers.bill()


def test_the_queue_can_be_redis(analyst, providers, tmp_path, redis_url):
    os.environ["CELERY_BROKER_URL"] = redis_url
    with serving(tmp_path):
        approve_without_a_message(analyst)
        upload_without_a_message(analyst)
        wait_until(is_done)
        wait_until(Vector.objects.exists)
    assert not (Path(os.environ["GEO_HOME"]) / "queue.sqlite3").exists()


def test_a_port_in_use_is_named(database, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = spawn(tmp_path, "serve", "--port", taken.getsockname()[1])
    assert (result.status, "already in use" in result.err) == (2, True)


@pytest.mark.service
def test_the_demo_touches_neither_real_keys_nor_real_data(database, providers, tmp_path):
    (tmp_path / ".env").write_text(f"LOCAL_BASE_URL={providers.base_url('local')}")
    with serving(tmp_path, "demo") as server:
        assert "simulated" in httpx.get(server.url, follow_redirects=True, timeout=60).text.lower()
    with closing(sqlite3.connect(database / "demo" / "geo.sqlite3")) as demo:
        assert demo.execute("SELECT DISTINCT status FROM routing_run").fetchall() == [("done",)]
    assert not providers.calls
    assert not Entry.objects.exists()
