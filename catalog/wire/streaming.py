"""Reads a call's reply as it arrives, and says how it ended."""

from typing import TYPE_CHECKING, Any

from catalog.wire.events import Alive
from catalog.wire.failures import Complaint, error_in_reply, rejection
from catalog.wire.frames import Frames, Kind
from catalog.wire.http_messages import HttpResponse
from catalog.wire.reading.live import LiveEvents
from catalog.wire.reading.raw_reply import RawReply, Reader
from catalog.wire.runaway import Allowance
from catalog.wire.shapes import Garbled, unreadable
from catalog.wire.vocabulary import Connection, Failure

if TYPE_CHECKING:
    from catalog.wire.exchange import Exchange


class Stream:
    """It is read to its end: usage can follow an error, and only a drained connection is reused."""

    def __init__(
        self,
        connection: Connection,
        exchange: "Exchange",
        reader: Reader,
        live: LiveEvents,
        allowance: Allowance,
    ) -> None:
        self._connection, self._exchange, self._reader, self._live = connection, exchange, reader, live
        self._frames: Frames | None = None
        self._allowance, self._has_begun = allowance, False

    def take(self, chunk: bytes) -> None:
        if not self._frames:
            assert self._exchange.response
            self._frames = Frames(self._exchange.response.headers.get("Content-Type", ""), self._hear)
        self._frames.feed(chunk)
        if self._reader.finished:
            self._exchange.note_last_event()

    def outcome(self) -> RawReply | Failure:
        """Call it once the exchange is over, off the event loop."""
        response, failure, reader = self._exchange.response, self._exchange.failure, self._reader
        frames, self._frames = self._frames, None  # They refer to each other.
        if response and not response.is_success:
            return rejection(self._connection, response)
        if frames and not failure:
            try:
                frames.end()
            except Garbled as error:
                failure = unreadable(error)
        if failure and not reader.answered and reader.error is None:
            return failure
        return _outcome(self._connection, reader, response)

    def _hear(self, kind: Kind, data: dict[str, Any]) -> None:
        reader, is_first = self._reader, not self._has_begun
        if self._exchange.failure:  # It was stopped in the middle of a piece.
            return
        if is_first:
            self._has_begun = True
            self._exchange.note_event()
        _read(reader, kind, data)
        if reader.error is None:
            if is_first:
                self._live.add(Alive())
            for event in reader.events:
                self._live.add(event)
        if reader.events:
            if self._allowance.is_passed_by(reader.events) and not reader.answered:
                self._exchange.stop(self._allowance.failure)
            reader.events = []


def read_whole(connection: Connection, reader: Reader, body: dict[str, Any]) -> RawReply | Failure:
    try:
        _read(reader, "whole", body)
    except Garbled as error:
        return unreadable(error)
    return _outcome(connection, reader, None)


def _read(reader: Reader, kind: Kind, data: dict[str, Any]) -> None:
    if reader.finished:
        return
    if kind == "error" or data.get("error") or data.get("type") == "error":
        reader.fail(data)
    if kind == "done":
        reader.read_done()
    elif kind == "whole":
        reader.read_whole(data)
    else:
        reader.read(data)


def _outcome(connection: Connection, reader: Reader, response: HttpResponse | None) -> RawReply | Failure:
    if reader.error is not None:
        complaint = Complaint.of(reader.error)
        if complaint.is_content_policy:
            return RawReply(
                "refused", complaint.message or "The provider's content filter stopped the answer."
            )
        worked = reader.generated or bool(reader.bill.usages or reader.bill.billed_usd)
        return error_in_reply(connection, complaint, response, worked)
    if not reader.answered:
        return Failure("transient", "The reply ended before its final event.")
    try:
        return reader.raw_reply()
    except Garbled as error:
        return unreadable(error)
