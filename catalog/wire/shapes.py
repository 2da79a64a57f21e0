"""Reads a provider's JSON without trusting its shape. A missing value is empty; a wrong one is garbled."""

import json
from decimal import Decimal
from typing import Any, Self

from catalog.wire.vocabulary import Failure, Json


class Garbled(Exception):
    """What arrived is not what the API sends."""


def unreadable(error: Garbled) -> Failure:
    """The provider had the request, so it may have charged for it."""
    return Failure("transient", f"The reply could not be read: {error}.")


class WrittenNumber(float):
    """A float that keeps its digits, so that money is exact while other numbers stay plain JSON."""

    digits: str

    def __new__(cls, digits: str) -> Self:
        number = super().__new__(cls, digits)
        number.digits = digits
        return number

    def exact(self) -> Decimal:
        return Decimal(self.digits)


_decoder = json.JSONDecoder(parse_float=WrittenNumber, parse_constant=lambda name: name)
_encoder = json.JSONEncoder(ensure_ascii=False, default=dict)


def parse(document: str | bytes) -> Any:
    if isinstance(document, bytes):
        document = document.decode("utf-8-sig", "replace")
    document = document.strip(" \t\n\r")
    try:
        value, end = _decoder.raw_decode(document)
    except (ValueError, RecursionError) as error:
        raise Garbled("it is not valid JSON") from error
    if end < len(document):
        raise Garbled("it is not valid JSON")
    return value


def encoded(body: Json) -> bytes:
    return _encoder.encode(body).encode("utf-8", "replace")


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else _empty(value, dict, "an object")


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else _empty(value, list, "a list")


def as_objects(value: Any) -> list[dict[str, Any]]:
    return [] if value is None else list(map(as_object, as_list(value)))


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else _empty(value, str, "text")


def as_index(value: Any) -> int:
    return value if isinstance(value, int) else _empty(value, int, "a whole number")


def append_text(target: dict[Any, Any], field: str | int, piece: Any) -> str:
    text = as_text(piece)
    # Taken out first, the string has one owner and grows in place. Otherwise each piece copies it all.
    whole = as_text(target.pop(field, ""))
    whole += text
    target[field] = whole
    return text


def dig(value: Any, *path: str) -> Any:
    """The value at a path, or None. For extras whose wrong shape must not cost a paid answer."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def dig_text(value: Any, *path: str) -> str:
    for name in path:  # Not through `dig`, since this runs several times for each streamed event.
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def dig_list(value: Any, *path: str) -> list[Any]:
    found = dig(value, *path)
    return found if isinstance(found, list) else []


def without_empty(fields: Json) -> dict[str, Any]:
    """Some APIs refuse an empty optional field. False and zero are kept."""
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def _empty(value: Any, kind: type, name: str) -> Any:
    if value is not None:
        raise Garbled(f"{name} was expected")
    return kind()
