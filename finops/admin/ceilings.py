from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.decorators import method_decorator
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminSelectWidget, UnfoldAdminTextInputWidget

from catalog.common.forms.number_fields import AmountField
from catalog.common.forms.problems import problem_on
from catalog.common.locks import MONEY
from catalog.common.numbers import exact
from finops.admin.base import BaseAdmin
from finops.admin.fields import AdminNumberInput
from finops.ceilings.naming import all_scopes, job_named, unset_scopes
from finops.ceilings.setting import PERMANENT_SCOPES, remove_ceiling, set_ceiling
from finops.ceilings.spending import WIDEST_FIRST, scope_name, spending_under
from finops.ledger.catching_up import caught_up_if_posted
from finops.ledger.scopes import NARROW
from finops.models import Ceiling

A_JOB = "job:"


def unset_scope_choices() -> list[tuple[Any, Any]]:
    named = [(each, scope_name(each)) for each in unset_scopes()]
    shared = [pair for pair in named if not pair[0].startswith(NARROW)]
    groups = (
        (title, [pair for pair in named if pair[0].startswith(kind)])
        for kind, title in (("user:", _("People")), ("key:", _("API keys")))
    )
    return [("", _("Choose one")), *shared, (A_JOB, _("The ceiling for a job")), *groups]


def job_code_field(**options: Any) -> forms.CharField:
    return forms.CharField(label=_("Job code, for a job's ceiling"), required=False, **options)


def take_job_code(form: forms.BaseForm) -> None:
    """Complete the chosen scope with the job code that was typed beside it."""
    typed = form.cleaned_data
    scope, code = typed.get("scope"), typed.get("job_code", "")
    if scope == A_JOB or (code and scope == ""):
        with problem_on(form, "job_code"):
            typed["scope"] = job_named(code)
            if Ceiling.objects.filter(scope=typed["scope"]).exists():
                form.add_error("job_code", _("That job has a ceiling. Change it in the list."))
    elif code and scope:
        form.add_error("job_code", _("Only a job's ceiling takes a job code."))


class CeilingForm(forms.ModelForm):
    amount = AmountField(
        widget=AdminNumberInput,
        label=_("Amount, US$"),
        help_text=_("Such as 25 or 0.50. It binds from the next call; 0 stops every paid call under it."),
    )

    def clean(self) -> None:
        super().clean()
        scope = self.instance.scope
        if self.instance.pk and scope.startswith("provider:") and scope not in all_scopes():
            raise forms.ValidationError(
                _("Its provider has been deleted, so this ceiling can only be deleted.")
            )


class NewCeilingForm(CeilingForm):
    scope = forms.ChoiceField(label=_("Scope"), choices=unset_scope_choices, widget=UnfoldAdminSelectWidget)
    job_code = job_code_field(widget=UnfoldAdminTextInputWidget)

    def clean(self) -> None:
        take_job_code(self)
        super().clean()


@admin.register(Ceiling)
@method_decorator(caught_up_if_posted, "changeform_view")
@method_decorator(caught_up_if_posted, "delete_view")
class CeilingAdmin(BaseAdmin):
    locks = (MONEY,)
    introduction = _(
        "Every paid call first holds its worst case against all of its ceilings. "
        "Add one for the month, a tenant, a person, a key or a job."
    )
    list_display = ("name", "limit", "spent")
    readonly_fields = ("name", "spent")
    fields = ("name", "amount", "spent")
    add_fieldsets = ((None, {"fields": ("scope", "job_code", "amount")}),)
    ordering = WIDEST_FIRST
    actions = None

    def get_form(self, request: HttpRequest, obj: Ceiling | None = None, **options: Any) -> Any:
        return super().get_form(request, obj, **{**options, "form": CeilingForm if obj else NewCeilingForm})

    def has_delete_permission(self, request: HttpRequest, obj: Ceiling | None = None) -> bool:
        return super().has_delete_permission(request, obj) and not (obj and obj.scope in PERMANENT_SCOPES)

    def save_model(self, request: HttpRequest, obj: Ceiling, form: CeilingForm, change: bool) -> None:
        job_code = form.cleaned_data.get("job_code", "")
        obj.pk = set_ceiling(obj.scope, obj.amount, request.user.get_username(), job_code).pk

    def delete_model(self, request: HttpRequest, obj: Ceiling) -> None:
        remove_ceiling(obj.scope, request.user.get_username())

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], **options: Any) -> Any:
        if ceiling := options.get("obj"):
            context["heading"] = self.name(ceiling)
        return super().render_change_form(request, context, **options)

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        """Redirect to our history of ceilings: Django's knows only of changes made in the admin."""
        ceiling = self.get_object(request, object_id)
        return redirect(
            reverse("ceilings", query={"scope": ceiling.scope} if ceiling else None, fragment="history")
        )

    @admin.display(description=_("ceiling"))
    def name(self, ceiling: Ceiling) -> str:
        return scope_name(ceiling.scope)

    @admin.display(description=_("amount, US$"))
    def limit(self, ceiling: Ceiling) -> str:
        return exact(ceiling.amount)

    @admin.display(description=_("spent under it now"))
    def spent(self, ceiling: Ceiling) -> Any:
        for spending in spending_under([ceiling]):
            return render_to_string("admin/finops/meter.html", {"spending": spending})
        return _("Each run counts on its own")
