"""Keeping child processes running until a stop signal comes."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

import django
from django.apps import apps
from django.db import DatabaseError, connection
from django.utils.module_loading import import_string

from catalog.accounts import without_keys
from catalog.common.errors import Problem
from catalog.common.heartbeat import heartbeat
from catalog.common.terminal import echo

# A process that dies sooner than this would only die again.
SHORTEST_LIFE_SECONDS = 20
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
# A wrapper such as `timeout` or `uv run` may deliver one signal twice, so close together.
ECHO_SECONDS = 0.05

Options = Mapping[str, object]


class Child:
    """Runs the function of `geo_site.server.processes` called `run_<name>`."""

    def __init__(self, name: str, options: Options) -> None:
        self.name, self.options = name, options
        self.start()

    def start(self) -> None:
        prepare_to_fork()
        # A fork starts at once and shares our memory, but is safe only on Linux and with no other thread.
        may_fork = sys.platform == "linux" and threading.active_count() == 1
        context = multiprocessing.get_context("fork") if may_fork else multiprocessing.get_context("spawn")
        self.process = context.Process(target=_live, args=(self.name, self.options, os.getpid()))
        with _stop_signals_put_off():
            self.process.start()
        self.started_at = time.monotonic()

    def keep_alive(self) -> None:
        if (status := self.process.exitcode) is None:
            return
        news = f"The {self.name} process stopped with status {status}."
        if time.monotonic() - self.started_at < SHORTEST_LIFE_SECONDS and status >= 0:
            raise Problem(news)
        echo(f"{news} Starting it again.", aside=True)
        self.start()


class StopSignals:
    """Has the first SIGINT or SIGTERM stop this process gently, and a second at once."""

    def __init__(self, gently: Callable[[], object], at_once: Callable[[], object]) -> None:
        self._gently, self._at_once = gently, at_once
        self.has_come, self._first_at = False, 0.0
        for signal_number in STOP_SIGNALS:
            signal.signal(signal_number, self._hear)

    def _hear(self, *_: object) -> None:
        if not self.has_come:
            self.has_come, self._first_at = True, time.monotonic()
            self._gently()
        elif time.monotonic() - self._first_at > ECHO_SECONDS:
            self._at_once()


def supervise(options_by_name: Mapping[str, Options], meanwhile: Callable[[], None] = lambda: None) -> None:
    children = list[Child]()
    stop = StopSignals(lambda: None, _kill_descendants)
    try:
        children.extend(Child(name, options) for name, options in options_by_name.items())
        while not stop.has_come:
            for child in children:
                child.keep_alive()
            meanwhile()
            time.sleep(0.2)
    finally:
        stop.has_come = True  # Also when a child could not start.
        _stop(children)


def prepare_to_fork() -> None:
    """Close the database connections, and freeze the heap so that the children keep sharing it."""
    heartbeat.drain()
    disconnect()
    gc.freeze()


def disconnect() -> None:
    connection.close()
    if connection.vendor == "postgresql":
        connection.close_pool()  # type: ignore[attr-defined]


def stop_with_parent(parent: int) -> None:
    """Stop when the parent says so or is gone, and for nothing else.

    A terminal signals the whole group, and two signals at once can leave the main thread asleep.
    """
    signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGHUP))
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # The parent's handler would swallow it.
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def _live(name: str, options: Options, parent: int) -> None:
    stop_with_parent(parent)
    if not apps.ready:
        django.setup()
    try:
        import_string(f"geo_site.server.processes.run_{name}")(**options)
    except (Problem, DatabaseError) as error:
        sys.exit(without_keys(str(error)))


@contextmanager
def _stop_signals_put_off() -> Iterator[None]:
    """Block stop signals, which a new child would swallow before it has set its own handler."""
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)


def _kill_descendants() -> None:
    import psutil

    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _stop(children: list[Child]) -> None:
    echo("Stopping once the calls in flight have ended. Ctrl-C again stops at once.", aside=True)
    for child in children:
        child.process.terminate()
    for child in children:
        child.process.join()
