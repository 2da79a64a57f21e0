"""An HTTP request and its response, as the rest of the wire layer sees them."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass
class HttpRequest:
    method: str
    url: str
    headers: dict[str, str] = field(repr=False)
    content: bytes | None = field(default=None, repr=False)


@dataclass
class HttpResponse:
    status: int
    reason: str
    headers: Mapping[str, str]
    # The request's body, which an error may echo.
    sent: bytes = field(default=b"", repr=False)
    # Of an error, as much as arrived.
    error_body: bytes = field(default=b"", repr=False)

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300
