"""A process in a scratch cluster that the benchmark talks to, a line at a time."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from subprocess import PIPE
from typing import IO, cast

from catalog.common.errors import Problem
from geo_site.bench import services
from geo_site.bench.cluster import Cluster

START = "import django; django.setup(); from {0.__module__} import {0.__name__}; {0.__name__}()"


@dataclass(frozen=True)
class Child:
    input: IO[str]
    output: IO[str]

    def tell(self, *words: object) -> None:
        self.input.write(" ".join(map(str, words)) + "\n")
        self.input.flush()

    def answer(self) -> list[str]:
        if not (line := self.output.readline()):
            raise Problem("A process of the benchmark stopped.")
        return line.split()


@contextmanager
def child(site: Cluster, main: Callable[[], None]) -> Iterator[Child]:
    """Run `main` with the cluster's settings. It should end when its input does."""
    environment = {**site.environment, "DJANGO_SETTINGS_MODULE": "geo_site.settings"}
    command = [sys.executable, "-P", "-c", START.format(main)]
    with services.running(
        command, env=environment, cwd=site.folder, stdin=PIPE, stdout=PIPE, text=True
    ) as process:
        made = Child(cast(IO[str], process.stdin), cast(IO[str], process.stdout))
        try:
            yield made
        finally:
            made.input.close()
            made.output.read()


def check_ledger(site: Cluster, calls: int) -> str:
    verdict = site.geo("ledger", "check").strip()
    if f"Entries: {calls}." not in verdict.replace(",", ""):
        raise Problem(f"{calls} calls were made. {verdict}")
    return verdict
