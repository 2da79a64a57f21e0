"""The list of months, closing the next one, and voiding the latest."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.formats import date_format
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from catalog.common.errors import Problem
from catalog.common.forms.confirmation import CONFIRMED, ask_first
from catalog.common.forms.problems import problem_on
from catalog.common.locks import MONEY, locked_if_posted
from catalog.common.numbers import exact
from finops.closing import voiding
from finops.closing.forms import ClosingForm, VoidForm
from finops.closing.open_items import open_items
from finops.closing.statements import Preview, close, draw_up, preview
from finops.identity.access import ActorRequest, role_required
from finops.ledger import days, months
from finops.ledger.catching_up import caught_up_if_posted
from finops.models import Role
from finops.models.statements import Closing

MONTHS_A_PAGE = 12
NOT_TYPED = ("csrfmiddlewaretoken", "close", CONFIRMED)


@role_required(Role.FINANCE)
def statements(request: ActorRequest) -> HttpResponse:
    month = months.next_to_close()
    closings = Paginator(Closing.objects.prefetch_related("statements"), MONTHS_A_PAGE)
    context: dict[str, Any] = {
        "month": month,
        "page": closings.get_page(request.GET.get("page")),
        "latest": Closing.in_force.first(),
        "void_form": VoidForm(initial=request.GET.dict()),
    }
    if request.method == "POST" and request.POST.get("month") != str(month):
        is_closed = request.POST.get("month", "") < str(month)
        news = _("That month is already closed.") if is_closed else _("An earlier month is open again.")
        messages.info(request, news)
        return redirect("statements")
    if month is None:
        return render(request, "finops/statements/months.html", context)

    entries = months.entries_for(month)
    tenants = list(entries.values_list("tenant", flat=True).distinct())
    # Going back from the preview brings what was typed along in the address.
    typed = request.POST or (request.GET if request.GET.get("month") == str(month) else None)
    form = ClosingForm(typed, tenants, initial={"month": month.isoformat()})
    if form.is_valid() and "close" in request.POST:
        with problem_on(form):
            despite = form.cleaned_data["despite_open_items"]
            return _close(request, preview(month, form.terms, despite_open_items=despite))
    terms = form.terms
    draft = Closing(month=month, currency=terms.currency, rate=terms.rate)
    context |= {
        "form": form,
        "draft": draft,
        "rows": [
            (each, form.markup_field(each.tenant)) for each, _lines in draw_up(draft, entries, terms.markups)
        ],
        "open": open_items(month),
        "has_ended": months.last_day(month) < days.today(),
        "closes_on": months.following(month),
    }
    return render(request, "finops/statements/months.html", context)


@require_POST
@role_required(Role.FINANCE)
@caught_up_if_posted
@locked_if_posted(MONEY)
def void(request: ActorRequest, pk: int) -> HttpResponse:
    closing, form = get_object_or_404(Closing, pk=pk), VoidForm(request.POST)
    reason = form.cleaned_data["reason"] if form.is_valid() else ""
    try:
        voiding.check_voidable(closing, reason)
    except Problem as problem:
        messages.error(request, str(problem))
        return redirect("statements")
    if question := ask_first(
        request,
        _("Void %(month)s?") % _month(closing),
        [
            _("Its statements stay on record, marked void. Tell any client who already has one."),
            _("The month is open again, and takes back what was entered for it since it closed."),
            f"{_('Reason')}: {reason}",
        ],
        button=_("Void %(month)s") % _month(closing),
        back=reverse("statements", query={"reason": reason}),
        details=_table(closing, closing.statements.all()),
    ):
        return question
    voiding.void(request.actor, closing, reason)
    messages.success(request, _("%(month)s is open again.") % _month(closing))
    return redirect("statements")


def _close(request: ActorRequest, shown: Preview) -> HttpResponse:
    closing = shown.closing
    typed = {name: value for name, value in request.POST.items() if name not in NOT_TYPED}
    effects = [
        _("These statements are numbered and frozen. What is entered later goes on the next ones."),
        f"{_('Issued by')}: {closing.issuer}"
        if closing.issuer
        else _("No issuer is named. You will be asked for one before a statement goes to a client."),
    ]
    if closing.rate:
        effects.append(f"{_('Rate')}: US$ 1 = {closing.currency} {exact(closing.rate)}")
    if question := ask_first(
        request,
        _("Close %(month)s?") % _month(closing),
        effects,
        button=_("Close %(month)s") % _month(closing),
        back=reverse("statements", query=typed),
        details=_table(closing, [each for each, _lines in shown.drafts], open=shown.open),
        state=[(str(line), line.calls, line.exact_cost) for _each, lines in shown.drafts for line in lines],
    ):
        return question
    close(request.actor, shown)
    messages.success(request, _("%(month)s is closed.") % _month(closing))
    return redirect("statements")


def _table(closing: Closing, statements: Any, **more: Any) -> str:
    context = {"closing": closing, "statements": statements, **more}
    return render_to_string("finops/statements/table.html", context)


def _month(closing: Closing) -> dict[str, str]:
    return {"month": date_format(closing.month, "YEAR_MONTH_FORMAT")}
