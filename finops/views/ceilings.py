from decimal import Decimal
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from catalog.common.forms.confirmation import DECLINED, ask_first
from catalog.common.forms.problems import problem_on
from catalog.common.locks import MONEY, locked_if_posted
from catalog.common.numbers import exact
from finops.ceilings import setting
from finops.ceilings.setting import removable_ceiling, remove_ceiling, set_ceiling
from finops.ceilings.spending import scope_name, spending_under
from finops.identity.access import ActorRequest, role_required
from finops.ledger.catching_up import caught_up_if_posted
from finops.models import Role
from finops.models.ceilings import CeilingChange
from finops.views.ceilings_form import CeilingsForm

CHANGES_PER_PAGE = 20


@role_required(Role.FINANCE, Role.OPERATOR)
@caught_up_if_posted
@locked_if_posted(MONEY)
def ceilings(request: ActorRequest) -> HttpResponse:
    form = CeilingsForm(request.POST or None)
    if form.is_valid() and DECLINED not in request.POST:
        with problem_on(form):
            return _question(request, form) or _save(request, form)

    scope = request.GET.get("scope", "").replace("\0", "")
    changes = CeilingChange.objects.filter(scope=scope) if scope else CeilingChange.objects.all()
    page = Paginator(changes, CHANGES_PER_PAGE).get_page(request.GET.get("page"))
    amounts = [[each is not None and exact(each) for each in (change.old, change.new)] for change in page]
    context = {
        "rows": _rows(form),
        "form": form,
        "page": page,
        "changes": [(each, scope_name(each.scope), *sums) for each, sums in zip(page, amounts, strict=True)],
        "history_of": scope and scope_name(scope),
    }
    return render(request, "finops/ceilings/list.html", context)


def _question(request: ActorRequest, form: CeilingsForm) -> HttpResponse | None:
    if not form.removed:
        return None
    ceiling = removable_ceiling(form.removed)
    removal = _("%(ceiling)s, of %(amount)s, will no longer stop any call.")
    effects = [_said(removal, ceiling.scope, ceiling.amount)]
    effects += [_said(_("%(ceiling)s becomes %(amount)s."), *each) for each in form.new_amounts().items()]
    return ask_first(request, _("Remove this ceiling?"), effects, button=_("Remove"), back="")


@transaction.atomic
def _save(request: ActorRequest, form: CeilingsForm) -> HttpResponse:
    news = []
    for scope, amount in form.new_amounts().items():
        set_ceiling(scope, amount, request.actor.name, form.cleaned_data["job_code"])
        news.append(_said(_("%(ceiling)s is now %(amount)s."), scope, amount))
    if form.removed:
        remove_ceiling(form.removed, request.actor.name)
        news.append(_("%(ceiling)s is removed.") % {"ceiling": scope_name(form.removed)})
    messages.success(request, " ".join(news) or _("Nothing was changed."))
    return redirect("ceilings")


def _said(sentence: str, scope: str, amount: Decimal) -> str:
    return sentence % {"ceiling": scope_name(scope), "amount": f"US$ {exact(amount)}"}


def _rows(form: CeilingsForm) -> list[dict[str, Any]]:
    spending = {each.ceiling.scope: each for each in spending_under(form.ceilings.values())}
    return [
        {
            "scope": scope,
            "field": form.field_of(scope),
            "spending": spending.get(scope),
            "is_removable": scope in form.ceilings and scope not in setting.PERMANENT_SCOPES,
        }
        for scope in form.scopes
    ]
