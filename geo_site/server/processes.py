"""The long-lived processes: the web server, the worker, and the one that ingests documents.

The command that starts them makes the queue first.
"""

import logging
import os
import resource
import signal
import socket
import sys
import warnings
from contextlib import suppress
from functools import partial
from multiprocessing.util import Finalize
from pathlib import Path
from typing import Any

from celery.exceptions import SecurityWarning
from celery.signals import worker_ready
from django.conf import settings
from django.db import connection

from catalog.common.heartbeat import heartbeat
from geo_site.celery import app
from geo_site.server import embedded_queue
from geo_site.server.supervision import StopSignals
from retrieval.ingestion.waking import QUEUE as INGESTION_QUEUE

# -P keeps the current folder, which may hold a package of the same name as ours, off the path.
OWN_COMMAND = [sys.executable, "-P", "-m", "geo_site"]
# For judges, schedules and other upkeep. The calls of runs have threads of their own.
UPKEEP_THREADS = 64
EVERY_ADDRESS = ("0.0.0.0", "::")
OPEN_FILES = 10_240
# A call has a socket to its client and one to its provider, and the limit on calls has a reserve.
FILES_A_CALL, OTHER_FILES = 3, 1000
# One reads, one embeds, and one drops the messages that come meanwhile.
INGESTION_THREADS = 3

log = logging.getLogger(__name__)


def child_environment() -> dict[str, str]:
    """An environment in which a child finds this very copy of the code, installed or not."""
    paths = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}


def run_web(host: str, port: int) -> None:
    from geo_site.server.web import WebServer

    _allow_host(host)
    _finish_writes_at_exit()
    if connection.vendor == "postgresql":
        connection.fail_fast()  # type: ignore[attr-defined]
    server = WebServer(_most_calls())
    server.run_until_stopped(listen(host, port))


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    return socket.create_server((host, port), family=family, dualstack_ipv6=host == "::")


def run_worker(*, with_beat: bool = False) -> None:
    _consume(app.conf.task_default_queue, UPKEEP_THREADS, with_beat=with_beat)


def run_worker_alone() -> None:
    """Run the worker with no supervisor, so that it must count the stop signals itself."""

    def take_signals_over(**_: object) -> None:
        stop_gently: Any = signal.getsignal(signal.SIGTERM)
        StopSignals(partial(stop_gently, signal.SIGTERM, None), partial(os._exit, 1))

    worker_ready.connect(take_signals_over, weak=False)
    run_worker()


def run_beat() -> None:
    """Run Celery's scheduler. Its tasks only look at rows, so a second copy is harmless."""
    app.Beat(scheduler="celery.beat:Scheduler", quiet=True, redirect_stdouts=False).run()


def run_ingestion() -> None:
    """Read and embed documents, apart from paid calls, which their work would slow down."""
    _consume(INGESTION_QUEUE, INGESTION_THREADS, with_beat=False)


def _consume(queue: str, threads: int, *, with_beat: bool) -> None:
    from celery.beat import EmbeddedService

    _raise_open_file_limit()
    embedded_queue.poll_quickly(queue)
    _finish_writes_at_exit()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Celery announces its stop there, in words of its own.
    # As root, Celery warns about pickle. Our messages are JSON, and empty.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    # On a hang-up Celery would start the whole command again.
    on_hang_up = signal.getsignal(signal.SIGHUP)
    worker_ready.connect(lambda **_: signal.signal(signal.SIGHUP, on_hang_up), weak=False)
    if with_beat:
        EmbeddedService(app, thread=True, scheduler_cls="celery.beat:Scheduler").start()
    app.Worker(
        pool="threads",
        queues=[queue],
        concurrency=threads,
        prefetch_multiplier=64,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        quiet=True,
    ).start()


def _allow_host(host: str) -> None:
    name = (
        "*" if host in EVERY_ADDRESS and not settings.GEO_PUBLIC_URL else f"[{host}]" if ":" in host else host
    )
    settings.ALLOWED_HOSTS.append(name)


def _finish_writes_at_exit() -> None:
    """Drain the heartbeat at exit. A child process skips `atexit`, but runs finalizers."""
    Finalize(None, heartbeat.drain, exitpriority=0)


def _most_calls() -> int:
    """The gateway's limit on calls in flight, lowered to what the system's limit on open files allows."""
    wanted = settings.GEO_GATEWAY_MAX_CALLS
    files = _raise_open_file_limit(OPEN_FILES + FILES_A_CALL * wanted)
    if (fitting := (files - min(files // 2, OTHER_FILES)) // FILES_A_CALL) < wanted:
        message = "The system allows %d open files, so the gateway takes %d calls at once, and not %d."
        log.warning(message, files, fitting, wanted)
    return min(wanted, fitting)


def _raise_open_file_limit(wanted: int = OPEN_FILES) -> int:
    """Gives the limit, or `wanted` if that is lower."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for files in wanted, OPEN_FILES:  # macOS refuses far less than its hard limit.
        files = files if hard == resource.RLIM_INFINITY else min(files, hard)
        with suppress(ValueError, OSError):
            if 0 <= soft < files:
                resource.setrlimit(resource.RLIMIT_NOFILE, (files, hard))
            return files
    return soft
