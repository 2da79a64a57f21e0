"""Refusals and faults, each with its cause."""

import sys

from django.conf import settings
from django.core.exceptions import DisallowedHost, RequestDataTooBig
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from catalog.common.outages import RETRY_SECONDS, outage_behind
from geo_site.pages import unsent


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        cause = _(
            "This server does not answer at this address. Whoever runs it should set GEO_PUBLIC_URL to "
            "the address that people use, such as https://geo.example.com, and restart it."
        )
        return _bare_page(400, _("Unknown address"), cause)
    if isinstance(exception, RequestDataTooBig):
        cause = _("The limit for what one form can send is %(limit)d MB. Go back and send less.")
        return _bare_page(400, _("Too large"), cause % {"limit": settings.DATA_UPLOAD_MAX_MEMORY_SIZE >> 20})
    return _bare_page(400, _("Bad request"), _("The server could not read what your browser sent."))


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    cause = str(exception) or _("Your roles do not allow this. An operator can change them.")
    unsent.keep(request, has_expired=False)
    return _page(request, 403, _("Not allowed"), cause)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    cause = _("There is nothing at this address, or it belongs to a tenant that is not yours.")
    unsent.keep(request, has_expired=False)
    return _page(request, 404, _("Not found"), cause)


def nothing_here(request: HttpRequest, rest: str) -> HttpResponse:
    raise Http404


def server_error(request: HttpRequest) -> HttpResponse:
    if outage := outage_behind(sys.exception()):
        response = _bare_page(503, _("Out of service"), outage.message)
        response["Retry-After"] = RETRY_SECONDS
        return response
    cause = _("A fault of ours stopped this page. The server's log has the details.")
    return _bare_page(500, _("Something went wrong"), cause)


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    if reason.startswith(("Origin", "Referer")):
        cause = _(
            "The form came from another address than this server's own. Behind a proxy, whoever runs "
            "the server should set GEO_PUBLIC_URL to the address that people use."
        )
    elif page := unsent.keep(request, has_expired=True):
        return unsent.to_sign_in(request, page)
    else:
        cause = _("The form has expired, or your browser blocks cookies. Go back, reload it and try again.")
    return _page(request, 403, _("The form was not accepted"), cause)


def _page(request: HttpRequest, status: int, title: str, cause: str) -> HttpResponse:
    return render(request, "error.html", {"status": status, "title": title, "cause": cause}, status=status)


def _bare_page(status: int, title: str, cause: str) -> HttpResponse:
    """An error page that reads neither the request nor the database, since either may have failed."""
    context = {"status": status, "title": title, "cause": cause, "is_demo": settings.GEO_IS_DEMO}
    return HttpResponse(render_to_string("error.html", context), status=status)
