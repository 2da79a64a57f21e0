import os
import signal
import threading
from collections.abc import Callable
from typing import Any

from catalog.common.errors import Problem
from catalog.common.terminal import echo
from finops.identity.actors import Actor
from routing.models import Kind, Run
from routing.runs.execution.foreground import Foreground
from routing.runs.lifecycle import control
from routing.runs.reporting.overnight import OvernightReport


def drive(actor: Actor, foreground: Foreground, show_progress: Callable[[], None]) -> None:
    """Run the job. Ctrl-C cancels and settles; a second one leaves its calls unconfirmed.

    An overnight job outlives its terminal and its machine's shutdown: the command then just leaves.
    """
    job, interrupted, news = foreground.run, threading.Event(), _BatchNews(foreground.run)

    def interrupt(*_: object) -> None:
        if interrupted.is_set():
            os._exit(1)
        interrupted.set()

    def tick() -> None:
        if interrupted.is_set() and job.status in Run.ACTIVE:
            control.cancel(actor, job)
            echo("Cancelled. Calls in flight end within 10 seconds; Ctrl-C again leaves now.", aside=True)
        show_progress()
        news.tick()

    def terminate(*_: object) -> None:
        if job.is_overnight and job.approved_at and not foreground.is_leaving:
            foreground.is_leaving = True
        elif foreground.is_leaving:
            os._exit(1)
        else:
            interrupt()

    def hang_up(*_: object) -> None:
        for stream in (1, 2):  # The terminal is gone, and writing to it would fail.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        if job.is_overnight and job.approved_at:
            foreground.is_leaving = True
        else:
            interrupted.set()

    handlers: dict[int, Any] = {
        signal.SIGINT: interrupt,
        signal.SIGTERM: terminate,
        # Suspended, it might keep the write lock from everyone, and its calls would be paid for twice.
        signal.SIGTSTP: signal.SIG_IGN,
    }
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # Under nohup, it carries on.
        handlers[signal.SIGHUP] = hang_up
    before = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        foreground.drive(tick)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if foreground.is_leaving:
        raise Problem(f"Left, with the run still going. {_how_to_go_on(job)}")


class _BatchNews:
    """Prints what an overnight job waits for, whenever that changes."""

    def __init__(self, job: Run) -> None:
        self.job, self.seen, self.has_explained = job, list[str](), False

    def tick(self) -> None:
        waits = OvernightReport(self.job, None).waits
        for line in waits:
            if line not in self.seen:
                echo(f"  {line}", aside=True)
        if waits and not self.has_explained and self.job.status in Run.ACTIVE:
            leave = "Ctrl-C cancels it. Closing the terminal does not."
            echo(f"  {leave} {_how_to_go_on(self.job)}", aside=True)
            self.has_explained = True
        self.seen = waits


def _how_to_go_on(job: Run) -> str:
    id = str(job.pk)[:8]
    command = f"geo table --resume {id} --out FILE" if job.kind == Kind.TABLE else f"geo runs retry {id}"
    return f"A running server finishes it, and so does: {command}"
