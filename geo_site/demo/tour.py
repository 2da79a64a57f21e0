"""Where a visitor is on the tour."""

from django.conf import settings
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from geo_site.demo import faults

STEPS = {
    "role": _("Pick a role"),
    "sample": _("Run a sample"),
    "outage": _("Take a provider down"),
    "ceiling": _("Meet a ceiling"),
    "adapt": _("Let a plan adapt"),
    "gateway": _("Call the gateway"),
    "page": _("Read a web page"),
    "table": _("Label a sheet"),
}
HIDDEN = "hidden"
SESSION_KEY = "tour_step"


class Tour:
    steps = STEPS
    provider = faults.PROVIDER_TITLE
    is_provider_down = staticmethod(faults.is_provider_down)
    is_ceiling_lowered = staticmethod(faults.is_ceiling_lowered)

    def __init__(self, request: HttpRequest) -> None:
        self.request = request

    @property
    def step(self) -> str:
        if not self.request.user.is_authenticated:
            return "role"
        return self.request.session.get(SESSION_KEY, "sample")

    @property
    def next_step(self) -> str:
        order = [*STEPS, HIDDEN]
        return order[order.index(self.step) + 1]

    def go_to(self, step: str) -> None:
        self.request.session[SESSION_KEY] = step


def page_context(request: HttpRequest) -> dict[str, object]:
    """Give the demo's templates the tour and the sample requests."""
    if not settings.GEO_IS_DEMO:
        return {}
    from geo_site.demo.providers.samples import EXAMPLES, SAMPLE_REQUESTS

    return {"sample_requests": [*SAMPLE_REQUESTS, *EXAMPLES], "tour": Tour(request)}
