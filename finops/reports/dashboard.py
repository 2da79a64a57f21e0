"""The dashboard's figures. They come from the daily sums, never from the entries."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property
from operator import itemgetter
from typing import Any
from urllib.parse import quote_plus

from django.utils.translation import gettext as _

from finops.ledger.catching_up import current
from finops.ledger.endings import Ending
from finops.models import Entry
from finops.models.rollups import TAGS, DailySum, RunSum
from finops.reports import frontier
from finops.reports.figures import Figure, Row, dearest, grouped, percent, summed, total
from finops.reports.forecast import Forecast
from finops.reports.selection import Selection, all_but, exactly, label_of
from finops.reports.timeline import Timeline

RUNS_LISTED = 10
TAGS_LISTED = 20
# The link to the rest names every tag that is listed, and servers limit the length of an address.
LONGEST_LIST = 2000
EMBEDDING = Entry.Purpose.EMBEDDING.value
LOSSES = (Ending.FAILED.value, Ending.CUT.value, Ending.UNCONFIRMED.value)
# An unconfirmed amount is itself an estimate, and an adjustment is no call.
NOT_MEASURED = (Ending.UNCONFIRMED.value, "")
CACHE_COLUMNS = {
    "read": ("cache_read_tokens",),
    "written": ("cache_write_short_tokens", "cache_write_long_tokens"),
}
PROMPT_COLUMNS = ("input_tokens", *CACHE_COLUMNS["read"], *CACHE_COLUMNS["written"])


@dataclass(frozen=True)
class Comparison:
    actual: Figure
    estimate: Decimal

    @property
    def percent_over(self) -> Decimal | None:
        return percent(self.actual.amount - self.estimate, self.estimate)


@dataclass(frozen=True)
class CacheUse:
    tokens: int
    percent_of_prompts: Decimal | None
    url: str


@dataclass
class Dashboard:
    selection: Selection
    today: date
    by: str = "provider"
    frontier_model: str = ""

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.selection.first_day or date.min, self.selection.last_day or self.today)

    @cached_property
    def total(self) -> Figure:
        return Figure.of(self.selection, self.spend_rows)

    @cached_property
    def parts(self) -> dict[Any, Figure]:
        """The total by the chosen column, dearest first. Tags past the dearest come last, under `None`."""
        named = [row for row in self.spend_rows if row[self.by] is not None]
        parts: dict[Any, Figure] = _dearest_first(self.selection, named, self.by)
        if rest := [row for row in self.spend_rows if row[self.by] is None]:
            parts[None] = Figure.of(self._tag_parts[None], rest, _("The rest"))
        return parts

    @cached_property
    def forecast(self) -> Forecast:
        return Forecast(self.selection, self.today)

    @cached_property
    def lost(self) -> Figure:
        rows = [row for row in self.ending_rows if row["ending"] in LOSSES]
        return Figure.of(self.selection.without("ending", [Ending.OK.value, ""]), rows)

    @property
    def percent_lost(self) -> Decimal | None:
        return percent(self.lost.amount, self.total.amount)

    @cached_property
    def losses(self) -> dict[str, Figure]:
        rows = grouped(self.ending_rows, itemgetter("ending"))
        return {
            ending: Figure.of(
                self.selection.where(ending=ending), rows.get(ending, []), label_of("ending", ending)
            )
            for ending in LOSSES
        }

    @cached_property
    def cache(self) -> dict[str, CacheUse]:
        prompts = total(self.ending_rows, *PROMPT_COLUMNS)
        tokens = {use: total(self.ending_rows, *columns) for use, columns in CACHE_COLUMNS.items()}
        return {
            use: CacheUse(count, percent(count, prompts), self.selection.where(cache=use).ledger_url)
            for use, count in tokens.items()
        }

    @cached_property
    def against_estimate(self) -> Comparison:
        rows = self._measured_rows
        return Comparison(Figure.of(self._measured, rows), Decimal(total(rows, "estimate")))

    @cached_property
    def against_estimate_by_model(self) -> list[Comparison]:
        rows = grouped(self._measured_rows, itemgetter("model"))
        figures = _dearest_first(self._measured, self._measured_rows, "model")
        return [Comparison(figure, total(rows[model], "estimate")) for model, figure in figures.items()]

    @cached_property
    def saving(self) -> frontier.Saving | None:
        actual = Figure.of(self._measured.without("purpose", [EMBEDDING]), self._written_rows)
        return frontier.saving(actual, self._written_rows, self.frontier_model)

    @cached_property
    def against_frontier_by_model(self) -> list[Comparison]:
        if self.saving is None:
            return []
        price, rows = self.saving.price, grouped(self._written_rows, itemgetter("model"))
        figures = _dearest_first(self.saving.actual.selection, self._written_rows, "model")
        return [Comparison(figure, frontier.cost_at(price, rows[model])) for model, figure in figures.items()]

    @cached_property
    def dearest_runs(self) -> list[tuple[RunSum, str]]:
        """Whole runs, each with its ledger address. A run has no one provider, model, type or purpose."""
        filters = {name: value for name, value in self.selection.filters.items() if name in RunSum.LABELS}
        wanted = Selection(self.selection.first_day, self.selection.last_day, filters)
        runs = current(RunSum).filter(wanted.condition).order_by("-amount")[:RUNS_LISTED]
        return [(run, Selection().where(run=run.run).ledger_url) for run in runs]

    @property
    def runs_ignore_a_filter(self) -> bool:
        return bool(self.selection.filters.keys() - set(RunSum.LABELS))

    @cached_property
    def spend_rows(self) -> list[Row]:
        if self.by not in TAGS:
            return summed(self.selection, ["day", self.by])
        parts = self._tag_parts.items()
        return [{**row, self.by: value} for value, part in parts for row in summed(part, ["day"])]

    @cached_property
    def _tag_parts(self) -> dict[str | None, Selection]:
        """The selection split by the chosen tag, in a fixed number of parts however many values it has."""
        found = [row[self.by] for row in dearest(self.selection, self.by, TAGS_LISTED + 1)]
        listed = found[:TAGS_LISTED]
        while len(listed) > 1 and len(quote_plus(all_but(*listed))) > LONGEST_LIST:
            listed.pop()
        values = [*listed, ""] if self.selection.takes(self.by, "") else listed
        parts = {value: self.selection.where(**{self.by: value}) for value in values}
        return parts if listed == found else {**parts, None: self.selection.without(self.by, values)}

    @cached_property
    def ending_rows(self) -> list[Row]:
        return summed(self.selection, ["day", "ending"], PROMPT_COLUMNS)

    @property
    def _measured(self) -> Selection:
        return self.selection.without("ending", NOT_MEASURED)

    @cached_property
    def _measured_rows(self) -> list[Row]:
        return summed(self._measured, ["model", "purpose"], ["estimate", *DailySum.USAGE])

    @property
    def _written_rows(self) -> list[Row]:
        """The calls that a frontier model could have taken."""
        return [row for row in self._measured_rows if row["purpose"] != EMBEDDING]


def _dearest_first(selection: Selection, rows: list[Row], column: str) -> dict[str, Figure]:
    figures = {
        value: Figure.of(selection.where(**{column: value}), its_rows, label_of(column, exactly(value)))
        for value, its_rows in grouped(rows, itemgetter(column)).items()
    }
    return dict(sorted(figures.items(), key=lambda pair: (-pair[1].amount, pair[0])))
