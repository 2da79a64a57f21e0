"""What every batch API can do, and the HTTP that they share."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Generator, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import Any

from catalog.common.resumable import awaiting, run
from catalog.wire import transport
from catalog.wire.failures import rejection
from catalog.wire.frames import Lines
from catalog.wire.redaction import Redactor
from catalog.wire.shapes import Garbled, as_object, dig, dig_text, encoded, parse, unreadable
from catalog.wire.vocabulary import Connection, Failure, Json

# How far our clock may be from the provider's, when a list is read back to a moment.
CLOCK_SLACK = timedelta(hours=1)
PAGE = "100"

# By the id of each call, the body that it would have had as a direct call.
Bodies = Mapping[str, Json]
# A call's id, with its reply in the dialect's own format or why it has none.
Result = tuple[str, dict[str, Any] | Failure]


class BatchError(Exception):
    """A request about a batch failed. It says nothing of the calls in it."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.message)
        self.failure = failure


class CannotTellYet(Exception):
    """A batch that may be the one sought does not show its calls until it ends."""


@dataclass(frozen=True)
class Sought:
    """A batch whose creation was asked for, and never confirmed."""

    name: str
    file_id: str
    item_ids: Collection[str]
    since: datetime
    # Batches that are known to be others.
    not_among: Collection[str] = ()


@dataclass(frozen=True)
class Standing:
    id: str
    has_ended: bool
    is_cancelling: bool = False
    # How many calls the provider has answered, and so bills.
    answered: int = 0
    # Why a call that is missing from the results has none.
    ending: str = ""
    document: Json = field(default_factory=dict, repr=False)


class BatchApi(ABC):
    """Each method raises `BatchError` for what the provider or the network does."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection

    def upload(self, name: str, bodies: Bodies) -> str:
        """Store the calls there, where they travel as a file, and give its id. Nothing is billed yet."""
        return ""

    @abstractmethod
    def create(self, name: str, api_id: str, bodies: Bodies, file_id: str) -> str:
        """Start the paid work, and give the batch's id."""

    @abstractmethod
    def find(self, sought: Sought) -> str:
        """The batch's id, or "" if the provider does not have it."""

    @abstractmethod
    def look(self, batch_id: str) -> Standing: ...

    @abstractmethod
    def cancel(self, batch_id: str) -> None: ...

    @abstractmethod
    def results(self, standing: Standing) -> Iterator[Result]:
        """The results of a batch that has ended, in any order."""

    @abstractmethod
    def erase(self, name: str, batch_id: str, file_id: str) -> None:
        """Delete the prompts and the answers there. Safe to repeat. Either id may be empty."""

    def url(self, path: str) -> str:
        return transport.api_url(self.connection, path)

    def ask(self, method: str, path: str, body: Json | None = None, **query: str) -> dict[str, Any]:
        return self.document(method, path, body=None if body is None else encoded(body), query=query or None)

    def document(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        content = b"".join(self._pieces(method, self.url(path), **options))
        try:
            return as_object(parse(content.strip() or b"{}"))
        except Garbled as error:
            raise BatchError(unreadable(error)) from error

    def lines(self, url: str) -> Iterator[dict[str, Any]]:
        """A JSONL file, a line at a time. A garbled line must not keep back the others."""
        lines = Lines()
        with closing(self._pieces("GET", url, is_limited=False)) as pieces:
            for piece in chain(pieces, [b"\n"]):
                for line in filter(bytes.strip, lines.feed(piece)):
                    with suppress(Garbled):
                        yield as_object(parse(line))

    def delete(self, path: str) -> None:
        try:
            self.ask("DELETE", path)
        except BatchError as error:
            if error.failure.status != 404:
                raise

    def id_in(self, document: Json, name: str = "id") -> str:
        """An id, which goes into later addresses."""
        found = dig_text(document, name).removeprefix("batches/")
        if not found.replace("-", "").replace("_", "").isalnum():
            raise self.garbled("it names no id")
        return found

    def listed(self, path: str, cursor: str, since: datetime | None = None, **query: str) -> Iterator[Any]:
        """A list that has the newest first. With `since`, it ends with the page that reaches back to then."""
        while True:
            page = self.ask("GET", path, None, limit=PAGE, **query)
            if not isinstance(entries := page.get("data"), list):  # It must not pass for an empty one.
                raise self.garbled("a list was expected")
            yield from entries
            if not (entries and page.get("has_more")):
                return
            if since and since - _created(entries[-1], since) > CLOCK_SLACK:
                return
            query[cursor] = self.id_in(entries[-1])

    def garbled(self, why: str) -> BatchError:
        return BatchError(unreadable(Garbled(why)))

    def _pieces(
        self, method: str, url: str, is_limited: bool = True, **options: Any
    ) -> Generator[bytes, None, None]:
        """A reply's body, read no faster than it is used."""
        exchange = transport.prepared(self.connection, method, url, **options)
        if isinstance(exchange, Failure):
            raise BatchError(exchange)
        exchange.is_limited, pieces = is_limited, list[bytes]()

        def take_and_pause(piece: bytes) -> bool:
            pieces.append(piece)
            return True

        with closing(exchange):
            while not exchange.is_over:
                run(awaiting(exchange.carry(take_and_pause)))
                if pieces:
                    yield pieces.pop()
        if exchange.response and not exchange.response.is_success:
            failure = rejection(self.connection, exchange.response)
            raise BatchError(replace(failure, message=Redactor(self.connection).message(failure.message)))
        if exchange.failure:
            raise BatchError(exchange.failure)


def unanswered(message: str) -> Failure:
    """No provider bills a call of a batch that failed, expired or was cancelled."""
    return Failure("transient", message, surely_free=True)


def without(body: Json, *names: str) -> Json:
    return {name: value for name, value in body.items() if name not in names}


def count_in(value: Any) -> int:
    """Google writes its counts as text."""
    return int(value) if str(value).isdecimal() else 0


def _created(batch: Any, default: datetime) -> datetime:
    """OpenAI gives a Unix time, and Anthropic one in RFC 3339."""
    given = dig(batch, "created_at")
    try:
        moment = (
            datetime.fromisoformat(given) if isinstance(given, str) else datetime.fromtimestamp(given, UTC)
        )
        return moment.astimezone(UTC)
    except (TypeError, ValueError, OverflowError):
        return default
