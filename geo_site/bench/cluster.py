"""A scratch install run as separate processes, and reached only as its users would reach it."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from catalog.common.errors import Problem
from geo_site.bench import services
from geo_site.environment import DEMO_FLAG
from geo_site.server.processes import OWN_COMMAND, child_environment

OWN_SETTINGS = ("GEO_", "OTEL_", "DATABASE_URL", "CELERY_", "EMAIL_URL", DEMO_FLAG)


class Cluster:
    def __init__(self, folder: Path, settings: dict[str, str]) -> None:
        inherited = {k: value for k, value in child_environment().items() if not k.startswith(OWN_SETTINGS)}
        self.environment = {**inherited, "GEO_HOME": str(folder), "GEO_SEARCH_MODELS": "off", **settings}
        self.folder, self.port, self.log = folder, services.free_port(), folder / "log"
        self.processes: list[subprocess.Popen[bytes]] = []

    def geo(self, *arguments: str) -> str:
        command = [*OWN_COMMAND, *arguments]
        done = subprocess.run(command, env=self.environment, cwd=self.folder, capture_output=True, text=True)
        if done.returncode:
            raise Problem(f"geo {' '.join(arguments)}: {done.stderr}")
        return done.stdout

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                [*OWN_COMMAND, *arguments], env=self.environment, cwd=self.folder, stdout=log, stderr=log
            )
        self.processes.append(process)
        return process

    def stop(self) -> None:
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            try:
                process.wait(30)
            except subprocess.TimeoutExpired:
                process.kill()


@contextmanager
def cluster(settings: dict[str, str]) -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory(prefix="geo-cluster-") as folder:
        made = Cluster(Path(folder), settings)
        try:
            yield made
        finally:
            made.stop()
