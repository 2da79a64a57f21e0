"""Claude on Amazon Bedrock, through `InvokeModelWithResponseStream`, which every region has."""

import re
from base64 import b64decode
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from catalog.wire.clouds.base import ANTHROPIC_VERSION, Ask, Cloud, UnusableKey
from catalog.wire.http_messages import HttpRequest
from catalog.wire.shapes import Garbled, as_object, dig_text, parse
from catalog.wire.vocabulary import Connection, Json

EVENT_STREAM = "application/vnd.amazon.eventstream"
# An access key's id, its secret and perhaps a session token. A key with no colon is a Bedrock API key.
_ACCESS_KEY = re.compile(r"(\w{16,128}):([^:\s]+)(?::([^:\s]+))?", re.ASCII)


class Bedrock(Cloud):
    title = "Amazon Bedrock"
    dialects = ("anthropic",)
    library = ("botocore", "botocore")
    has_regions = True
    faults = {
        "expiredtokenexception": "account",
        "incompletesignatureexception": "account",
        "invalidsignatureexception": "account",
        "unrecognizedclientexception": "account",
        "accessdeniedexception": "no_model",  # Rights are given model by model.
        "resourcenotfoundexception": "no_model",
        "modelerrorexception": "transient",
        "servicequotaexceededexception": "transient",
        "throttlingexception": "transient",
        "validationexception": "request",
    }
    wordings = {
        r"make sure your api key is valid|invalid api key format|token has expired": "account",
        r"invalid_payment_instrument": "account",
        r"model identifier is invalid|with on-demand throughput": "no_model",
    }

    def address(self, region: str) -> str:
        return f"https://bedrock-runtime.{region}.amazonaws.com" if region else ""

    def call(self, connection: Connection, path: str, body: Json) -> tuple[str, Json]:
        url = f"{connection.base_url}/model/{quote(body['model'], safe=':')}/invoke-with-response-stream"
        rest = {name: value for name, value in body.items() if name not in ("model", "stream")}
        return url, {**rest, "anthropic_version": ANTHROPIC_VERSION}

    def sign(self, connection: Connection, request: HttpRequest, ask: Ask) -> None:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.credentials import Credentials

        request.headers["Accept"] = "application/json"  # It names the type of what each event holds.
        if not (parts := _ACCESS_KEY.fullmatch(self.checked(connection.api_key))):
            request.headers["Authorization"] = f"Bearer {connection.api_key}"
            return
        signed = AWSRequest(request.method, request.url, dict(request.headers), request.content)
        SigV4Auth(Credentials(*parts.groups()), "bedrock", connection.region).add_auth(signed)
        request.headers.update(dict(signed.headers))

    def checked(self, key: str) -> str:
        is_only_an_id = re.fullmatch(r"A[KS]IA[A-Z0-9]{16}", key)
        if is_only_an_id or (":" in key and not _ACCESS_KEY.fullmatch(key)):
            raise UnusableKey("The key must be a Bedrock API key, or ACCESS_KEY_ID:SECRET_ACCESS_KEY.")
        return key

    def secrets_in(self, key: str) -> list[str]:
        parts = _ACCESS_KEY.fullmatch(key)
        return list(filter(None, parts.groups())) if parts else []


class EventStream:
    """Anthropic's events, out of AWS's binary stream. An exception in it becomes an error event."""

    def __init__(self) -> None:
        from botocore.eventstream import EventStreamBuffer, ParserError

        self._buffer, self._damage = EventStreamBuffer(), (ParserError, KeyError, ValueError)

    def events_in(self, chunk: bytes) -> Iterator[dict[str, Any]]:
        try:
            self._buffer.add_data(chunk)
            for message in self._buffer:
                headers, payload = message.headers, parse(message.payload or b"{}")
                if code := headers.get(":exception-type") or headers.get(":error-code"):
                    words = dig_text(payload, "message") or headers.get(":error-message")
                    yield {"type": "error", "error": {"type": code, "message": words}}
                elif headers.get(":event-type") == "chunk":
                    yield as_object(parse(b64decode(dig_text(payload, "bytes"))))
        except self._damage as error:
            raise Garbled("its event stream is damaged") from error
