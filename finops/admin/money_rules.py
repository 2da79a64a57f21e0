from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.decorators import method_decorator
from django.utils.translation import gettext_lazy as _

from catalog.common.locks import MONEY
from finops.admin.base import BaseAdmin, SingleRow
from finops.ledger.catching_up import caught_up, caught_up_if_posted
from finops.models import MoneyRules


class MoneyRulesForm(forms.ModelForm):
    def clean(self) -> None:
        super().clean()
        needed, remembered = self.cleaned_data.get("bills_needed"), self.cleaned_data.get("bills_remembered")
        if needed and remembered and needed > remembered:
            self.add_error("bills_needed", _("This cannot be more than the latest bills that count."))


@admin.register(MoneyRules)
@method_decorator(caught_up_if_posted, "changeform_view")
class MoneyRulesAdmin(SingleRow, BaseAdmin):
    locks = (MONEY,)
    form = MoneyRulesForm
    readonly_fields = ("time_zone",)
    fieldsets = (
        (
            _("Alerts"),
            {
                "description": _("How much of a daily or monthly ceiling is spent when an alert fires."),
                "fields": (("first_alert_percent", "second_alert_percent"),),
            },
        ),
        (
            _("Calls with no bound"),
            {
                "description": _(
                    "Where the output cap does not limit the bill, as with web search, "
                    "a call holds an allowance drawn from its endpoint's latest bills."
                ),
                "fields": (
                    ("allowance_factor", "allowance_percentile"),
                    ("bills_remembered", "bills_needed"),
                ),
            },
        ),
        (
            _("The day"),
            {
                "description": _("Daily ceilings start again at midnight here. GEO_TIME_ZONE changes it."),
                "fields": ("time_zone",),
            },
        ),
    )

    def save_model(self, request: HttpRequest, obj: MoneyRules, form: MoneyRulesForm, change: bool) -> None:
        with caught_up():
            super().save_model(request, obj, form, change)
