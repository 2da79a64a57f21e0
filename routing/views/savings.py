from typing import Any

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from finops.identity.access import ActorRequest, role_required
from finops.ledger.catching_up import reading
from finops.models import Role
from finops.reports.forms import DashboardForm
from finops.reports.savings import Savings
from routing.savings.suggestions import suggestions_for


@require_safe
@role_required(Role.FINANCE, Role.OPERATOR)
def savings(request: ActorRequest) -> HttpResponse:
    form = DashboardForm(request.GET)
    with reading() as is_whole:
        context: dict[str, Any] = {"complaint": form.complaint, "is_behind": not is_whole}
        if form.is_valid():
            context["report"] = Savings.of(form.selection)
            context["suggestions"] = suggestions_for(request.actor, form.selection)
    if request.headers.get("HX-Target") == "results":
        return render(request, "finops/savings/results.html", context)
    status = 200 if form.is_valid() else 400
    return render(request, "finops/savings/page.html", {**context, "form": form.to_show()}, status=status)
