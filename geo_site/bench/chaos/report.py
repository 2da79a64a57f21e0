"""What really happened in a storm, so that a verdict on work that never ran counts for nothing."""

from collections import Counter
from collections.abc import Sequence

from catalog.common.money import plain
from catalog.common.terminal import echo, echo_table
from geo_site.bench.chaos.streams import FORMATS
from geo_site.bench.chaos.verdict import Call, Comparison, total
from geo_site.bench.chaos.work import COPIES, DONE_TWICE, Charge, Job, Kind, Run, Stream


def happened(
    runs: Sequence[Run], streams: Sequence[Stream], charges: Sequence[Charge]
) -> dict[str, list[Job]]:
    """The work of each kind, going by what the providers billed and not by what was asked."""
    billed = Counter(charge.owner for charge in charges)
    batched = {charge.owner[0] for charge in charges if charge.is_batch}
    adaptive = [run for run in runs if run.kind is Kind.ADAPTIVE]
    paid = [stream for stream in streams if billed[stream.code, ""]]
    kinds: dict[str, Sequence[Job]] = {
        "Plain runs": [run for run in runs if run.kind is Kind.PLAIN],
        "Runs that fanned out": [run for run in adaptive if all(billed[run.code, each] for each in COPIES)],
        "Runs that looped": [run for run in adaptive if all(billed[run.code, n] > 1 for n in DONE_TWICE)],
        "Runs with overnight batches": [run for run in runs if run.code in batched],
        "Runs cancelled midway": [run for run in runs if run.report["status"] == "cancelled"],
        **{f"Streams at /v1/{name}": [each for each in paid if each.format == name] for name in FORMATS},
        "Streams read to the end": [stream for stream in paid if stream.is_whole],
        "Streams that the client left": [stream for stream in paid if stream.leaves and stream.text],
    }
    return {name: list(jobs) for name, jobs in kinds.items()}


def echo_work(kinds: dict[str, list[Job]], calls: Sequence[Call]) -> None:
    hurt = {call.owner[0] for call in calls if call.outcome != "ok"}
    rows = (
        [name, len(jobs), sum(job.was_under_a_blow for job in jobs), sum(job.code in hurt for job in jobs)]
        for name, jobs in kinds.items()
    )
    echo_table(["", "Count", "Under way at a blow", "With a paid call broken"], rows)


def echo_money(calls: Sequence[Call], charges: Sequence[Charge]) -> None:
    books = Comparison(calls, charges)
    parts: dict[str, Sequence[Call | Charge]] = {
        "The providers' bill": charges,
        "  in batches": [charge for charge in charges if charge.is_batch],
        "  with no confirmed entry": books.unpaired,
        "Confirmed entries": books.confirmed,
        "Unconfirmed entries": books.unconfirmed,
    }
    echo()
    echo_table(["", "Calls", "USD"], ([name, len(part), plain(total(part))] for name, part in parts.items()))


def listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items()) or "none"
