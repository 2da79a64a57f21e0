"""A PostgreSQL and a Redis of our own, on free loopback ports, for the benchmarks and the tests."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from catalog.common.errors import Problem

Value = TypeVar("Value")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition: Callable[[], Value], seconds: float = 60) -> Value:
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise Problem(f"Gave up after {seconds:g} s of waiting for {condition}.")
        time.sleep(0.05)
    return value


def program(name: str, *also_in: Path | str) -> str:
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, also_in)]))
    if not found:
        raise Problem(f"This needs `{name}` on PATH. `.ci/run` shows how to install it.")
    return found


@contextmanager
def running(command: Sequence[Any], **options: Any) -> Iterator[subprocess.Popen[Any]]:
    process = subprocess.Popen(command, **{"stdout": subprocess.DEVNULL, **options})
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(30)
        except subprocess.TimeoutExpired:
            process.kill()


@dataclass(frozen=True)
class PostgreSQL:
    folder: str
    port: int

    def url(self, database: str = "postgres") -> str:
        return f"postgresql://geo@127.0.0.1:{self.port}/{database}"

    def control(self, *arguments: str) -> None:
        self.run("pg_ctl", *arguments, "-w", "-l", f"{self.folder}/log")

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Suspend the server's processes: it then accepts connections and says nothing."""
        import psutil

        server = psutil.Process(int(Path(self.folder, "data/postmaster.pid").read_text().split()[0]))
        with ExitStack() as thaw:
            server.suspend()
            thaw.callback(server.resume)
            for process in server.children():
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
                    thaw.callback(process.resume)
            yield

    def run(self, name: str, *arguments: str) -> None:
        debian_folders = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        command = [program(name, *debian_folders), "-D", f"{self.folder}/data", *arguments]
        subprocess.run(
            command, check=True, stdout=subprocess.DEVNULL, cwd=self.folder, user=unprivileged_user()
        )


@contextmanager
def postgresql(*, is_durable: bool = True) -> Iterator[PostgreSQL]:
    with tempfile.TemporaryDirectory(prefix="geo-postgresql-") as folder:
        if owner := unprivileged_user():
            shutil.chown(folder, owner)
        server = PostgreSQL(folder, free_port())
        server.run("initdb", "--username=geo", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        options = f"-p {server.port} -h 127.0.0.1 -k {folder} -c max_connections=200 -c fsync={is_durable}"
        server.control("start", "-o", options)
        try:
            yield server
        finally:
            server.control("stop", "-m", "immediate")


@contextmanager
def redis() -> Iterator[str]:
    port = free_port()
    with running([program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]):
        wait_until(lambda: is_listening(port))
        yield f"redis://127.0.0.1:{port}/0"


def unprivileged_user() -> str | None:
    """The user to run PostgreSQL as, since it refuses to run as root."""
    return "nobody" if os.geteuid() == 0 else None
