"""The finance dashboard, and the downloads under its filters."""

from functools import cache
from importlib import metadata, resources
from typing import Any
from urllib.parse import urlencode

from django.http import Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.utils.text import capfirst
from django.views.decorators.cache import cache_control
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe

from finops import exports
from finops.ceilings.spending import overview
from finops.identity.access import ActorRequest, role_required
from finops.ledger import days
from finops.ledger.catching_up import reading
from finops.models import Entry, Role
from finops.models.rollups import FILTERS
from finops.models.statements import Closing
from finops.reports import charts
from finops.reports.dashboard import Dashboard
from finops.reports.figures import percent
from finops.reports.forms import DashboardForm, SelectionForm, days_before

A_YEAR = 365 * 24 * 3600


@require_safe
@role_required(Role.FINANCE, Role.OPERATOR)
def dashboard(request: ActorRequest) -> HttpResponse:
    with reading() as is_whole:
        form = DashboardForm(request.GET)
        context: dict[str, Any] = _results(form) if form.is_valid() else {"complaint": form.complaint}
        context |= {"ceilings": overview(), "is_behind": not is_whole}
        if request.headers.get("HX-Target") == "results":
            return render(request, "finops/dashboard/results.html", context)
        context |= {"form": form.to_show(), "plotly_version": _plotly_version()}
        return render(request, "finops/dashboard/page.html", context, status=200 if form.is_valid() else 400)


@require_safe
@role_required(Role.FINANCE, Role.OPERATOR)
def export(request: ActorRequest, format: str) -> Any:
    if format not in set(exports.Format):
        raise Http404
    form, kind = SelectionForm(request.GET), exports.Format(format)
    if not form.is_valid():
        return HttpResponse(form.complaint, "text/plain; charset=utf-8", status=400)
    disposition = content_disposition_header(True, exports.file_name(form.selection, kind))
    chunks = exports.export(form.selection, kind)
    return StreamingHttpResponse(chunks, kind.media_type, headers={"Content-Disposition": disposition})


@require_safe
@gzip_page
@cache_control(private=True, max_age=A_YEAR, immutable=True)
def plotly_script(request: HttpRequest, version: str) -> HttpResponse:
    """Serve Plotly's script from its package. The version in the address makes it safe to cache."""
    script = resources.files("plotly") / "package_data" / "plotly.min.js"
    return HttpResponse(script.read_bytes(), "text/javascript; charset=utf-8")


def _results(form: DashboardForm) -> dict[str, Any]:
    report = Dashboard(form.selection, days.today(), form.cleaned_data["by"], form.cleaned_data["against"])
    return {
        "report": report,
        "charts": charts.all_charts(report),
        "dimensions": {column: capfirst(title) for column, title in FILTERS.items()},
        "parts": [
            (part, charts.colour_of_part(rank), percent(part.amount, report.total.amount))
            for rank, part in enumerate(report.parts.values())
        ],
        "export_query": urlencode(form.selection.query),
        "closed": Closing.in_force.filter(
            month__gte=days_before(form.cleaned_data["day_from"], 1).replace(day=1)
        ).first(),
        "has_entries": bool(report.parts) or Entry.objects.exists(),
    }


@cache
def _plotly_version() -> str:
    return metadata.version("plotly")
