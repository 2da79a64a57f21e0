"""The HTTP API: each app's routers under the scope that a key needs, with one shape for every error."""

import logging
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied, SuspiciousOperation
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.http.multipartparser import MultiPartParserError
from django.urls import include, path, re_path
from django.views.decorators.csrf import csrf_exempt
from ninja import NinjaAPI, Swagger
from ninja.errors import HttpError, ValidationError

from catalog.common.errors import BadInput, Problem
from catalog.common.outages import RETRY_SECONDS, outage_behind
from finops.api import spend
from finops.api.basics import KeyAuth
from finops.identity.keys import KeyProblem, RateLimited
from geo_site.pages import error_pages
from geo_site.pages.middleware import POLICY
from retrieval import api as retrieval
from routing.api import calls, catalog, questions, runs, schedules, tables, transcripts

# Swagger UI writes its own styles and icons inline.
DOCS_POLICY = f"{POLICY}; style-src 'self' 'unsafe-inline'; img-src 'self' data:"
MOST_FAULTS = 5

log = logging.getLogger(__name__)

api = NinjaAPI(
    title="geo-orchestrator (simulated demo)" if settings.GEO_IS_DEMO else "geo-orchestrator",
    version="1",
    description='Money is a decimal string. Every error is `{"error": {"code", "message"}}`.',
    docs=Swagger(settings={"validatorUrl": None}),
)
api.add_router("", runs.router, auth=KeyAuth("runs"))
api.add_router("", questions.router, auth=KeyAuth("runs"))
api.add_router("", transcripts.router, auth=KeyAuth("runs"))
api.add_router("/schedules", schedules.router, auth=KeyAuth("runs"))
api.add_router("/tables", tables.router, auth=KeyAuth("runs"))
api.add_router("", retrieval.documents, auth=KeyAuth("documents"))
api.add_router("", retrieval.searching, auth=KeyAuth("search"))
api.add_router("/spend", spend.router, auth=KeyAuth("spend"))
api.add_router("/calls", calls.router, auth=KeyAuth("spend"))
api.add_router("/catalog", catalog.router, auth=KeyAuth("catalog"))


def refusal(status: int, code: str, message: str) -> HttpResponse:
    return JsonResponse({"error": {"code": code, "message": message}}, status=status)


def explain(request: HttpRequest, error: Any) -> HttpResponse:
    match error:
        case KeyProblem():
            response = refusal(error.status, error.code, str(error))
            if isinstance(error, RateLimited):
                response["Retry-After"] = error.retry_after
            return response
        case BadInput():
            return refusal(422, "bad_input", str(error))
        case Problem():
            return refusal(409, "refused", str(error))
        case ValidationError():
            faults = (
                f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors[:MOST_FAULTS]
            )
            return refusal(422, "bad_input", "; ".join(faults))
        case Http404():
            return nothing_here(request)
        case PermissionDenied():
            return refusal(403, "forbidden", str(error))
        case HttpError() | SuspiciousOperation() | MultiPartParserError():
            return refusal(400, "unreadable", f"The request could not be read. {error}")
    if outage := outage_behind(error):
        log.error("The API refused %s: %s", request.path, error)
        response = refusal(503, "database_unavailable", outage.message)
        response["Retry-After"] = RETRY_SECONDS
        return response
    log.error("The API broke at %s", request.path, exc_info=error)
    return refusal(
        500, "internal_error", "A fault of ours stopped this call. The server's log has the details."
    )


for kind in (Exception, Http404, HttpError, ValidationError):
    api.add_exception_handler(kind, explain)


def server_error(request: HttpRequest) -> HttpResponse:
    """For a fault outside any view, as in reading a session: a program gets JSON, and a person a page."""
    if request.path_info.startswith(("/api/", "/mcp")):
        return explain(request, sys.exception())
    return error_pages.server_error(request)


@csrf_exempt
@login_not_required
def nothing_here(request: HttpRequest) -> HttpResponse:
    return refusal(404, "not_found", "There is nothing at this address that this key may see.")


def within_limits(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """Refuse a body that is too large. Django's own limit leaves out uploaded files."""

    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        length = request.headers.get("Content-Length", "")
        if length.isdecimal() and int(length) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            return refusal(413, "too_large", "The limit for a body is 10 MB.")
        response = view(request, *args, **kwargs)
        if response.status_code == 405:
            allowed, response = response["Allow"], refusal(405, "wrong_method", f"Use {response['Allow']}.")
            response["Allow"] = allowed
        response["Content-Security-Policy"] = DOCS_POLICY
        return response

    return csrf_exempt(login_not_required(guarded))


_patterns, _app_name, _namespace = api.urls
for pattern in _patterns:
    pattern.callback = within_limits(pattern.callback)  # type: ignore[arg-type]

urlpatterns = [path("", include((_patterns, _app_name), _namespace)), re_path("", nothing_here)]
