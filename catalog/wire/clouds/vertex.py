"""Gemini and Claude on Vertex AI.

As in the makers' SDKs, a service account gets an access token from its key file's `token_uri`.
"""

import json
from functools import lru_cache, partial
from http import HTTPStatus
from types import SimpleNamespace
from typing import Any
from urllib.parse import quote

from catalog.wire.clouds.base import ANTHROPIC_VERSION, Ask, CannotSignNow, Cloud, UnusableKey
from catalog.wire.http_messages import HttpRequest
from catalog.wire.shapes import Garbled, dig_text, parse
from catalog.wire.vocabulary import Connection, Json

SCOPE = "https://www.googleapis.com/auth/cloud-platform"
FIELDS = ("project_id", "client_email", "private_key_id", "private_key", "token_uri")
NOT_A_KEY = "The key must be the whole JSON key file of a service account."

# By key, its last two access tokens, which no message may quote.
_tokens: dict[str, list[str]] = {}


class Vertex(Cloud):
    title = "Vertex AI"
    dialects = ("gemini", "anthropic")
    library = ("google.auth", "google-auth")
    has_regions = True
    usual_region = "global"
    faults = {
        "billing_disabled": "account",
        "consumer_invalid": "account",
        "iam_permission_denied": "account",
        "service_disabled": "account",
        "failed_precondition": "no_model",  # Not served in this region, or against the organization's policy.
        "not_found": "no_model",
    }

    def address(self, region: str) -> str:
        if region in ("us", "eu"):
            return f"https://aiplatform.{region}.rep.googleapis.com"
        return f"https://{'' if region == 'global' else f'{region}-'}aiplatform.googleapis.com"

    def call(self, connection: Connection, path: str, body: Json) -> tuple[str, Json]:
        project = quote(_account_in(connection.api_key).get("project_id", ""), safe=":")
        place = f"projects/{project}/locations/{connection.region}"
        base = connection.base_url.removesuffix("/v1").removesuffix("/v1beta1")
        if connection.dialect == "gemini":
            return f"{base}/v1beta1/{place}/{path}", body
        model = f"publishers/anthropic/models/{quote(body['model'], safe='@')}"
        rest = {name: value for name, value in body.items() if name != "model"}
        return f"{base}/v1/{place}/{model}:streamRawPredict", {**rest, "anthropic_version": ANTHROPIC_VERSION}

    def sign(self, connection: Connection, request: HttpRequest, ask: Ask) -> None:
        from google.auth.exceptions import RefreshError

        credentials = _credentials(connection.api_key)
        if not credentials.valid:  # From a few minutes before its hour ends.
            try:
                credentials.refresh(partial(_ask_for_a_token, ask))
            except (RefreshError, TypeError, ValueError):
                raise CannotSignNow("The token server's reply holds no token.") from None
            _tokens[connection.api_key] = [*_tokens.get(connection.api_key, ())[-1:], credentials.token]
        credentials.apply(request.headers)

    def checked(self, key: str) -> str:
        _credentials(key)
        return json.dumps(_account_in(key))

    def secrets_in(self, key: str) -> list[str]:
        if not (account := _account_in(key)):
            return []
        lines = [line for line in account["private_key"].split("\n") if line and not line.startswith("-")]
        return [account["client_email"], account["private_key_id"], *lines, *map(str, _tokens.get(key, ()))]


def _ask_for_a_token(ask: Ask, method: str, url: str, headers: dict[str, str], body: bytes) -> object:
    """google-auth's transport. A failure is raised here, since the library would sleep and try again."""
    status, content = ask(HttpRequest(method, url, dict(headers), body))
    if status == HTTPStatus.OK:
        return SimpleNamespace(status=status, data=content)
    if status in (400, 401, 403):
        try:
            why = dig_text(parse(content), "error_description")
        except Garbled:
            why = ""
        raise UnusableKey(f"HTTP {status}: The token server refused the service account. {why}")
    raise CannotSignNow(f"HTTP {status}: The token server gave no token.")


@lru_cache(maxsize=256)
def _account_in(key: str) -> dict[str, str]:
    """The fields that are used. Empty unless the key has them all."""
    try:
        document = parse(key) if key.startswith("{") else {}
    except Garbled:
        return {}
    account = {name: dig_text(document, name) for name in FIELDS}
    return account if all(account.values()) else {}


@lru_cache(maxsize=256)
def _credentials(key: str) -> Any:
    from cryptography.exceptions import UnsupportedAlgorithm
    from google.oauth2.service_account import Credentials

    try:
        credentials = Credentials.from_service_account_info(_account_in(key), scopes=[SCOPE])
        credentials.sign_bytes(b"")
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise UnusableKey(NOT_A_KEY) from None
    return credentials
