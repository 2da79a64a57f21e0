"""Addresses and signs a request to a provider, for an `Exchange` to carry."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urlencode

from catalog.common.resumable import awaiting, run
from catalog.wire.clouds import CLOUDS
from catalog.wire.clouds.base import ANTHROPIC_VERSION, CannotSignNow, UnusableKey
from catalog.wire.http_messages import HttpRequest
from catalog.wire.vocabulary import Connection, Failure, Json

if TYPE_CHECKING:
    from catalog.wire.exchange import Exchange


def prepared(
    connection: Connection,
    method: str,
    url: str,
    *,
    body: bytes | None = None,
    query: Mapping[str, str] | None = None,
    streamed: bool = False,
    content_type: str = "application/json",
) -> "Exchange | Failure":
    """Nothing goes to the provider yet. Signing may block, to fetch a cloud's token."""
    key, cloud = connection.api_key.strip(), CLOUDS[connection.cloud] if connection.cloud else None
    if cloud and (package := cloud.missing_package):
        message = f"{cloud.title} needs a library that is not installed. Run: pip install {package}"
        return Failure("account", message, surely_free=True)
    if query:
        url = f"{url.partition('?')[0]}?{urlencode(query)}"
    headers = _headers(connection, key, "" if body is None else content_type, streamed)
    return _exchange(connection, HttpRequest(method, url, headers, body))


def addressed(connection: Connection, path: str, body: Json) -> tuple[str, Json]:
    """The address and the body of a paid call. A cloud may move the model from the one to the other."""
    if connection.cloud:
        return CLOUDS[connection.cloud].call(connection, path, body)
    return api_url(connection, path), body


def api_url(connection: Connection, path: str) -> str:
    base = connection.base_url.strip().rstrip("/")
    if connection.is_ollama:
        return f"{base.removesuffix('/v1')}/api/{path}"
    needs_version = connection.dialect in ("anthropic", "gemini", "perplexity")
    # A base URL that names a version keeps it: Google serves some previews only on v1beta.
    if needs_version and not base.endswith(("/v1", "/v1beta")):
        base += "/v1"
    return f"{base}/{path}"


def _exchange(connection: Connection, request: HttpRequest) -> "Exchange | Failure":
    from catalog.wire import exchange, network  # aiohttp is slow to import.

    try:
        route = network.route_to(request.url)
        if connection.cloud:
            request.url = str(route.url)  # A signature covers the address as it is sent.
            CLOUDS[connection.cloud].sign(connection, request, partial(_ask, connection.connect_seconds))
    except UnusableKey as error:
        return Failure("account", str(error), surely_free=True)
    except CannotSignNow as error:
        return Failure("transient", str(error), surely_free=True)
    except network.BadAddress:
        return Failure("account", "The base URL is not a valid http(s) address.", surely_free=True)
    except (OSError, ValueError) as error:
        return Failure("account", f"Check the proxy and certificate settings: {error}", surely_free=True)
    values = "".join(request.headers.values())
    if not (values.isascii() and values.isprintable()):
        return Failure("account", "The API key holds a character that a header cannot.", surely_free=True)
    if route.basic:
        request.headers["Authorization"] = route.basic
    return exchange.Exchange(connection, request, route)


def _ask(seconds: float, request: HttpRequest) -> tuple[int, bytes]:
    exchange = _exchange(Connection("chat", request.url, "", seconds, seconds), request)
    if isinstance(exchange, Failure):
        raise UnusableKey(f"The token server cannot be asked. {exchange.message}")
    pieces = list[bytes]()
    run(awaiting(exchange.carry(pieces.append)))
    if not exchange.response:
        raise CannotSignNow("The token server could not be reached.")
    return exchange.response.status, b"".join(pieces) or exchange.response.error_body


def _headers(connection: Connection, key: str, content_type: str, streamed: bool) -> dict[str, str]:
    accepted = "text/event-stream" if streamed else "application/json"
    headers = {"User-Agent": "geo-orchestrator", "Accept": accepted}
    if content_type:
        headers["Content-Type"] = content_type
    if connection.cloud:
        return headers
    if connection.dialect == "anthropic":
        headers["anthropic-version"] = ANTHROPIC_VERSION
    if key and connection.dialect == "gemini":
        headers["x-goog-api-key"] = key
    elif key:
        headers["Authorization"] = f"Bearer {key}"
    return headers
