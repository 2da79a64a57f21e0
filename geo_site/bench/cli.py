"""The `geo bench` commands. Each runs in a scratch installation."""

from pathlib import Path
from typing import Annotated

import typer

from geo_site.bench.scratch import enter_scratch_install

bench = typer.Typer(help="Benchmarks. They use no real data and call no real provider.", no_args_is_help=True)


@bench.callback()
def _in_scratch() -> None:
    enter_scratch_install()


@bench.command()
def makespan(
    graphs: Annotated[int, typer.Option(min=1, max=100)] = 5,
    seconds: Annotated[float, typer.Option(min=0.01, max=60, help="A task's median length.")] = 2,
) -> None:
    """How long a run takes, against its critical path."""
    from geo_site.bench.makespan import measure

    measure(graphs, seconds)


@bench.command()
def context(model: str = "sonnet-5.5") -> None:
    """What skills on demand and prompt caching save on input."""
    from geo_site.bench.context import measure

    measure(model)


@bench.command()
def chaos(
    tasks: Annotated[int, typer.Option(min=30, max=100_000)] = 10_000,
    embedded: Annotated[bool, typer.Option("--embedded", help="On SQLite, with no service.")] = False,
    freeze: Annotated[int, typer.Option(min=0, max=100, help="Only freeze the database, for seconds.")] = 0,
) -> None:
    """Whether anything is lost or paid twice while processes, queue, database and providers fail."""
    from geo_site.bench.chaos.measuring import measure

    measure(tasks, is_embedded=embedded, freeze=freeze)


@bench.command()
def router(runs: Annotated[int, typer.Option(min=1, max=100_000, help="Runs to replay.")] = 1000) -> None:
    """How routing grows with a plan's size, and whether a long replay holds up its page."""
    from geo_site.bench.router import measure

    measure(runs)


@bench.command()
def ledger(entries: Annotated[int, typer.Option(min=10_000, max=10_000_000)] = 1_000_000) -> None:
    """A hold's and the dashboard's time, and an export's memory, against a tenth of the entries."""
    from geo_site.bench.ledger import measure

    measure(entries)


@bench.command()
def database(
    postgresql: Annotated[
        bool, typer.Option("--postgresql", help="On a server of its own, and then on one 1 ms away.")
    ] = False,
    against: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="The `geo` of an earlier release.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, max=100, help="Each figure is their median.")] = 3,
) -> None:
    """How many calls a second one database can hold and settle."""
    from geo_site.bench.database import distance, rates

    rates.measure(on_postgresql=postgresql, rounds=rounds, against=against)
    if postgresql:
        distance.measure(rounds)


@bench.command()
def stall(
    rows: Annotated[int, typer.Option(min=1, max=100_000)] = 100_000,
    megabytes: Annotated[int, typer.Option(min=1, max=50, help="The document's size.")] = 50,
    postgresql: Annotated[bool, typer.Option("--postgresql", help="On a server of its own.")] = False,
) -> None:
    """How long gateway calls wait while a large table and a large document are written."""
    from geo_site.bench.stall import measure

    measure(rows, megabytes, on_postgresql=postgresql)


@bench.command()
def learning(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="One CSV file a subject.")],
    splits: Annotated[int, typer.Option(min=1, max=100)] = 10,
) -> None:
    """How well history learns which task types need the stronger of two models."""
    from geo_site.bench.learning import measure

    measure(folder, splits)


@bench.command()
def replies(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="One JSONL file a dialect.")],
) -> None:
    """Whether replies that real providers sent are read right: text, stop, tokens and cost."""
    from geo_site.bench.replies import measure

    measure(folder)


@bench.command()
def gateway(
    litellm: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="The executable of LiteLLM's proxy.")
    ] = None,
    streams: Annotated[int, typer.Option(min=1, max=2000, help="Slow streams to keep open.")] = 1000,
) -> None:
    """The gateway's latency, throughput and memory, beside LiteLLM's."""
    from geo_site.bench.gateway.comparison import measure

    measure(litellm, streams)


@bench.command()
def retrieval(
    folder: Annotated[
        Path, typer.Argument(help="A test set: corpus.jsonl, queries.jsonl and qrels/test.tsv.")
    ],
    queries: Annotated[int | None, typer.Option(min=1, help="A seeded sample, in place of all.")] = None,
    against: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            dir_okay=False,
            help="An earlier release's `geo` or Python, to compare on 100 queries.",
        ),
    ] = None,
) -> None:
    """How well each stage of search ranks. Downloads the search models if they are not here."""
    from geo_site.bench.search import ranking, releases

    if against:
        releases.measure(folder, against, queries)
    else:
        ranking.measure(folder, queries)


@bench.command()
def evidence(
    folder: Annotated[Path, typer.Argument(help="A test set, as for `geo bench retrieval`.")],
    queries: Annotated[int, typer.Option(min=1, help="Of each kind, in each half of the set.")] = 75,
) -> None:
    """How often "no evidence" is wrong, at each floor. Downloads the search models if they are not here."""
    from geo_site.bench.search.evidence import measure

    measure(folder, queries)


@bench.command()
def search(
    chunks: Annotated[int, typer.Option(min=10_000, max=2_000_000)] = 100_000,
    database_url: Annotated[str, typer.Option(help="An empty PostgreSQL database. It is left empty.")] = "",
) -> None:
    """Search in a large collection, against the bare queries under it, and ingestion's memory."""
    from geo_site.bench.search.large_collection import measure, measure_on_postgresql

    if database_url:
        measure_on_postgresql(database_url, chunks)
    else:
        measure(chunks)


@bench.command()
def table(rows: Annotated[int, typer.Option(min=1, max=10_000, help="The smaller sheet.")] = 2_000) -> None:
    """Time and peak memory of a table run, and of one with ten times the rows."""
    from geo_site.bench.table import measure

    measure(rows)


@bench.command()
def labels(
    file: Annotated[Path, typer.Argument(help="A sheet with the columns `text` and `label`.")],
    agreement: Annotated[float, typer.Option(min=0.5, max=0.999)] = 0.95,
    seeds: Annotated[int, typer.Option(min=1, max=1000)] = 40,
    other_seeds: Annotated[int, typer.Option(min=0, max=1000, help="For each altered sheet.")] = 3,
    rows: Annotated[
        int | None, typer.Option(min=1, max=100_000, help="Only run `geo table` on so many, for its memory.")
    ] = None,
) -> None:
    """How many rows need no model, and how often the promise of agreement is broken."""
    from geo_site.bench.labels import measure, measure_a_large_table

    if rows:
        measure_a_large_table(file, agreement, rows)
    else:
        measure(file, agreement, seeds, other_seeds)


@bench.command()
def savings(
    sheet: Annotated[
        Path | None, typer.Option(help="Columns `text` and `label`, to measure local labels on too.")
    ] = None,
) -> None:
    """The bill for the same work without and with each saving, beside what the savings page says."""
    from geo_site.bench.savings import measure

    measure(sheet)
