"""The processes of the install, and the blows that fall on them."""

import itertools
import random
import re
import sqlite3
import subprocess
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial

import psutil
import redis

from geo_site.bench import services
from geo_site.bench.cluster import Cluster
from geo_site.bench.gateway.servers import START_SECONDS, Server
from geo_site.demo.providers import HOSTED_PROVIDERS, Fault, SimulatedProviders
from geo_site.demo.providers.batch_store import Mishap

WORKERS, WEB_SERVERS = 3, 2
RULES = {"lease_seconds": 5, "tasks_in_flight": 64}
# More tasks than this could reach the ceilings of a fresh install.
TASKS_UNDER_THE_CEILINGS = 1000
CALLS_BETWEEN_BLOWS = 250
# Long enough for the web servers to give up on it.
BRIEF_FREEZE_SECONDS = 2
FAULTS = (Fault.OVERLOADED, Fault.RESET, Fault.BROKEN_STREAM, Fault.ERROR_IN_STREAM, Fault.BRIEF_RATE_LIMIT)

Process = subprocess.Popen[bytes]


class Storm:
    """With `freeze`, the only blow is a database that stands still for that many seconds."""

    def __init__(
        self,
        site: Cluster,
        providers: SimulatedProviders,
        database: services.PostgreSQL | None,
        queue: str | None,
        tasks: int,
        freeze: int,
    ) -> None:
        self.site, self.providers, self.database, self.queue = site, providers, database, queue
        self.chance, self.dealt = random.Random(0), Counter[str]()
        blows: dict[str, Callable[[], None]] = {
            "providers failed": self._fail_providers,
            "worker killed": self._kill_a_worker,
            "web server killed": self._kill_a_web_server,
            "queue emptied": self._empty_the_queue,
            "database frozen": partial(self._freeze, BRIEF_FREEZE_SECONDS),
        }
        if database:
            blows["database crashed"] = partial(database.control, "restart", "-m", "immediate")
        self._kinds, self._tasks = len(blows), tasks
        only_a_freeze = [("database frozen", partial(self._freeze, freeze))]
        self._blows: Iterator[tuple[str, Callable[[], None]]]
        self._blows = iter(only_a_freeze) if freeze else itertools.cycle(blows.items())
        self._make_room(tasks)
        site.start("beat")
        self._workers = deque(self._worker() for _ in range(WORKERS))
        self._web_servers = deque(self._web_server() for _ in range(WEB_SERVERS))
        self._serving: list[Server] = []
        services.wait_until(self.find_web_servers, START_SECONDS)

    def find_web_servers(self) -> bool:
        """Note those that have come up, and say whether all have. Another program could take a port first."""
        with suppress(psutil.NoSuchProcess):
            self._serving = [
                server for server, _ in self._web_servers if server in self._serving or server.is_listening()
            ]
        return len(self._serving) == WEB_SERVERS

    def address(self) -> str:
        return f"http://127.0.0.1:{random.choice(self._serving).port}"

    def is_due(self, calls: int) -> bool:
        """A short storm deals each kind of blow once, and a long one goes on at a steady rate."""
        once_each = min(self._kinds, calls * (self._kinds + 1) // self._tasks)
        return max(once_each, calls // CALLS_BETWEEN_BLOWS) > self.dealt.total()

    def strike(self) -> bool:
        """Deal the next blow, if one is left."""
        for name, blow in itertools.islice(self._blows, 1):
            blow()
            self.dealt[name] += 1
            return True
        return False

    def _make_room(self, tasks: int) -> None:
        policy = self.site.geo("policy", "export")
        for rule, value in RULES.items():
            policy = re.sub(rf"{rule}: \d+", f"{rule}: {value}", policy)
        (self.site.folder / "policy.yaml").write_text(policy)
        self.site.geo("policy", "import", "policy.yaml")
        if tasks > TASKS_UNDER_THE_CEILINGS:
            for scope in ("day", *(f"provider:{name}" for name in HOSTED_PROVIDERS)):
                self.site.geo("ceiling", "set", scope, str(tasks))

    def _worker(self) -> Process:
        return self.site.start("worker", "--no-ingestion")

    def _web_server(self) -> tuple[Server, Process]:
        port = services.free_port()
        process = self.site.start("web", "--port", str(port))
        return Server("web", port, "", psutil.Process(process.pid)), process

    def _kill_a_worker(self) -> None:
        _kill(self._workers[0])
        self._workers[0] = self._worker()
        self._workers.rotate()

    def _kill_a_web_server(self) -> None:
        services.wait_until(self.find_web_servers, START_SECONDS)
        self._serving = self._serving[1:]
        _kill(self._web_servers.popleft()[1])
        self._web_servers.append(self._web_server())

    def _fail_providers(self) -> None:
        for provider in HOSTED_PROVIDERS:
            self.providers.heal(provider)  # Or faults would pile up at one that is seldom called.
            self.providers.fail(provider, self.chance.choice(FAULTS), times=2)
        # The next batch is made, and whoever asked for it is never told.
        mishaps = {"create": Mishap.REPLY_LOST}
        self.providers.batches.mishap_at = lambda step: mishaps.pop(step, None)

    def _empty_the_queue(self) -> None:
        if self.queue:
            redis.Redis.from_url(self.queue).flushall()
            return
        with closing(sqlite3.connect(self.site.folder / "queue.sqlite3", timeout=30)) as queue, queue:
            queue.execute("DELETE FROM kombu_message")

    def _freeze(self, seconds: int) -> None:
        if self.database:
            with self.database.frozen():
                time.sleep(seconds)
            return
        with closing(sqlite3.connect(self.site.folder / "geo.sqlite3", timeout=120)) as writer:
            writer.execute("BEGIN IMMEDIATE")
            time.sleep(seconds)


def _kill(process: Process) -> None:
    """With its children, which would otherwise finish their calls."""
    family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
    for member in family:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()
