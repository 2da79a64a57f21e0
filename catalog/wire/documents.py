"""Calls that are answered with one JSON document, not with a stream."""

from collections.abc import Mapping
from typing import Any

from catalog.common.resumable import Resumable
from catalog.wire import transport
from catalog.wire.failures import Complaint, error_in_reply, rejection
from catalog.wire.shapes import Garbled, as_object, parse, unreadable
from catalog.wire.vocabulary import Connection, Failure


def document_at(
    connection: Connection, url: str, body: bytes | None = None, query: Mapping[str, str] | None = None
) -> Resumable[dict[str, Any] | Failure]:
    """A POST if there is a body, and otherwise a GET."""
    exchange = transport.prepared(connection, "POST" if body else "GET", url, body=body, query=query)
    if isinstance(exchange, Failure):
        return exchange
    pieces = list[bytes]()
    yield exchange.carry(pieces.append)
    if exchange.response and not exchange.response.is_success:
        return rejection(connection, exchange.response)
    if exchange.failure:
        return exchange.failure
    try:
        page = as_object(parse(b"".join(pieces)))
    except Garbled as error:
        return unreadable(error)
    if page.get("error"):
        return error_in_reply(connection, Complaint.of(page), exchange.response, generated=False)
    return page
