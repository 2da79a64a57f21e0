"""The demo's one-click roles, and the tour's controls. A real install has neither."""

from decimal import Decimal
from functools import wraps

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import get_language
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from catalog.common.amounts import show_usd
from catalog.common.forms.problems import problem_as_message
from finops.identity.access import View
from finops.identity.actors import Actor
from finops.models import Member, Role
from geo_site.demo import faults
from geo_site.demo.tour import HIDDEN, STEPS, Tour
from geo_site.pages.sign_in import MEMBER_BACKEND

SWITCHES = {
    "provider-down": faults.take_provider_down,
    "provider-back": faults.bring_provider_back,
    "lower-ceiling": faults.lower_ceiling,
    "lift-ceiling": faults.lift_ceiling,
}
RUNS = ("run-sample", "run-comparison", "run-audit", "run-table")
PAGES = {
    "see-alert": (Role.FINANCE, "alerts"),
    "see-calls": (Role.OPERATOR, "calls"),
    "see-connect": (Role.OPERATOR, "connect"),
    "see-savings": (Role.FINANCE, "savings"),
}


def demo_control(view: View) -> View:
    @wraps(view)
    def guarded(request: HttpRequest, **arguments: str) -> HttpResponse:
        if not settings.GEO_IS_DEMO:
            raise Http404
        return require_POST(view)(request, **arguments)

    return guarded


@login_not_required
@demo_control
def sign_in_as(request: HttpRequest, role: str) -> HttpResponse:
    if role not in Role.values:
        raise Http404
    _become(request, role)
    return _to_next(request)


@demo_control
def tour(request: HttpRequest) -> HttpResponse:
    control = request.POST.get("control", "")
    if control in (*RUNS, "call-gateway"):
        with problem_as_message(request):
            return _prepare_run(request, control) if control in RUNS else _call_gateway(request)
        return redirect("home")
    if control in PAGES:
        role, page = PAGES[control]
        _become(request, role)
        return redirect(page)
    if control in SWITCHES:
        SWITCHES[control]()
    elif control in (*STEPS, HIDDEN):
        Tour(request).go_to(control)
    else:
        raise Http404
    return _to_next(request)


def _to_next(request: HttpRequest) -> HttpResponse:
    page = request.POST.get("next", "")
    is_ours = page.startswith("/") and url_has_allowed_host_and_scheme(page, allowed_hosts=None)
    return redirect(page if is_ours else "home")


def _prepare_run(request: HttpRequest, control: str) -> HttpResponse:
    # Imported here because a real install should not read the samples at every start.
    from geo_site.demo import sample_runs

    analyst, language = Actor.of(_become(request, Role.ANALYST)), _language()
    if faults.is_ceiling_lowered() and Tour(request).step != "ceiling":
        faults.lift_ceiling()
        messages.success(request, _("The ceiling is back where it was, so that this step can spend."))
    match control:
        case "run-comparison":
            return redirect(sample_runs.plan_comparison(analyst, language))
        case "run-audit":
            return redirect(sample_runs.plan_audit(analyst, language, _own_address(request)))
        case "run-table":
            return redirect(f"{sample_runs.price_table(analyst, language).get_absolute_url()}#price")
    return redirect(sample_runs.plan_brief(analyst))


def _call_gateway(request: HttpRequest) -> HttpResponse:
    from geo_site.demo.sample_calls import call_twice

    replies = call_twice(_become(request, Role.OPERATOR), _language(), _own_address(request))
    first, second = (show_usd(Decimal(headers["X-Geo-Cost-Usd"])) for headers in replies)
    message = _("This is the first call, which cost %(first)s. The same call again cost %(second)s.")
    messages.success(request, message % {"first": first, "second": second})
    return redirect("call", replies[0]["X-Request-Id"])


def _language() -> str:
    return "pt" if get_language() == "pt-br" else "en"


def _own_address(request: HttpRequest) -> str:
    """Where this server listens, whatever host the browser named."""
    return f"http://127.0.0.1:{request.META['SERVER_PORT']}"


def _become(request: HttpRequest, role: str) -> Member:
    """Sign in as a role, carrying the visitor's step and language over to the new session."""
    member, visitor = get_object_or_404(Member, username=role, is_active=True), request.user
    step = Tour(request).step
    login(request, member, MEMBER_BACKEND)
    if isinstance(visitor, Member):
        Tour(request).go_to(step)
        Member.objects.filter(pk=member.pk).update(language=visitor.language)
    return member
