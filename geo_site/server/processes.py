"""The long-lived processes: the web server, the worker, and the one that ingests documents.

The command that starts them makes the queue first.
"""

import os
import resource
import signal
import socket
import sys
import warnings
from collections.abc import Callable
from multiprocessing.util import Finalize
from pathlib import Path

from celery.exceptions import SecurityWarning
from celery.signals import worker_ready
from django.conf import settings
from django.db import connection
from django.utils.module_loading import import_string

from catalog.common.heartbeat import heartbeat
from geo_site.celery import app
from geo_site.server import embedded_queue
from geo_site.server.supervision import prepare_to_fork, stop_with_parent
from retrieval.ingestion.waking import QUEUE as INGESTION_QUEUE

# -P keeps the current folder, which may hold a package of the same name as ours, off the path.
OWN_COMMAND = [sys.executable, "-P", "-m", "geo_site"]
# For judges, schedules and other upkeep. The calls of runs have threads of their own.
UPKEEP_THREADS = 64
# Each open stream keeps one. They start on demand.
WEB_THREADS = 1024
# A stop lets calls in flight finish, and a provider may be silent for 900 seconds.
LONGEST_STOP_SECONDS = 930
EVERY_ADDRESS = ("0.0.0.0", "::")
OPEN_FILES = 10_240
# One reads, one embeds, and one drops the messages that come meanwhile.
INGESTION_THREADS = 3


def child_environment() -> dict[str, str]:
    """An environment in which a child finds this very copy of the code, installed or not."""
    paths = [str(Path(__file__).parents[2]), *filter(None, [os.environ.get("PYTHONPATH")])]
    return {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}


def run_web(host: str, port: int) -> None:
    from granian import Granian
    from granian.constants import Interfaces
    from granian.log import LogLevels

    _raise_open_file_limit()
    _allow_host(host)
    prepare_to_fork()
    Granian(
        "geo_site.wsgi:application",
        address=str(socket.getaddrinfo(host, port, family_of(host))[0][4][0]),
        port=port,
        interface=Interfaces.WSGI,
        blocking_threads=WEB_THREADS,
        websockets=False,
        log_level=LogLevels.error,
        respawn_failed_workers=True,
        workers_kill_timeout=LONGEST_STOP_SECONDS,
    ).serve(target_loader=_load_in_worker)


def run_worker(*, with_beat: bool = False) -> None:
    _consume(app.conf.task_default_queue, UPKEEP_THREADS, with_beat=with_beat)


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


def family_of(host: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in host else socket.AF_INET


def _allow_host(host: str) -> None:
    name = (
        "*" if host in EVERY_ADDRESS and not settings.GEO_PUBLIC_URL else f"[{host}]" if ":" in host else host
    )
    os.environ["GEO_SERVED_HOSTS"] = name  # Where the server's worker is spawned, it reads the settings anew.
    settings.ALLOWED_HOSTS.append(name)


def _load_in_worker(target: str) -> Callable[..., object]:
    stop_with_parent(os.getppid())
    _finish_writes_at_exit()
    if connection.vendor == "postgresql":
        connection.fail_fast()  # type: ignore[attr-defined]
    return import_string(target.replace(":", "."))


def _finish_writes_at_exit() -> None:
    """Drain the heartbeat at exit. A child process skips `atexit`, but runs finalizers."""
    Finalize(None, heartbeat.drain, exitpriority=0)


def _raise_open_file_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
