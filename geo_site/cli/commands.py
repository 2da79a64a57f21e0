"""Every command, mounted in one place."""

from typing import Annotated

import typer
from django.conf import settings

from catalog.common.errors import BadInput
from catalog.common.terminal import echo
from finops.cli import money as finops_cli
from finops.cli.alerts import alerts
from finops.cli.keys import key
from finops.cli.people import user
from finops.cli.reconciliation import reconcile
from finops.cli.tenants import tenant
from geo_site import VERSION
from geo_site.bench import cli as bench_cli
from geo_site.cli import doctor
from geo_site.operations import cli as operations_cli
from geo_site.server import embedded_queue, processes, serving
from geo_site.server.supervision import supervise
from retrieval import cli as retrieval_cli
from routing.cli import quality as quality_cli
from routing.cli import runs as runs_cli
from routing.cli import tables as tables_cli
from routing.cli.calls import calls
from routing.cli.catalog import catalog
from routing.cli.policy import policy
from routing.cli.providers import provider
from routing.cli.schedules import schedule
from routing.cli.tools import tools
from routing.cli.webhooks import webhook

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=1, max=65535)]

app = typer.Typer(
    help="Plan, price and run requests across LLM providers, under a spending ceiling.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


@app.callback(invoke_without_command=True)
def _options(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    if version:
        echo(VERSION)
        raise typer.Exit


@app.command()
def serve(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run the web pages, a worker and the schedule."""
    if settings.GEO_IS_DEMO:
        raise BadInput("GEO_IS_DEMO is for `geo demo` to set. Unset it.")
    serving.serve(host, port)


@app.command()
def demo(port: Port = 8000) -> None:
    """Serve with simulated providers and sample history, in a data folder of its own."""
    from geo_site.demo.seeding import seeded

    serving.check_address("127.0.0.1", port)
    with seeded(port):
        serving.serve("127.0.0.1", port)


@app.command()
def web(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run the pages, the API and the gateway alone."""
    serving.check_address(host, port)
    embedded_queue.create()
    supervise({"web": {"host": host, "port": port}})


@app.command()
def worker(
    ingestion: Annotated[bool, typer.Option(help="Also read documents, in a second process.")] = True,
) -> None:
    """Run tasks. Start as many as you need."""
    embedded_queue.create()
    if ingestion:
        supervise({"worker": {}, "ingestion": {}})
    else:
        processes.run_worker_alone()


@app.command()
def beat() -> None:
    """Wake the workers for what is due. One is enough."""
    embedded_queue.create()
    processes.run_beat()


app.command()(doctor.doctor)
app.command()(runs_cli.plan)
app.command()(runs_cli.run)
app.command()(tables_cli.table)
app.command()(retrieval_cli.ingest)
app.command("search")(retrieval_cli.search_command)
app.command()(quality_cli.bakeoff)
app.command()(quality_cli.watchdogs)
app.command()(operations_cli.backup)
app.command()(operations_cli.restore)
finops_cli.ledger.command()(reconcile)
for name, group in {
    "runs": runs_cli.runs,
    "calls": calls,
    "schedule": schedule,
    "documents": retrieval_cli.documents,
    "provider": provider,
    "secrets": operations_cli.secrets,
    "catalog": catalog,
    "policy": policy,
    "tools": tools,
    "ceiling": finops_cli.ceiling,
    "ledger": finops_cli.ledger,
    "alerts": alerts,
    "user": user,
    "tenant": tenant,
    "key": key,
    "webhook": webhook,
    "bench": bench_cli.bench,
}.items():
    app.add_typer(group, name=name)
