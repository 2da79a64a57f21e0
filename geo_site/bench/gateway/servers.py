"""The servers of the gateway's benchmark, each on a free loopback port."""

import json
import os
import secrets
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from django.conf import settings

from catalog.common.errors import Problem
from finops.identity import keys
from finops.ledger.days import today
from finops.models import Tenant
from finops.models.keys import MOST_CALLS_A_MINUTE
from geo_site.bench.earlier import INHERITED
from geo_site.bench.gateway import upstream as gateway_upstream
from geo_site.bench.gateway.load import MODEL
from geo_site.bench.services import free_port, running
from geo_site.server.processes import OWN_COMMAND, child_environment
from routing.policy.checks import checked
from routing.policy.versions import current_policy, replace_policy

START_SECONDS = 120
# Each keeps LiteLLM from fetching or sending something over the internet.
LITELLM_OFFLINE = (
    "LITELLM_LOCAL_MODEL_COST_MAP",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS",
    "LITELLM_LOCAL_BLOG_POSTS",
    "LITELLM_LOCAL_POLICY_TEMPLATES",
    "LITELLM_TELEMETRY_DISABLED",
)


@dataclass(frozen=True)
class Server:
    name: str
    port: int
    key: str
    process: psutil.Process

    @property
    def family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def is_listening(self) -> bool:
        sockets = (each for process in self.family for each in process.net_connections("tcp"))
        return any(each.status == psutil.CONN_LISTEN and each.laddr.port == self.port for each in sockets)

    def cpu_seconds(self) -> float:
        return sum(sum(process.cpu_times()[:2]) for process in self.family)

    def threads(self) -> int:
        return sum(process.num_threads() for process in self.family)

    def mebibytes(self) -> float:
        """The server's memory. Where the system can tell, a shared page is split among its processes."""
        sizes = (process.memory_full_info() for process in self.family)
        return sum(getattr(size, "pss", size.rss) for size in sizes) / 2**20


@contextmanager
def upstream() -> Iterator[Server]:
    port = free_port()
    with _running(
        "upstream", port, "", [sys.executable, "-P", gateway_upstream.__file__, str(port)], {}
    ) as server:
        yield server


@contextmanager
def ours(upstream_port: int) -> Iterator[Server]:
    """Run `geo serve`, with the default ceilings and a price that gives every call an amount."""
    document = current_policy().model_dump()
    price = {"input": 1, "output": 2, "source": "simulated", "read_on": today()}
    model = {"alias": MODEL, "vendor": MODEL, "tier": "standard", "context_tokens": 100_000}
    model |= {"max_output_tokens": 4000, "endpoints": [{"provider": MODEL, "api_id": MODEL, "price": price}]}
    document["providers"] = [*document["providers"], {"name": MODEL}]
    document["models"] = [*document["models"], model]
    replace_policy(checked(document), "bench", "The benchmark's upstream")
    key = keys.create_key(Tenant.objects.get(name=Tenant.DEFAULT), calls_a_minute=MOST_CALLS_A_MINUTE)
    port = free_port()
    account = {"BENCH_BASE_URL": f"http://127.0.0.1:{upstream_port}/v1", "BENCH_API_KEY": secrets.token_hex()}
    os.environ |= account  # This process prices work for that provider too.
    variables = {**account, "GEO_HOME": str(settings.GEO_HOME)}
    if not settings.GEO_IS_DEMO:  # In a cluster of the benchmark's own.
        variables |= {k: v for k, v in os.environ.items() if k in ("DATABASE_URL", "GEO_SEARCH_MODELS")}
    with _running("geo", port, key, [*OWN_COMMAND, "serve", "--port", str(port)], variables) as server:
        yield server


@contextmanager
def litellm(executable: Path, upstream_port: int) -> Iterator[Server]:
    """Run LiteLLM's proxy with one worker and no database, so it keeps no ledger."""
    route = {"model": "openai/gpt-4o", "api_base": f"http://127.0.0.1:{upstream_port}/v1", "api_key": "bench"}
    config = settings.GEO_HOME / "litellm.yaml"
    config.write_text(json.dumps({"model_list": [{"model_name": MODEL, "litellm_params": route}]}))
    port, key = free_port(), f"sk-{secrets.token_hex()}"
    address = ["--host", "127.0.0.1", "--port", str(port)]
    command = [str(executable.absolute()), "--config", str(config), *address]
    variables = {**dict.fromkeys(LITELLM_OFFLINE, "True"), "LITELLM_MASTER_KEY": key, "PYTHONPATH": ""}
    with _running("LiteLLM", port, key, command, variables) as server:
        yield server


def wait_for(server: Server) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
        with suppress(psutil.NoSuchProcess):  # A child that was only part of the start.
            if server.is_listening():
                return
        time.sleep(0.3)
    raise Problem(f"{server.name} did not start:\n{_log(server.name).read_text()[-1000:]}")


@contextmanager
def _running(
    name: str, port: int, key: str, command: Sequence[str], more: Mapping[str, str]
) -> Iterator[Server]:
    """Run a server with no real key, database or proxy in its environment."""
    kept = (*INHERITED, "PYTHONPATH")
    environment = {**{k: v for k, v in child_environment().items() if k in kept}, **more}
    with (
        _log(name).open("w") as log,
        running(command, env=environment, cwd=settings.GEO_HOME, stdout=log, stderr=log) as process,
    ):
        yield Server(name, port, key, psutil.Process(process.pid))


def _log(name: str) -> Path:
    return settings.GEO_HOME / f"{name}.log"
