"""`/mcp`: checks the key, then hands the request to the SDK."""

from typing import cast

from asgiref.sync import async_to_sync
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from finops.api.basics import KeyRequest
from finops.identity import keys
from geo_site import api


@api.within_limits
@require_POST
def mcp(request: HttpRequest) -> HttpResponse:
    from geo_site.mcp_server import protocol

    origin = request.headers.get("Origin")
    if origin and origin not in (f"{scheme}://{request.get_host()}" for scheme in ("http", "https")):
        return api.refusal(403, "forbidden", "A page of another site may not call this server.")
    keyed = cast(KeyRequest, request)
    try:
        keyed.auth = keys.authenticate(request.headers.get("Authorization"), None)
    except keys.KeyProblem as problem:
        refusal = api.explain(request, problem)
        refusal["WWW-Authenticate"] = "Bearer"
        return refusal
    reply = async_to_sync(protocol.exchange)(keyed, keys.scopes_of(keyed.auth))
    return HttpResponse(reply.content, reply.headers.get("Content-Type"), reply.status_code)
