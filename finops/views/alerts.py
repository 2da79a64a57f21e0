from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from catalog.common.forms.confirmation import ask_first
from catalog.common.forms.problems import as_field_error
from catalog.common.forms.stale import StaleCheck
from catalog.common.locks import PEOPLE, locked_if_posted
from finops.alerts import destinations, outbox, readers, triggers
from finops.alerts.wording import ledger_url, text_of
from finops.identity.access import ActorRequest, role_required
from finops.ledger.catching_up import reading
from finops.models import MoneyRules
from finops.models.alerts import Alert, Delivery

PER_PAGE = 25


class RecipientsForm(StaleCheck, forms.Form):
    addresses = forms.CharField(
        label=_("E-mail recipients"),
        help_text=_("One address a line, or between commas."),
        required=False,
        widget=forms.Textarea({"rows": 4, "spellcheck": "false", "autocapitalize": "none"}),
    )

    def clean_addresses(self) -> list[str]:
        with as_field_error():
            return readers.parse_addresses(self.cleaned_data["addresses"])


@role_required(*readers.ROLES)
@locked_if_posted(PEOPLE)
def alerts(request: Any) -> HttpResponse:
    posted = request.POST if request.method == "POST" else None
    form = RecipientsForm(posted, initial={"addresses": "\n".join(readers.recipients())})
    if form.is_valid():
        readers.set_recipients(form.cleaned_data["addresses"])
        messages.success(request, _("The recipients are saved."))
        return redirect("alerts")

    shown, only_undelivered = Alert.objects.prefetch_related("deliveries"), "undelivered" in request.GET
    if only_undelivered:
        shown = shown.filter(pk__in=outbox.pending().values("alert"))
    with reading() as is_whole:
        page = Paginator(shown, PER_PAGE).get_page(request.GET.get("page"))
    last_seen = readers.last_seen(request.user)
    if page and page[0].pk > last_seen and not only_undelivered:
        readers.mark_seen(request.user, page[0])
    context = {
        "page": page,
        "is_behind": not is_whole,
        "rows": [(alert, text_of(alert), ledger_url(alert)) for alert in page],
        "last_seen": last_seen,
        "only_undelivered": only_undelivered,
        "undelivered": outbox.pending().count(),
        "form": form,
        "rules": MoneyRules.objects.get(),
        "by_message": [each.label for each in destinations.by_message()],
        "has_mail_server": bool(settings.GEO_MAIL_SERVER),
        "reachable": {each.address for each in destinations.destinations()},
    }
    return render(request, "finops/alerts/list.html", context)


@require_POST
@role_required(*readers.ROLES)
def send_test(request: ActorRequest) -> HttpResponse:
    if not destinations.destinations():
        messages.error(request, _("There is nowhere to send a test yet."))
    else:
        _send_now(request, triggers.raise_test(request.actor.name).deliveries.all())
    return redirect("alerts")


@require_POST
@role_required(*readers.ROLES)
def retry(request: ActorRequest, pk: int) -> HttpResponse:
    _send_now(request, Delivery.objects.filter(pk=pk))
    return redirect("alerts")


@require_POST
@role_required(*readers.ROLES)
@locked_if_posted(PEOPLE)
def stop(request: ActorRequest, pk: int) -> HttpResponse:
    delivery = outbox.pending().filter(pk=pk).first()
    if delivery is None:
        messages.error(request, _("That delivery is no longer waiting."))
        return redirect("alerts")
    effects = [
        gettext("This alert will never reach %(destination)s:") % {"destination": delivery.label},
        text_of(delivery.alert).title,
    ]
    question = gettext("Stop trying to deliver it?")
    if page := ask_first(request, question, effects, button=gettext("Stop trying"), back=reverse("alerts")):
        return page
    outbox.drop(Delivery.objects.filter(pk=pk))
    messages.success(request, _("That delivery will not be tried again."))
    return redirect("alerts")


def _send_now(request: ActorRequest, deliveries: Any) -> None:
    outbox.send(deliveries)
    if deliveries.exclude(status=Delivery.Status.SENT).exists():
        messages.error(
            request, _("Not everything has been delivered. Each delivery below says how it stands.")
        )
    else:
        messages.success(request, _("Delivered."))
