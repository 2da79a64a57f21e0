"""Holding the ledger against the providers' bill, and what the clients got against what they asked for."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from catalog.common.money import ZERO, rounded
from geo_site.bench.chaos import work
from geo_site.bench.chaos.work import Charge, Kind, Owner, Run, Stream

# A simulated reply's id ends in this many characters of its own.
REPLY_ID_LENGTH = 16


@dataclass(frozen=True)
class Call:
    """A call as the ledger has it, with its corrections."""

    owner: Owner
    provider: str
    reply_id: str
    amount: Decimal
    outcome: str
    is_confirmed: bool


def calls_in(export: Iterable[Mapping[str, str]]) -> list[Call]:
    calls: dict[str, Call] = {}
    for row in export:
        owner = (row["job_code"], row["task"]) if row["purpose"] in ("task", "gateway") else work.JUDGES
        reply_id, is_confirmed = row["response_id"][-REPLY_ID_LENGTH:], row["basis"] != "unconfirmed"
        call = Call(
            owner, row["provider"], reply_id, Decimal(row["amount_usd"]), row["outcome"], is_confirmed
        )
        if original := calls.get(row["corrects"]):
            call = replace(call, owner=original.owner, amount=original.amount + call.amount)
        calls[row["corrects"] or row["entry"]] = call
    return list(calls.values())


class Comparison:
    """Each confirmed call is paired with its charge. Any other charge needs an unconfirmed entry."""

    def __init__(self, calls: Sequence[Call], charges: Sequence[Charge]) -> None:
        self.confirmed = [call for call in calls if call.is_confirmed]
        self.unconfirmed = [call for call in calls if not call.is_confirmed]
        unpaired = {charge.reply_id: charge for charge in charges}
        self.unbilled: list[Call] = []
        self.unequal: list[Call] = []
        for call in self.confirmed:
            if (charge := unpaired.pop(call.reply_id, None)) is None:
                self.unbilled += [call] if call.amount else []
            elif (call.owner, call.amount) != (charge.owner, rounded(charge.amount)):
                self.unequal.append(call)
        self.unpaired = list(unpaired.values())
        owed = Counter((each.owner, each.provider) for each in self.unpaired)
        self.unentered = list((owed - Counter((c.owner, c.provider) for c in self.unconfirmed)).elements())


def total(items: Iterable[Call | Charge]) -> Decimal:
    return sum((item.amount for item in items), ZERO)


def faults(
    runs: Sequence[Run],
    streams: Sequence[Stream],
    calls: Sequence[Call],
    charges: Sequence[Charge],
    bill: Decimal,
    *,
    is_calm: bool = False,
) -> dict[str, Sequence[object]]:
    """The cases of each fault. `is_calm` if no process or provider failed, so no call need be made again."""
    books, by_code = Comparison(calls, charges), {run.code: run for run in runs}

    def beyond_their_due(owners: Iterable[Owner]) -> list[Owner]:
        return [
            (code, place)
            for (code, place), count in Counter(owners).items()
            if code and count > (by_code[code].answers_due(place) if place else 1)
        ]

    gap = rounded(bill - total(books.unpaired)) - total(books.confirmed)
    found: dict[str, Sequence[object]] = {
        "Tasks lost": [owner for run in runs if run.kind is not Kind.CANCELLED for owner in _lost(run)],
        "Whole streams with the wrong text": [
            each.code for each in streams if each.is_whole and each.text != work.text_for((each.code, ""))
        ],
        "Paid again after an answer": beyond_their_due(call.owner for call in calls if call.outcome == "ok"),
        "Billed calls with no entry": books.unentered,
        "Confirmed entries with no bill": books.unbilled,
        "Entries that differ from their bill": books.unequal,
        "Sums that differ": [gap] if gap else [],
        "Runs past their worst case": [
            run.code
            for run in runs
            if Decimal(run.report["spent_usd"]) > Decimal(run.report["worst_case_usd"])
        ],
    }
    if is_calm:
        found["Billed twice"] = beyond_their_due(charge.owner for charge in charges)
        found["Living calls entered as lost"] = [call for call in calls if call.outcome == "lost"]
    return found


def _lost(run: Run) -> list[Owner]:
    """The tasks that are missing, not done, or without their own answer."""
    done = [task["output"] or "" for task in run.report["tasks"] if task["status"] == "done"]
    places = [str(place) for place in range(1, work.TASKS_A_RUN + 1)]
    # A list, a fan-out and a check have no text of their own.
    wordless = ("1", "2", "4") if run.kind is Kind.ADAPTIVE else ()
    lost = [
        (run.code, place)
        for place in places
        if place not in wordless and not any(work.text_for((run.code, place))[:60] in text for text in done)
    ]
    return lost or [(run.code, "")] * (len(places) - len(done))
